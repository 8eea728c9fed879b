package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.controller.election.Election;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;

class CloneIT {
    private static final String SPEC = """
            identity: {serviceAccountName: web}
            allocations: [{name: %1$s, address: %1$s}]
            services: [{name: web, port: 80}]
            """;

    @EndToEnd
    @LongTest
    void productionLosesNothingToACopyFromASnapshotOfEtcd(Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        Stage production = AuthMethod.install(rig, Mode.CATALOG, team)
                .set("ALLOCSYNC_LEASE_DURATION", "10s")
                .set("ALLOCSYNC_SYNC_INTERVAL", "2s")
                .set("ALLOCSYNC_PROBATION", "10s")
                .prepare();
        Operator original =
                production.operator().unset("ALLOCSYNC_LEADER_ELECTION").start();
        new AuthMethod(production.consul()).account(team, "web");
        Workload web = production.apply("web", SPEC.formatted("127.0.0.1")).awaitReady();
        production.apply("endpoints", "{serviceRef: {name: absent}, services: [{name: endpoints}]}");

        Cluster clone = rig.own(Cluster.shared().restoredFromSnapshot());
        web.apply(SPEC.formatted("127.0.0.2")).awaitReady();
        Workload copy = clone.namespace(team.name()).workload("web");
        ConsulProxy ofClone = rig.own(new ConsulProxy(production.consul()));
        String home = original.setting("ALLOCSYNC_HOME_NAMESPACE");
        Operator first = rig.own(original.replica())
                .set("KUBECONFIG", clone.kubeconfigOf(home, "allocsync").toString())
                .set("CONSUL_HTTP_ADDR", ofClone.url());

        Invariant.throughout(
                () -> assertThat(production.instance("web").address()).isEqualTo("127.0.0.2"), () -> {
                    // Until its operator starts, the copy's Lease has the UID that Consul names as the owner's.
                    eventually(() -> assertThat(Election.findAll(clone.client(), production.clusterId()))
                            .isNotEmpty()
                            .noneMatch(Election::isHeld));
                    assertThat(first.command("purge", "--yes").run().err()).contains("has answered through Consul");

                    first.start();
                    assertThat(copy.awaitNotReady("Conflict")).contains("another running install");

                    Operator second = rig.own(first.replica()).start();
                    eventually(() -> assertThat(watchesOfSlices(clone))
                            .as("the leader's and the standby's")
                            .isEqualTo(2));
                    first.kill();
                    eventually(() -> assertThat(second.metric("allocsync_ownership", "state=\"rejected\""))
                            .isOne());

                    copy.delete().awaitGone();
                    Command.Result purge = second.command("purge", "--yes").run();
                    assertThat(purge.err()).contains("another install owns the cluster id");
                    assertThat(second.terminate().awaitExit()).isZero();

                    Operator unelected = rig.own(original.replica())
                            .set("ALLOCSYNC_LEADER_ELECTION", "false")
                            .set("CONSUL_HTTP_ADDR", ofClone.url())
                            .launch();
                    assertThat(unelected.awaitExit()).isOne();
                    assertThat(unelected.log()).contains("Another allocsync leads");
                });

        assertThat(ofClone.writes())
                .isNotEmpty()
                .allMatch(write -> write.body().matches("\\[\\{\"Check\":.*allocsync-(copy|claim|question)\\..*"));
        web.awaitReady();
    }

    private static int watchesOfSlices(Cluster cluster) {
        return cluster.kubectl("get", "--raw", "/metrics")
                .orThrow()
                .lines()
                .filter(line ->
                        line.matches("apiserver_longrunning_requests.*\"endpointslices\",scope=\"namespace\".*"))
                .mapToInt(line -> Integer.parseInt(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }
}
