package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Strings;
import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import java.util.Set;

class ReadinessGateIT {
    static final String GATE = "allocsync.dev/registered";

    @InBothModes
    void aRolloutOfTwentyPodsNeverLowersThePassingCount(Stage stage) {
        stage.cluster().withControllers();
        // No server listens in these Pods, and no scheduler gives them a node.
        stage.namespace()
                .applyManifests(Examples.read("deployment.yaml")
                        .replaceAll("(?m)^ +checks:\n.*\n", "")
                        .replace("replicas: 2", "replicas: 20")
                        .replace("      containers:", "      nodeName: " + Pods.NODE + "\n      containers:"));
        awaitRollout(stage, "nginx:1.27");

        Invariant.throughout(() -> assertThat(stage.passing("shop").size()).isGreaterThanOrEqualTo(20), () -> {
            stage.namespace()
                    .kubectl("set", "image", "deployment/shop", "app=nginx:1.28")
                    .orThrow();
            awaitRollout(stage, "nginx:1.28");
        });
    }

    private static void awaitRollout(Stage stage, String image) {
        eventually(() -> {
            List<Pod> pods = stage.pods().list();
            Set<String> registered =
                    stage.instances("shop").stream().map(Instance::allocation).collect(toSet());
            pods.forEach(pod -> playKubelet(stage, pod, registered));
            assertThat(pods)
                    .hasSize(20)
                    .allMatch(pod -> Pods.isTrue(pod, "Ready")
                            && pod.getSpec().getContainers().get(0).getImage().equals(image));
            assertThat(registered)
                    .isEqualTo(pods.stream()
                            .map(pod -> pod.getMetadata().getName())
                            .collect(toSet()));
        });
    }

    /** A terminating Pod stays until it has left Consul, so the rollout would hang if it left only with its deletion. */
    private static void playKubelet(Stage stage, Pod pod, Set<String> registered) {
        String name = pod.getMetadata().getName();
        if (pod.isMarkedForDeletion()) {
            if (!registered.contains(name)) {
                stage.pods().remove(name);
            }
        } else if (pod.getStatus().getPodIP() == null) {
            stage.pods().start(name, Pods.newIp());
            stage.pods().setReady(name, true);
        } else if (Pods.isTrue(pod, GATE) && !Pods.isTrue(pod, "Ready")) {
            stage.pods().setReady(name, true);
        }
    }

    @InAnyMode
    void aWorkloadOfAServiceOpensItsPodsGatesAndAPodThatWaitsSaysWhy(Stage stage) {
        for (String app : List.of("search", "balanced", "unlisted", "stranger")) {
            stage.namespace()
                    .applyManifests(
                            "apiVersion: v1\nkind: Service\nmetadata: {name: %1$s}\nspec: {selector: {app: %1$s}, ports: [{name: http, port: 80}]}"
                                    .formatted(app));
            // A slice refuses loopback. Nothing probes this address, since no workload has a check.
            stage.pods()
                    .run(
                            Pods.pod(app, Map.of("app", app), Map.of("http", 8080))
                                    .editSpec()
                                    .addNewReadinessGate(GATE)
                                    .endSpec(),
                            app.equals("search") ? "192.0.2.1" : Pods.newIp());
        }
        new Slices(stage.namespace())
                .apply(
                        "a",
                        "search",
                        "[{name: http, port: 8080}]",
                        "{addresses: [192.0.2.1], targetRef: {kind: Pod, name: search}, conditions: {ready: false, serving: false}}");

        stage.apply("search", "{serviceRef: {name: search}, services: [{name: gated-search}]}");
        stage.apply("balanced", "{serviceRef: {name: balanced, expose: loadBalancer}, services: [{name: balanced}]}");
        stage.apply("unlisted", "{serviceRef: {name: unlisted}, services: [{name: unlisted}]}");

        awaitGate(stage, "search", "True", "");
        assertThat(stage.passing("gated-search")).hasSize(1);
        awaitGate(stage, "balanced", "True", "");
        awaitGate(stage, "unlisted", "False", "it waits for the ConsulWorkload unlisted");
        awaitGate(stage, "stranger", "False", "no ConsulWorkload");
        eventually(() -> assertThat(stage.cluster()
                        .client()
                        .v1()
                        .events()
                        .inNamespace(stage.namespace().name())
                        .list()
                        .getItems())
                .anyMatch(event -> event.getReason().equals("NoWorkload")
                        && event.getInvolvedObject().getName().equals("stranger")));

        stage.apply(
                "stranger", "{podSelector: {matchLabels: {app: stranger}}, services: [{name: stranger, port: http}]}");
        awaitGate(stage, "stranger", "True", "");

        // A mistyped selector is held, so the old one still speaks for a new Pod, which lacks the port.
        stage.apply("stranger", "{podSelector: {matchLabels: {app: typo}}, services: [{name: stranger, port: http}]}")
                .awaitNotReady("Held");
        stage.pods()
                .run(
                        Pods.pod("late", Map.of("app", "stranger"), Map.of())
                                .editSpec()
                                .addNewReadinessGate(GATE)
                                .endSpec(),
                        Pods.newIp());
        awaitGate(stage, "late", "False", "it waits for the ConsulWorkload stranger");
    }

