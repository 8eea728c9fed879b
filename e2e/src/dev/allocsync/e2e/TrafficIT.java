package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Slices.endpoint;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;

class TrafficIT {
    private static final String MAINTENANCE = "allocsync.dev/maintenance";
    private static final String WEIGHT = "allocsync.dev/weight";

    private static void awaitTraffic(Stage stage, String service, String... expected) {
        eventually(() -> assertThat(stage.instances(service))
                .map(one -> one.allocation() + " " + one.json().at("/Weights/Passing") + " " + one.health())
                .containsExactlyInAnyOrder(expected));
    }

    static void awaitNotice(Workload workload, String words) {
        eventually(() -> assertThat(workload.await("Ready", "True").message()).contains(words));
    }

    @InBothModes
    void aCanaryGetsItsWeightAndAPodIsDrainedAndBroughtBack(Stage stage) {
        Pods pods = stage.pods();
        stage.namespace().applyManifests(Examples.read("canary-weights.yaml"));
        Workload cart = stage.namespace().workload("cart");
        awaitNotice(cart, "podSelector: matches no Pod");
        pods.run(Pods.pod("old", Map.of("app", "cart"), Map.of("http", 80)), Pods.newIp());
        pods.run(Pods.pod("new", Map.of("app", "cart", "track", "canary"), Map.of("http", 80)), Pods.newIp());
        awaitTraffic(stage, "cart", "old 3 passing", "new 1 passing");
        eventually(
                () -> assertThat(cart.await("Ready", "True").message()).isEqualTo("Consul holds what the spec asks"));
        List<String> ids = stage.instances("cart").stream().map(Instance::id).toList();

        Invariant.throughout(
                () -> assertThat(stage.passing("cart")).map(Instance::id).containsExactlyInAnyOrderElementsOf(ids),
                () -> {
                    pods.annotate("new", WEIGHT, "5");
                    awaitTraffic(stage, "cart", "old 3 passing", "new 5 passing");
                    pods.annotate("new", WEIGHT, "abc");
                    assertThat(cart.awaitNotReady("AllocationUnresolved")).contains(WEIGHT, "\"new\"", "\"abc\"");
                    awaitTraffic(stage, "cart", "old 3 passing", "new 1 passing");
                    pods.annotate("new", WEIGHT, null);
                    awaitTraffic(stage, "cart", "old 3 passing", "new 1 passing");
                });

        pods.annotate("old", MAINTENANCE, "heap \"dump\" $(label.app)");
        awaitTraffic(stage, "cart", "old 3 critical", "new 1 passing");
        eventually(() -> assertThat(stage.instances("cart"))
                .filteredOn(one -> !one.isPassing())
                .map(one -> one.check("Maintenance").output())
                .containsExactly("heap \"dump\" $(label.app)"));
        pods.annotate("old", MAINTENANCE, null);
        awaitTraffic(stage, "cart", "old 3 passing", "new 1 passing");

        // Also while a Pod's weight is wrong.
        pods.annotate("new", WEIGHT, "0");
        eventually(() -> assertThat(cart.awaitNotReady("AllocationUnresolved")).contains("\"0\""));
        cart.mergePatch("{\"spec\": {\"maintenance\": \"moving\"}}");
        awaitTraffic(stage, "cart", "old 3 critical", "new 1 critical");
        cart.mergePatch("{\"spec\": {\"maintenance\": null}}");
        awaitTraffic(stage, "cart", "old 3 passing", "new 1 passing");
        assertThat(stage.instances("cart")).map(Instance::id).containsExactlyInAnyOrderElementsOf(ids);
    }

    @InBothModes
    void aListedAllocationAndAPodBehindAServiceAreDrainedAndWeighted(Stage stage) {
        stage.apply("db", """
                allocations: [{name: a, address: 127.0.0.1, weight: 7}, {name: b, address: 127.0.0.2, maintenance: new disk}]
                services: [{name: db, port: 5432}]
                """);
        stage.namespace().applyManifests(Examples.read("service-ref.yaml"));
        stage.pods().run(Pods.pod("pod-1", Map.of(), Map.of()), Pods.newIp());
        new Slices(stage.namespace())
                .apply("a", "search", "[{name: http, port: 80}]", endpoint(1, "one", true), endpoint(2, "one", true));
        awaitTraffic(stage, "db", "a 7 passing", "b 1 critical");
        awaitTraffic(stage, "search", "pod-1 1 passing", "pod-2 1 passing");

        stage.pods().annotate("pod-1", WEIGHT, "4");
        stage.pods().annotate("pod-1", MAINTENANCE, "debugging");

        awaitTraffic(stage, "search", "pod-1 4 critical", "pod-2 1 passing");
    }
}
