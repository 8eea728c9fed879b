package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

class CheckRestartIT {
    /** Creates Pods that a controller replaces, and runs them. */
    static List<String> replicaSet(Stage stage, int replicas, String consent) {
        return replicaSet(stage, replicas, consent, Pods.NODE);
    }

    static List<String> replicaSet(Stage stage, int replicas, String consent, String node) {
        stage.cluster().withControllers();
        stage.namespace().applyManifests("""
                apiVersion: apps/v1
                kind: ReplicaSet
                metadata: {name: app}
                spec:
                  replicas: %d
                  selector: {matchLabels: {app: sick}}
                  template:
                    metadata: {labels: {app: sick}, annotations: {allocsync.dev/allow: "%s"}}
                    spec: {nodeName: %s, containers: [{name: app, image: app}]}
                """.formatted(replicas, consent, node));
        return Stream.generate(() -> runPending(stage, Instant.now().minusSeconds(7200)))
                .limit(replicas)
                .toList();
    }

    private static String runPending(Stage stage, Instant startedAt) {
        Supplier<Optional<Pod>> pending = () -> stage.pods().list().stream()
                .filter(pod -> pod.getStatus().getPodIP() == null)
                .findFirst();
        eventually(() -> assertThat(pending.get()).isPresent());
        String name = pending.get().orElseThrow().getMetadata().getName();
        stage.pods().start(name, Pods.newIp());
        setStart(stage, name, startedAt);
        return name;
    }

    private static void setStart(Stage stage, String name, Instant startedAt) {
        stage.pods()
                .editStatus(
                        name,
                        pod -> pod.getStatus().getContainerStatuses().forEach(container -> {
                            container.setReady(true);
                            container
                                    .getState()
                                    .getRunning()
                                    .setStartedAt(startedAt
                                            .truncatedTo(ChronoUnit.SECONDS)
                                            .toString());
                        }));
    }

    /** Nothing listens on the port, so every Pod fails. */
    static String spec(String service, int port, String checkRestart) {
        return "{podSelector: {matchLabels: {app: sick}}, services: [{name: %s, port: %d, checks: [{type: tcp, interval: 100ms, timeout: 500ms, checkRestart: %s}]}]}"
                .formatted(service, port, checkRestart);
    }

    static List<String> terminating(Stage stage) {
        return stage.pods().list().stream()
                .filter(Pod::isMarkedForDeletion)
                .map(pod -> pod.getMetadata().getName())
                .toList();
    }

    private static List<String> events(Workload workload, String reason) {
        return workload.events().stream()
                .filter(event -> event.getReason().equals(reason))
                .map(Event::getMessage)
                .toList();
    }

    private static String awaitEviction(Stage stage) {
        eventually(() -> assertThat(terminating(stage)).hasSize(1));
        return terminating(stage).get(0);
    }

    @InBothModes
    void podsThatAllFailAreEvictedOneAtATimeWithinTheirBudget(Mode mode, Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, mode);
        List<String> originals = replicaSet(stage, 2, "exec, restart");
        stage.namespace()
                .applyManifests(
                        "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: all}\nspec: {minAvailable: 2, selector: {matchLabels: {app: sick}}}");
        int port = Ports.free();
        Workload sick =
                stage.apply("sick", spec("one-by-one", port, "{limit: 0}")).awaitReady();
        eventually(() -> assertThat(stage.instances())
                .hasSize(2)
                .allMatch(instance ->
                        instance.check("Kubernetes readiness").status().equals("passing")));
        if (mode == Mode.CATALOG) {
            eventually(() -> assertThat(stage.instances())
                    .noneMatch(instance -> instance.check("tcp check").output().isEmpty()));
        }
        int writes = stage.proxy().writes("one-by-one").size();
        double restarts = stage.operator().metric("allocsync_restarts_total");

