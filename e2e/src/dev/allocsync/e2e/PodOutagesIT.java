package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.KubeletExec;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Both modes go through each outage together, since a cluster that may be stopped is costly. */
class PodOutagesIT {
    private static final String SPEC = """
            podSelector: {matchLabels: {app: db}}
            services: [{name: db, port: sql, checks: [{name: up, type: script, command: "up-$(allocation.name)", interval: 500ms, timeout: 1m}]}]
            """;

    @EndToEnd
    @LongTest
    void noOutageHarmsAPodAndWhatChangedMeanwhileIsCaughtUp(Rig rig) {
        Cluster cluster = rig.cluster();
        KubeletExec kubelet = rig.own(new KubeletExec(cluster));
        List<Stage> stages = Stream.of(Mode.values())
                .map(mode -> rig.stage(mode)
                        .cluster(cluster)
                        .features("exec", "restart")
                        .prepare())
                .toList();
        List<String> names = List.of("steady", "returning", "terminating", "finished", "forced", "relabelled");
        names.forEach(name -> kubelet.exits("up-" + name, 0, ""));
        for (Stage stage : stages) {
            stage.operator().start();
            names.forEach(name -> stage.pods()
                    .run(
                            ScriptsIT.consenting(name, kubelet)
                                    .editSpec()
                                    .addNewReadinessGate(ReadinessGateIT.GATE)
                                    .endSpec(),
                            Pods.newIp()));
            stage.apply("db", SPEC);
        }
        stages.forEach(stage -> eventually(
                () -> assertThat(stage.pods().list()).allMatch(pod -> Pods.isTrue(pod, ReadinessGateIT.GATE))));

        Invariant.throughout(
                () -> stages.forEach(stage -> assertThat(stage.passing("db"))
                        .extracting(Instance::allocation)
                        .contains("steady")),
                () -> {
                    changePodsWhileTheOperatorIsDead(stages, kubelet);
                    stopTheApiServer(cluster, stages, kubelet);
                });
        stages.forEach(stage -> cutConsulOff(stage, kubelet));
    }

    private static void changePodsWhileTheOperatorIsDead(List<Stage> stages, KubeletExec kubelet) {
        String newIp = Pods.newIp();
        stages.forEach(stage -> stage.operator().kill());
        // Its script gives no verdict, so only inheritance could make the new Pod pass.
        kubelet.hangs("up-returning");
        for (Stage stage : stages) {
            stage.pods().terminate("terminating");
            stage.pods().finish("finished", "Succeeded");
            stage.pods().remove("forced");
            stage.pods().label("relabelled", "app", null);
            stage.pods().remove("returning");
            stage.pods().run(ScriptsIT.consenting("returning", kubelet), newIp);
            stage.operator().start();
        }
        stages.forEach(stage -> eventually(() -> assertThat(stage.instances())
                .extracting(Instance::allocation, instance -> instance.address().equals(newIp), Instance::health)
                .containsExactlyInAnyOrder(tuple("steady", false, "passing"), tuple("returning", true, "critical"))));
    }

    private static void stopTheApiServer(Cluster cluster, List<Stage> stages, KubeletExec kubelet) {
        cluster.stop();
        stages.forEach(stage ->
                eventually(() -> assertThat(stage.operator().metric("allocsync_probes_total", "result=\"unknown\""))
                        .isGreaterThanOrEqualTo(4)));
        cluster.restart();
        kubelet.awaitRuns("up-steady", 4);
    }

    /** First the operator is left to believe its last read; then it is shown the outage. */
    private static void cutConsulOff(Stage stage, KubeletExec kubelet) {
        // No controller runs here, so the owner need not exist.
        stage.pods()
                .run(
                        Pods.pod("sick", Map.of("app", "sick"), Map.of())
                                .editMetadata()
                                .addToAnnotations("allocsync.dev/allow", "restart")
                                .addNewOwnerReference()
                                .withApiVersion("apps/v1")
                                .withKind("ReplicaSet")
                                .withName("app")
                                .withUid("1")
                                .withController(true)
                                .endOwnerReference()
                                .endMetadata(),
                        Pods.newIp());
        Workload sick;
        try (var confirmation = stage.proxy()
                .inject(
                        request -> request.path().startsWith("/v1/health/checks/"),
                        Fault.fail(500, "No cluster leader"))) {
            sick = stage.apply("sick", CheckRestartIT.spec("sick", Ports.free(), "{limit: 1, grace: 0s}"));
            confirmation.awaitHits(2);
            try (var ignored = stage.proxy().inject(request -> true, Fault.drop())) {
                sick.awaitNotReady("ConsulUnavailable");
                kubelet.awaitRuns("up-steady", 2);
                assertThat(Pods.isTrue(stage.pods().get("steady"), ReadinessGateIT.GATE))
                        .isTrue();
            }
            assertThat(CheckRestartIT.terminating(stage)).doesNotContain("sick");
        }
        eventually(() -> assertThat(CheckRestartIT.terminating(stage)).contains("sick"));
    }
}
