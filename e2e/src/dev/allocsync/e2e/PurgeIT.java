package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;

class PurgeIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: $(workload.name), port: 80}]
            """;

    @InBothModes(andAgent = true, longIn = Mode.AGENT)
    void purgeTakesWhatItIsAskedToAndNothingElse(Mode mode, Rig rig) {
        Namespace shop = Cluster.shared().newNamespace();
        Namespace bank = Cluster.shared().newNamespace();
        Stage stage = rig.stage(mode)
                .namespaces(shop, bank)
                .set("ALLOCSYNC_PROBATION", "1h")
                .set("ALLOCSYNC_SELF_ADDRESS", "127.0.0.1")
                .start();
        Operator operator = stage.operator();
        Workload web = shop.apply("web", SPEC).awaitReady();
        Workload lost = shop.apply("lost", SPEC).awaitReady();
        Workload stuck = bank.apply("stuck", SPEC).awaitReady();
        eventually(() -> assertThat(services(stage)).contains("allocsync"));
        operator.kill();
        ByHand byHand = new ByHand(stage);
        byHand.register(Json.object().put("ID", "by-hand").put("Name", "by-hand"));
        byHand.register(copyOf(stage.instance("web"), "unwatched", "allocsync-workload", "elsewhere/web"));
        byHand.register(copyOf(stage.instance("web"), "other-cluster", "allocsync-cluster", "gone"));
        lost.mergePatch("{\"metadata\": {\"finalizers\": null}}").delete().awaitGone();
        web.mergePatch("{\"metadata\": {\"finalizers\": [\"example.com/other\", \"allocsync.dev/deregister\"]}}");
        stuck.delete();

        assertThat(operator.command("purge", "--orphans").input("y\n").run().orThrow())
                .contains(lost + "  lost", "elsewhere/web", "Removed 2 instances and 0 finalizers");
        assertThat(services(stage)).containsExactlyInAnyOrder("web", "stuck", "allocsync", "by-hand", "other-cluster");

        operator.command("purge", "--namespace", bank.name(), "--yes").run().orThrow();
        stuck.awaitGone();
        assertThat(services(stage)).containsExactlyInAnyOrder("web", "allocsync", "by-hand", "other-cluster");

        assertThat(operator.command("purge", "--yes").run().orThrow()).contains("Removed 2 instances and 1 finalizer");
        assertThat(services(stage)).containsExactlyInAnyOrder("by-hand", "other-cluster");
        assertThat(finalizers(web)).containsExactly("example.com/other");
    }

    @EndToEnd
    @LongTest
    void purgeAsksFirstAndLeavesLiveWorkloadsAloneForAnOldModeOrCluster(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        Operator operator = stage.operator();
        Workload web = stage.apply("web", SPEC).awaitReady();
        Instance live = stage.instance("web");
        Stage oldMode = new Stage(Mode.AGENT, stage.namespace(), stage.consul(), stage.proxy(), operator);
        new ByHand(oldMode).register(ByHand.definitionOf(live));
        ObjectNode ofOldCluster =
                copyOf(live, "web", "allocsync-cluster", "gone").put("Service", "web");
        stage.consul()
                .put(
                        "/v1/catalog/register",
                        Json.object()
                                .put("Node", "allocsync-gone")
                                .put("Address", "127.0.0.1")
                                .set("Service", ofOldCluster.without("Name"))
                                .toString());
        stage.proxy().forget();

        assertThat(operator.command("purge", "--dry-run", "--yes").run().orThrow())
                .contains(live.id(), "finalizer  " + web, "Would remove 1 instance and 1 finalizer");
        Command.Result unanswered = operator.command("purge").run();
        assertThat(unanswered.exit()).isEqualTo(1);
        assertThat(unanswered.err()).contains("Nothing was changed", "--yes");
        Command.Result today =
                operator.command("purge", "--mode", "catalog", "--yes").run();
        assertThat(today.exit()).isEqualTo(2);
        assertThat(today.err()).contains("today's install");
        assertThat(stage.proxy().writes()).isEmpty();
        Command.Result wrongId = operator.command("purge", "--yes")
                .env("ALLOCSYNC_CLUSTER_ID", "mistaken")
                .run();
        assertThat(wrongId.exit()).isEqualTo(1);
        assertThat(wrongId.err()).contains(web + " keeps its finalizer", "has one of the cluster");
        assertThat(stage.instances("web")).hasSize(3);

        String version = web.json().at("/metadata/resourceVersion").asText();
        operator.command("purge", "--mode", "agent", "--yes").run().orThrow();
        // With no kubeconfig at all.
        Jar.command("purge", "--cluster-id", "gone", "--yes")
                .env("KUBECONFIG", "/nonexistent/kubeconfig")
                .env("CONSUL_HTTP_ADDR", stage.consul().url())
                .run()
                .orThrow();

        assertThat(stage.instances("web")).containsExactly(live);
        assertThat(stage.consul().get("/v1/catalog/nodes").findValuesAsText("Node"))
                .contains(stage.node())
                .doesNotContain("allocsync-gone", "allocsync-mistaken");
        assertThat(web.json().at("/metadata/resourceVersion").asText()).isEqualTo(version);
    }

    @EndToEnd
    void purgeTakesNothingOfAnInstallThatRunsNorForAClusterWithoutTheCrd(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_LEADER_ELECTION", "true").start();
        Operator operator = stage.operator();
        stage.apply("web", SPEC).awaitReady();
        stage.proxy().forget();

        assertRefused(operator.command("purge", "--yes", "--cluster-id", stage.clusterId()), 2, "today's install");
        assertRefused(
                operator.command("purge", "--yes", "--cluster-id", stage.clusterId())
                        .env("ALLOCSYNC_CLUSTER_ID", "next"),
                2,
                "is being renewed");
        assertRefused(operator.command("purge", "--yes", "--namespace", ""), 2, "not the name of a namespace");

        assertThat(stage.proxy().writes()).isEmpty();

        assertRefused(
                Jar.command("purge", "--yes", "--cluster-id", stage.clusterId())
                        .env("KUBECONFIG", "/nonexistent/kubeconfig")
                        .env("CONSUL_HTTP_ADDR", stage.proxy().url()),
                1,
                "has answered through Consul");
        assertThat(stage.proxy().writes("_allocsync-")).isEmpty();

        operator.kill();
        assertRefused(
                operator.command("purge", "--yes", "--orphans", "--peer-timeout", "1s")
                        .env("KUBECONFIG", rig.own(Cluster.start()).kubeconfig().toString()),
                1,
                "consulworkloads.allocsync.dev is not installed");
        Jar.command("purge", "--yes", "--cluster-id", stage.clusterId(), "--peer-timeout", "1s")
                .env("KUBECONFIG", "/nonexistent/kubeconfig")
                .env("CONSUL_HTTP_ADDR", stage.proxy().url())
                .run()
                .orThrow();
        assertThat(stage.nodes()).isEmpty();
    }

    private static void assertRefused(Command purge, int exit, String cause) {
        Command.Result result = purge.run();
        assertThat(result.err()).contains(cause);
        assertThat(result.exit()).isEqualTo(exit);
    }

    private static ObjectNode copyOf(Instance model, String name, String mark, String value) {
        ObjectNode service = ByHand.definitionOf(model)
                .put("ID", "_allocsync-" + name + "-main-" + "0".repeat(24))
                .put("Name", name);
        service.withObject("/Meta").put(mark, value);
        return service;
    }

    private static List<String> services(Stage stage) {
        return stage.consul().instances().stream().map(Instance::service).toList();
    }

    private static List<String> finalizers(Workload workload) {
        return Json.strings(workload.json().at("/metadata/finalizers"));
    }
}