        sick.apply(spec("one-by-one", port, "{limit: 3, grace: 1h}")).awaitReady();
        eventually(() ->
                assertThat(events(sick, "EvictionRefused")).anyMatch(message -> message.contains("disruption budget")));
        assertThat(terminating(stage)).isEmpty();
        assertThat(stage.proxy().writes("one-by-one")).hasSize(writes);

        Invariant.throughout(() -> assertThat(terminating(stage).size()).isLessThanOrEqualTo(1), () -> {
            stage.cluster()
                    .client()
                    .policy()
                    .v1()
                    .podDisruptionBudget()
                    .inNamespace(stage.namespace().name())
                    .delete();
            String first = awaitEviction(stage);
            String replacement = runPending(stage, Instant.now());
            stage.pods().remove(first);
            stage.awaitResyncs(1);
            assertThat(terminating(stage))
                    .as("evictions within the replacement's grace")
                    .isEmpty();

            setStart(stage, replacement, Instant.now().minusSeconds(7200));
            String second = awaitEviction(stage);
            assertThat(originals).containsExactlyInAnyOrder(first, second);
            runPending(stage, Instant.now().minusSeconds(7200));
            stage.pods().remove(second);
            eventually(() -> assertThat(terminating(stage)).containsExactly(replacement));
        });

        eventually(() -> assertThat(events(sick, "CheckRestart"))
                .hasSize(3)
                .allMatch(message -> message.contains("stays critical; evicted the Pod")));
        assertThat(stage.operator().metric("allocsync_restarts_total")).isGreaterThanOrEqualTo(restarts + 3);
    }

    @EndToEnd
    void aPodWithoutConsentOrAControllerIsOnlyReported(Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, Mode.NODES);
        replicaSet(stage, 1, "exec");
        stage.pods()
                .run(
                        Pods.pod("bare", Map.of("own", "er"), Map.of())
                                .editMetadata()
                                .addToAnnotations("allocsync.dev/allow", "restart")
                                .endMetadata(),
                        Pods.newIp());

        Workload sick = stage.apply("sick", spec("unasked", Ports.free(), "{limit: 1}"));
        Workload bare =
                stage.apply("bare", spec("bare", Ports.free(), "{limit: 1}").replace("app: sick", "own: er"));

        assertThat(sick.await("Ready", "True").message()).contains("allocsync.dev/allow: restart");
        eventually(() -> assertThat(events(sick, "CheckRestart"))
                .singleElement()
                .asString()
                .contains("annotate it"));
        eventually(() -> assertThat(events(bare, "CheckRestart"))
                .singleElement()
                .asString()
                .contains("no controller would replace it"));
        assertThat(terminating(stage)).isEmpty();
    }

    @InBothModes
    void withoutTheFeatureOrAPodEachIllnessRaisesOneEvent(Stage stage, Rig rig) {
        replicaSet(stage, 1, "restart");
        Workload sick = stage.apply("sick", spec("featureless", Ports.free(), "{limit: 1}"));
        int port = Ports.free();
        Workload listed = stage.apply("listed", """
                allocations: [{name: vm, address: 127.0.0.1}]
                services: [{name: listed, port: %d, checkRestart: {limit: 3, grace: 0s}, checks: [{type: tcp, interval: 100ms, timeout: 500ms}]}]
                """.formatted(port));
        eventually(() -> assertThat(events(listed, "CheckRestart"))
                .singleElement()
                .asString()
                .contains("\"vm\" stays critical"));

        TcpTarget app = rig.tcp("127.0.0.1", port);
        listed.await("Healthy", "True");
        app.stop();

        eventually(() -> assertThat(events(listed, "CheckRestart").size()).isGreaterThanOrEqualTo(2));
        assertThat(stage.operator().metric("allocsync_restarts_total")).isGreaterThanOrEqualTo(2);
        assertThat(sick.await("Ready", "True").message()).contains("add restart to ALLOCSYNC_FEATURES");
        eventually(() -> assertThat(events(sick, "CheckRestart"))
                .singleElement()
                .asString()
                .contains("add restart to ALLOCSYNC_FEATURES"));
        assertThat(terminating(stage)).isEmpty();
    }
}