    private static void awaitGate(Stage stage, String pod, String status, String words) {
        eventually(() -> assertThat(stage.pods().get(pod).getStatus().getConditions())
                .filteredOn(condition -> condition.getType().equals(GATE))
                .singleElement()
                .satisfies(gate -> assertThat(gate.getStatus() + ": " + Strings.nullToEmpty(gate.getMessage()))
                        .matches(status + ": " + (words.isEmpty() ? "" : words + ".*"))));
    }

    @InBothModes
    void theGateWaitsForEveryWorkloadAndIgnoresWhatItIsToldTo(Stage stage, Rig rig) {
        String ip = Pods.newIp();
        TcpTarget replica = rig.tcp(ip, Ports.free());
        int metrics = Ports.free();
        Workload roles = stage.apply("roles", """
                podSelector: {matchLabels: {app: pg}}
                services:
                  - {name: primary, port: %d, onUpdate: ignore, checks: [{type: tcp, interval: 200ms}]}
                  - {name: replica, port: %d, onUpdate: ignore, checks: [{type: tcp, interval: 200ms}]}
                """.formatted(Ports.free(), replica.port()))
                .awaitReady();
        stage.apply(
                        "metrics",
                        "{podSelector: {matchLabels: {app: pg}}, services: [{name: metrics, port: %d, checks: [{type: tcp, interval: 200ms}]}]}"
                                .formatted(metrics))
                .awaitReady();
        stage.pods()
                .run(
                        Pods.pod("pg-0", Map.of("app", "pg"), Map.of())
                                .editSpec()
                                .addNewReadinessGate(GATE)
                                .endSpec(),
                        ip);
        stage.pods()
                .run(
                        Pods.pod("stranger", Map.of(), Map.of())
                                .editSpec()
                                .addNewReadinessGate(GATE)
                                .endSpec(),
                        Pods.newIp());
        stage.await("replica", "passing");
        eventually(() -> assertThat(roles.await("Healthy", "False").message()).startsWith("primary has no passing"));
        stage.awaitResyncs(1);
        assertThat(Pods.isTrue(stage.pods().get("pg-0"), GATE)).isFalse();

        TcpTarget exporter = rig.tcp(ip, metrics);
        Invariant.throughout(() -> assertThat(stage.passing("replica")).hasSize(1), () -> {
            eventually(() ->
                    assertThat(Pods.isTrue(stage.pods().get("pg-0"), GATE)).isTrue());
            exporter.stop();
            stage.await("metrics", "critical");
        });

        assertThat(stage.instance("primary").health()).isEqualTo("critical");
        assertThat(Pods.isTrue(stage.pods().get("pg-0"), GATE)).isTrue();
        assertThat(Pods.isTrue(stage.pods().get("stranger"), GATE)).isFalse();
    }
}
