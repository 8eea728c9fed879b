package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Slices.endpoint;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Shell;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Waiting;
import java.util.List;
import java.util.Map;

/** Follows docs/migrate-consul-k8s.md beside the real syncer. Nothing connects to the Services' addresses. */
class MigrateConsulK8sIT {
    private static final Manual GUIDE = Manual.page("migrate-consul-k8s.md");

    /** The defaults of consul-k8s's chart, but for a shorter interval. */
    private static final List<String> SYNCER_FLAGS = List.of(
            "-allow-k8s-namespace=*",
            "-deny-k8s-namespace=kube-system",
            "-deny-k8s-namespace=kube-public",
            "-add-k8s-namespace-suffix",
            "-node-port-sync-type=ExternalFirst",
            "-consul-write-interval=500ms");

    private static final Map<String, List<String>> ENDPOINTS = Map.of(
            "web-shop", List.of("192.0.2.1:8080", "192.0.2.2:8080"),
            "invoices", List.of("192.0.2.3:9090"),
            "door-shop", List.of("192.0.2.100:30080"),
            "edge-shop", List.of("192.0.2.200:80"));

    @EndToEnd
    void aConsumerThatFiltersOnTheTagMissesNoInstanceOnTheWayThereAndBack(Rig rig) {
        assumeTrue(ConsulK8s.isInstalled(), ConsulK8s.PROGRAM + " is not on PATH");
        assumeTrue(ConsulRelease.underTest().isAtLeast(1, 14), "consul-k8s needs Consul 1.14 or later");
        Cluster cluster = rig.cluster();
        Consul consul = rig.consul(new Consul.Options().config("{\"ports\": {\"grpc\": %d}}".formatted(Ports.free())));
        Namespace shop = cluster.namespace("shop");
        createServices(shop);
        Runnable everyInstanceIsFound =
                () -> ENDPOINTS.forEach((service, endpoints) -> assertThat(consul.passing(service))
                        .as(service)
                        .filteredOn(instance -> instance.tags().contains("k8s"))
                        .extracting(Instance::endpoint)
                        .containsAll(endpoints));
        ConsulK8s syncer = rig.own(new ConsulK8s(cluster, consul, SYNCER_FLAGS)).awaitReady();
        eventually(everyInstanceIsFound::run);
        int count = consul.instances().size();

        try (Invariant ignored = Invariant.always(everyInstanceIsFound)) {
            assertThat(follow(cluster, consul, "2. Check that it has every service")
                            .lines())
                    .as("names that the check finds missing before the install")
                    .containsExactlyInAnyOrderElementsOf(ENDPOINTS.keySet());
            // With no resync to repair them, instances that the syncer deleted would stay missing.
            Operator operator = rig.stage(Mode.CATALOG)
                    .clusterWide(cluster)
                    .namespaces(shop)
                    .consul(consul)
                    .features("annotations")
                    .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                    .set("ALLOCSYNC_SYNC_BY_DEFAULT", "true")
                    .set("ALLOCSYNC_SERVICE_NAMESPACE_SUFFIX", "true")
                    .set("ALLOCSYNC_SYNC_TAG", "allocsync")
                    .start()
                    .operator();
            eventually(() -> assertThat(consul.instances()).hasSize(2 * count));
            awaitTwoSyncs(syncer);
            assertThat(consul.instances()).hasSize(2 * count);
            assertThat(follow(cluster, consul, "2. Check that it has every service"))
                    .isEmpty();

            syncer.process().terminate();
            syncer.process().awaitExit(Waiting.PATIENCE);

            operator.set("ALLOCSYNC_SYNC_TAG", "k8s").restart();
            follow(cluster, consul, "4. Give allocsync the tag");

            follow(cluster, consul, "5. Remove what consul-k8s left");
            assertThat(consul.instances())
                    .hasSize(count)
                    .allSatisfy(instance -> assertThat(instance.workload()).isNotEmpty());

            operator.set("ALLOCSYNC_FEATURES", "")
                    .unset("ALLOCSYNC_SYNC_BY_DEFAULT")
                    .restart();
            rig.own(new ConsulK8s(cluster, consul, SYNCER_FLAGS));
            eventually(() -> assertThat(consul.instances())
                    .filteredOn(instance -> instance.node().equals("k8s-sync"))
                    .hasSize(count));
            follow(cluster, consul, "Going back");
            assertThat(shop.workloads()).isEmpty();
            assertThat(consul.instances()).hasSize(count);
        }
    }

    private static String follow(Cluster cluster, Consul consul, String heading) {
        return new Shell(cluster)
                .run("export CONSUL_HTTP_ADDR=%s CONSUL_HTTP_TOKEN=\n%s"
                        .formatted(consul.url(), GUIDE.block(heading, "sh")));
    }

    /** The syncer marks strangers between two syncs and deletes them in the second, which a third follows. */
    private static void awaitTwoSyncs(ConsulK8s syncer) {
        long before = syncsBegun(syncer);
        eventually(() -> assertThat(syncsBegun(syncer)).isGreaterThanOrEqualTo(before + 3));
    }

    private static long syncsBegun(ConsulK8s syncer) {
        return syncer.process()
                .log()
                .lines()
                .filter(line -> line.endsWith(" registering services"))
                .count();
    }

    private static void createServices(Namespace shop) {
        shop.applyManifests("""
                apiVersion: v1
                kind: Service
                metadata: {name: web}
                spec: {ports: [{name: http, port: 80, targetPort: 8080}]}
                ---
                apiVersion: v1
                kind: Service
                metadata:
                  name: billing
                  annotations: {consul.hashicorp.com/service-name: invoices, consul.hashicorp.com/service-port: admin}
                spec: {ports: [{name: http, port: 80}, {name: admin, port: 81}]}
                ---
                apiVersion: v1
                kind: Service
                metadata: {name: door}
                spec: {type: NodePort, ports: [{name: http, port: 80, nodePort: 30080}]}
                ---
                apiVersion: v1
                kind: Service
                metadata: {name: edge}
                spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{name: http, port: 80}]}
                ---
                apiVersion: v1
                kind: Node
                metadata: {name: node-a}
                """);
        setStatus(shop, "node/node-a", "{addresses: [{type: InternalIP, address: 192.0.2.100}]}");
        setStatus(shop, "service/edge", "{loadBalancer: {ingress: [{ip: 192.0.2.200}]}}");
        String ports = "[{name: http, port: 8080}, {name: admin, port: 9090}]";
        Slices slices = new Slices(shop);
        slices.apply("web", "web", ports, endpoint(1, "node-a", true), endpoint(2, "node-a", true));
        slices.apply("billing", "billing", ports, endpoint(3, "node-a", true));
        slices.apply("door", "door", ports, endpoint(4, "node-a", true));
        slices.apply("edge", "edge", ports, endpoint(5, "node-a", true));
    }

    private static void setStatus(Namespace namespace, String object, String yaml) {
        namespace
                .kubectl("patch", object, "--subresource=status", "--type=merge", "-p", "status: " + yaml)
                .orThrow();
    }
}
