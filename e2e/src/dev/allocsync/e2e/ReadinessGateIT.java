package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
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
