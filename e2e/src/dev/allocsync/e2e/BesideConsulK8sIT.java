package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.PodProcess;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Shell;

/** consul-k8s's chart needs a kubelet, so a local Consul with TLS and ACLs has the Secrets that the chart would make. */
class BesideConsulK8sIT {
    @EndToEnd
    @LongTest
    void theManualsCommandsAndValuesRegisterAWorkload(Rig rig) {
        Cluster cluster = rig.own(Cluster.start());
        Consul consul = rig.consul(new Consul.Options().acls().tls(Authority.shared()));
        Shell shell = new Shell(cluster).file("ca.pem", Authority.shared().certificate());
        shell.run("""
                kubectl create namespace consul
                kubectl -n consul create secret generic consul-consul-ca-cert --from-file=tls.crt=ca.pem
                kubectl -n consul create secret generic consul-consul-bootstrap-acl-token --from-literal=token=%s
                """.formatted(consul.rootToken()));

        shell.run(Manual.page("install.md")
                .block("A Consul that consul-k8s installed", "sh")
                .replace("https://127.0.0.1:8501", consul.httpsUrl())
                .replace("--set ", "--set consul.address=%s,httpPort=%d,".formatted(consul.httpsUrl(), Ports.free())));
        rig.own(PodProcess.start(cluster, PodProcess.podOf(cluster, "allocsync", "allocsync")));
        Namespace shop = cluster.namespace("shop");
        shop.apply("web", "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: shop-web, port: 80}]}")
                .awaitReady();

        assertThat(consul.passing("shop-web"))
                .singleElement()
                .satisfies(instance -> assertThat(instance.node()).isEqualTo("allocsync-main"));
    }
}
