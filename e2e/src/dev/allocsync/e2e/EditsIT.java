package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;

/** No edit, and no mistake in one, empties a service. The checks run once an hour, so that none passes by its next probe. */
class EditsIT {
    private static final String PODS = """
            podSelector: {matchLabels: {app: %s}}
            services: [{name: %s, port: http, checks: [{type: http, path: %s, interval: 1h, timeout: 30s}]}]
            """;

    private static HttpTarget run(Stage stage, Rig rig, String name, String app) {
        String ip = Pods.newIp();
        HttpTarget target = rig.http(ip, Ports.free());
        stage.pods().run(Pods.pod(name, Map.of("app", app), Map.of("http", target.port())), ip);
        return target;
    }

    private static void awaitPassing(Stage stage, String service, String... allocations) {
        eventually(() -> assertThat(stage.passing(service))
                .extracting(Instance::allocation)
                .containsExactlyInAnyOrder(allocations));
    }

    private static void neverEmpty(Stage stage, String service, Runnable change) {
        Invariant.throughout(() -> assertThat(stage.passing(service)).isNotEmpty(), change);
    }

    @InBothModes(andAgent = true)
    void aMistypedSelectorOrPathIsHeldWhileTheOldPodsAreFollowed(Stage stage, Rig rig) {
        run(stage, rig, "web-0", "web").answer("/helth", 404);
        Workload web = stage.apply("web", PODS.formatted("web", "held", "/health"));
        List<String> checks = stage.await("held", "passing").checkIds();

        neverEmpty(stage, "held", () -> {
            web.apply(PODS.formatted("web", "held", "/helth"));
            assertThat(web.awaitNotReady("Held")).contains("services[0]", "404", "updateStrategy: immediate");
            assertThat(web.condition("Stalled")).isEmpty();
            assertThat(stage.instance("held").checkIds()).isEqualTo(checks);

            web.apply(PODS.formatted("wbe", "held", "/health"));
            assertThat(web.awaitNotReady("Held")).contains("podSelector");
            run(stage, rig, "web-1", "web");
            awaitPassing(stage, "held", "web-0", "web-1");
            stage.pods().remove("web-0");
            awaitPassing(stage, "held", "web-1");
        });

        web.mergePatch("{\"spec\": {\"updateStrategy\": \"immediate\"}}").awaitReady();

        assertThat(stage.instances("held")).isEmpty();
    }

    @InBothModes
    void aSwitchToGreenWaitsForGreenAndOpensItsGate(Stage stage, Rig rig) {
        run(stage, rig, "blue-0", "blue");
        Workload web = stage.apply("web", PODS.formatted("blue", "switched", "/health"));
        stage.await("switched", "passing");
        String ip = Pods.newIp();
        int port = rig.http(ip, Ports.free()).port();
        for (String name : List.of("green-0", "green-1", "green-2")) {
            stage.pods()
                    .create(Pods.pod(name, Map.of("app", "green"), Map.of("http", port))
                            .editSpec()
                            .addNewReadinessGate("allocsync.dev/registered")
                            .endSpec());
        }

        neverEmpty(stage, "switched", () -> {
            web.apply(PODS.formatted("green", "switched", "/health"));
            assertThat(web.awaitNotReady("Held")).contains("0 of 3", "no IP yet");

            stage.pods().start("green-0", ip);
            stage.pods().setReady("green-0", true);
            web.awaitReady();
        });

        assertThat(stage.instance("switched").allocation()).isEqualTo("green-0");
        eventually(() -> assertThat(Pods.isTrue(stage.pods().get("green-0"), "allocsync.dev/registered"))
                .isTrue());
    }

    @InBothModes
    void aListedAllocationIsRenamedAndMovedWithNoGap(Stage stage, Rig rig) {
        int port = rig.tcp().port();
        rig.tcp("127.0.0.2", port);
        String spec = "{allocations: [{name: %s, address: %s}], services: [{name: moved, port: " + port
                + ", checks: [{type: tcp, interval: 1h, timeout: 30s}]}]}";
        Workload web = stage.apply("web", spec.formatted("a", "127.0.0.1"));
        stage.await("moved", "passing");

        neverEmpty(stage, "moved", () -> {
            web.apply(spec.formatted("b", "127.0.0.1")).awaitReady();
            assertThat(stage.instance("moved").allocation()).isEqualTo("b");

            web.apply(spec.formatted("b", "127.0.0.3"));
            assertThat(web.awaitNotReady("Held")).contains("127.0.0.3", "refused");

            web.apply(spec.formatted("b", "127.0.0.2")).awaitReady();
            assertThat(stage.instance("moved").address()).isEqualTo("127.0.0.2");
            web.apply(spec.formatted("b", "127.0.0.1")).awaitReady();
            assertThat(stage.instance("moved").address()).isEqualTo("127.0.0.1");
        });
    }

    /** The order in which the last old Pod leaves is in the scripts of the machine, since that waits half a second at most. */
    @InBothModes
    void aPodWithNoGatePassesAsSoonAsItIsReady(Stage stage, Rig rig) {
        String ip = Pods.newIp();
        int port = Ports.free();
        stage.apply("web", PODS.formatted("web", "ungated", "/health"));
        stage.pods().create(Pods.pod("web-0", Map.of("app", "web"), Map.of("http", port)));
        stage.pods().start("web-0", ip);
        stage.await("ungated", "critical");

        rig.http(ip, port);
        stage.pods().setReady("web-0", true);

        stage.await("ungated", "passing");
    }

    @EndToEnd
    void theAppliedSpecGoesOnAfterARestartWhateverIsWrongWithTheNewOne(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        String spec = PODS.replace("1h", "200ms");
        Map<String, String> edits = Map.of(
                "invalid", spec.formatted("web", "invalid", "/health").replace("200ms", "1ms"),
                "held", spec.formatted("wbe", "held", "/health"),
                "disabled", "{ingressRef: {name: web}, services: [{name: disabled}]}");
        HttpTarget dying = run(stage, rig, "dying", "web");
        run(stage, rig, "deleted", "web");
        stage.pods().annotate("dying", "allocsync.dev/weight", "0");
        edits.keySet().forEach(name -> stage.apply(name, spec.formatted("web", name, "/health")));
        edits.keySet().forEach(name -> awaitPassing(stage, name, "dying", "deleted"));
        edits.keySet().forEach(name -> stage.namespace().workload(name).awaitNotReady("AllocationUnresolved"));
        stage.operator().kill();
        edits.forEach(stage::apply);
        stage.operator().start();

        stage.namespace().workload("invalid").awaitNotReady("InvalidSpec");
        stage.namespace().workload("held").awaitNotReady("Held");
        stage.namespace().workload("disabled").awaitNotReady("FeatureDisabled");
        dying.stop();
        stage.pods().remove("deleted");
        run(stage, rig, "new", "web");

        edits.keySet().forEach(name -> awaitPassing(stage, name, "new"));
    }
}
