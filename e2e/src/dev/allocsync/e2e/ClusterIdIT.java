package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Setup;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.stream.Stream;

/** Each stage plays a cluster: it has its own Lease, and workloads that the other cannot see. */
class ClusterIdIT {
    private static final String SPEC =
            "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: $(workload.name)}]}";

    @EndToEnd
    @LongTest
    void aSecondInstallIsRejectedWhileTheFirstLivesAndYieldsWhenItReturns(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        String token = consul.token(Manual.policy("In catalog mode", "twin")).secret();
        Stage first = install(rig, consul).set("CONSUL_HTTP_TOKEN", token).start();
        Workload original = first.apply("shop-first", SPEC).awaitReady();
        Stage second = install(rig, consul).set("CONSUL_HTTP_TOKEN", token).prepare();
        Workload twin = second.apply("shop-second", SPEC);
        Workload doomed = second.apply("shop-doomed", SPEC);

        Invariant.throughout(() -> assertThat(first.passing("shop-first")).hasSize(1), () -> {
            second.operator().start();
            assertThat(twin.awaitNotReady("Conflict")).contains("ALLOCSYNC_CLUSTER_ID");
            doomed.awaitNotReady("Conflict");
            doomed.delete().awaitGone();
            Command.Result purge = second.operator().command("purge", "--yes").run();
            assertThat(purge.exit()).isOne();
            assertThat(purge.err()).contains("another install owns the cluster id");
        });
        assertThat(second.proxy().writes("_allocsync-")).isEmpty();
        assertThat(first.operator().log()).contains("Another install claims the cluster id");
        assertThat(first.operator().metric("allocsync_ownership", "state=\"contested\""))
                .isOne();
        assertThat(second.operator().metric("allocsync_ownership", "state=\"rejected\""))
                .isOne();

        Stream.of(first, second).forEach(stage -> stage.operator().terminate().awaitExit());
        second.operator().start();
        twin.awaitReady();

        first.operator().start();
        twin.awaitNotReady("Conflict");
        original.apply(SPEC.replace("127.0.0.1", "127.0.0.2")).awaitReady();
    }

    @EndToEnd
    void aRebuiltClusterTakesOverAndHoldsTheOrphans(Rig rig) {
        Stage stage = install(rig, rig.consul()).start();
        Operator operator = stage.operator();
        Workload kept = stage.apply("kept", SPEC).awaitReady();
        Workload forgotten = stage.apply("forgotten", SPEC).awaitReady();

        String firstOwner = owner(stage);
        deleteLease(stage);
        eventually(() -> assertThat(owner(stage)).isNotEqualTo(firstOwner));
        assertThat(operator.log()).as("a leader whose Lease is made anew").doesNotContain("Nothing is written");

        // A copy of the cluster's etcd has the same Lease, and its leader raises the fence.
        ObjectNode node = (ObjectNode)
                stage.consul().get("/v1/catalog/node/allocsync-twin").get("Node");
        node.withObjectProperty("Meta").put("allocsync-owner", owner(stage).replaceFirst("/.*", "/99"));
        stage.consul().put("/v1/txn", "[{\"Node\": {\"Verb\": \"set\", \"Node\": %s}}]".formatted(node));
        eventually(() -> assertThat(operator.metric("allocsync_ownership", "state=\"contested\""))
                .isOne());
        assertThat(operator.log()).contains("a copy of this one's Lease");

        operator.kill();
        deleteLease(stage);
        forgotten.mergePatch("{\"metadata\": {\"finalizers\": null}}").delete().awaitGone();
        kept.apply(SPEC.replace("127.0.0.1", "127.0.0.2"));
        operator.start();

        assertThat(kept.awaitNotReady("Progressing")).contains("takes over unless");
        kept.awaitReady();
        assertThat(stage.instance("kept").address()).isEqualTo("127.0.0.2");
        operator.terminate().awaitExit();
        operator.set("ALLOCSYNC_PROBATION", "1s").start();
        eventually(() -> assertThat(operator.metric("allocsync_orphans_held")).isOne());
        stage.awaitResyncs(2);
        assertThat(stage.instances("forgotten")).hasSize(1);

        operator.command("purge", "--orphans", "--yes").run().orThrow();
        assertThat(stage.instances()).extracting(Instance::service).containsExactly("kept");
    }

    @EndToEnd
    void anAgentWithTheNameOfOurNodeIsAConflict(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().nodeName("allocsync-taken"));
        eventually(
                () -> assertThat(consul.get("/v1/health/node/allocsync-taken")).isNotEmpty());
        Stage stage = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", "taken")
                .start();

        assertThat(stage.apply("web", SPEC).awaitNotReady("Conflict"))
                .contains("a Consul agent has the name", "allocsync-taken");
        assertThat(stage.proxy().writes()).isEmpty();
    }

    private static Setup install(Rig rig, Consul consul) {
        return rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", "twin")
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_PROBATION", "8s");
    }

    private static String owner(Stage stage) {
        return stage.consul()
                .get("/v1/catalog/node/allocsync-twin")
                .at("/Node/Meta/allocsync-owner")
                .asText();
    }

    private static void deleteLease(Stage stage) {
        stage.cluster()
                .client()
                .leases()
                .inNamespace(stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE"))
                .withName("allocsync-twin")
                .delete();
    }
}
