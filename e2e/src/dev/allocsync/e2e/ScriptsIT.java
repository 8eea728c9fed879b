package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.KubeletExec;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.Collections;
import java.util.List;
import java.util.Map;

class ScriptsIT {
    /** One shared operator serves all the tests of optional features. */
    static Stage withFeatures(Rig rig, Mode mode) {
        return rig.shared(mode, "exec", "restart", "annotations", "secrets");
    }

    static PodBuilder consenting(String name, KubeletExec kubelet) {
        return Pods.pod(name, Map.of("app", "db"), Map.of("sql", 5432, "pool", 6432))
                .editMetadata()
                .addToAnnotations("allocsync.dev/allow", "exec")
                .endMetadata()
                .editSpec()
                .withNodeName(kubelet.node())
                .endSpec();
    }

    private static String spec(String port) {
        return """
                podSelector: {matchLabels: {app: db}}
                services:
                  - name: db
                    port: %s
                    checks: [{name: "role of $(allocation.name)", type: script, command: role, args: ["$(port.sql)", "a b&c=d+é;", "$(date)"], interval: 200ms, timeout: 1m}]
                """.formatted(port);
    }

    @InBothModes
    void exitCodesGiveTheStatusWhileThePodConsents(Mode mode, Rig rig) {
        Stage stage = withFeatures(rig, mode);
        KubeletExec kubelet = rig.own(new KubeletExec(stage.cluster()));
        stage.pods().run(consenting("db-0", kubelet), Pods.newIp());
        Workload db = stage.apply("db", spec("sql")).awaitReady();
        eventually(() -> assertThat(db.condition("Healthy").orElseThrow().message())
                .contains("could not be started", "executable file not found"));

        kubelet.exits("role", 0, "primary");
        Instance.Check first = stage.await("db", "passing").check("role of db-0");
        assertThat(first.output()).isEqualTo("primary");
        assertThat(kubelet.runs("role"))
                .containsOnly(new KubeletExec.Run("db-0", "app", List.of("role", "5432", "a b&c=d+é;", "$(date)")));
        kubelet.exits("role", 1, "x".repeat(100_000));
        assertThat(stage.await("db", "warning").check("role of db-0").output()).isEqualTo("x".repeat(4096));
        kubelet.exits("role", 2, "");
        stage.await("db", "critical");

        kubelet.exits("role", 0, "");
        db.apply(spec("pool")).awaitReady();
        assertThat(stage.await("db", "passing").check("role of db-0").id()).isNotEqualTo(first.id());

        stage.namespace()
                .kubectl("annotate", "pod", "db-0", "allocsync.dev/allow-")
                .orThrow();
        assertThat(db.awaitNotReady("ConsentMissing")).contains("db-0", "allocsync.dev/allow: exec");
        eventually(() ->
                assertThat(db.condition("Healthy").orElseThrow().message()).contains("no longer allows scripts"));
        int runs = kubelet.runs("role").size();
        stage.awaitResyncs(1);
        assertThat(kubelet.runs("role")).hasSize(runs);
        assertThat(stage.passing("db")).hasSize(1);
    }

    @EndToEnd
    void aMissingProgramOrContainerIsCriticalAndEvictsNothing(Rig rig) {
        Stage stage = withFeatures(rig, Mode.CATALOG);
        KubeletExec kubelet = rig.own(new KubeletExec(stage.cluster()));
        kubelet.exits("up", 0, "");
        String pod = CheckRestartIT.replicaSet(stage, 1, "exec, restart", kubelet.node())
                .get(0);
        stage.apply("app", """
                podSelector: {matchLabels: {app: sick}}
                services:
                  - name: app
                    readiness: none
                    checks: [{name: up, type: script, command: up, interval: 100ms, timeout: 1m, initialStatus: passing, checkRestart: {limit: 1}}]
                """);
        kubelet.awaitRuns("up", 2);

        for (Runnable loss : List.<Runnable>of(
                () -> kubelet.fails("up", "exec: executable file not found in $PATH"),
                () -> kubelet.exits("up", 1, "executable file `up` not found in $PATH"),
                () -> {
                    kubelet.fails("up", "an error that names no cause");
                    setRunning(stage, pod, false);
                })) {
            stage.await("app", "passing");
            loss.run();
            assertThat(stage.await("app", "critical").check("up").output()).contains("could not be started");
            kubelet.awaitRuns("up", 5);
            assertThat(CheckRestartIT.terminating(stage)).isEmpty();
            kubelet.exits("up", 0, "");
        }

        setRunning(stage, pod, true);
        kubelet.exits("up", 2, "");
        eventually(() -> assertThat(CheckRestartIT.terminating(stage)).containsExactly(pod));
    }

    private static void setRunning(Stage stage, String pod, boolean isRunning) {
        stage.pods()
                .editStatus(
                        pod,
                        stored -> stored.getStatus().getContainerStatuses().forEach(container -> {
                            container.setReady(isRunning);
                            container.setState(
                                    isRunning
                                            ? new ContainerStateBuilder()
                                                    .withNewRunning("2020-01-01T00:00:00Z")
                                                    .build()
                                            : new ContainerStateBuilder()
                                                    .withNewWaiting("", "CrashLoopBackOff")
                                                    .build());
                        }));
    }

    @EndToEnd
    void hungScriptsAreCriticalAtTheirTimeoutAndStarveNoOther(Rig rig) {
        Stage stage = withFeatures(rig, Mode.CATALOG);
        KubeletExec kubelet = rig.own(new KubeletExec(stage.cluster()));
        kubelet.hangs("forever");
        kubelet.hangs("slow");
        kubelet.exits("quick", 0, "");
        stage.pods().run(consenting("db-0", kubelet), Pods.newIp());
        // More than can be starting at once.
        String checks = String.join(",", Collections.nCopies(16, "{type: script, command: forever, timeout: 1h}"));
        stage.apply(
                "stuck",
                "{podSelector: {matchLabels: {app: db}}, services: [{name: one, checks: [%s]}, {name: two, checks: [%s]}]}"
                        .formatted(checks, checks));
        eventually(() -> assertThat(kubelet.hanging()).isEqualTo(32));

        stage.apply("db", """
                podSelector: {matchLabels: {app: db}}
                services:
                  - {name: quick, checks: [{type: script, command: quick, timeout: 1m}]}
                  - {name: slow, checks: [{name: slow, type: script, command: slow, timeout: 300ms, initialStatus: passing}]}
                """).awaitReady();

        stage.await("quick", "passing");
        assertThat(stage.await("slow", "critical").check("slow").output()).contains("300ms");
    }

    @EndToEnd
    void withoutTheFeatureNoScriptRuns(Rig rig) {
        Stage stage = rig.shared(Mode.CATALOG);
        KubeletExec kubelet = rig.own(new KubeletExec(stage.cluster()));
        stage.pods().run(consenting("db-0", kubelet), Pods.newIp());

        assertThat(stage.apply("db", spec("sql")).awaitNotReady("FeatureDisabled"))
                .contains("add exec to ALLOCSYNC_FEATURES");

        assertThat(stage.instances()).isEmpty();
        assertThat(kubelet.runs("role")).isEmpty();
    }
}
