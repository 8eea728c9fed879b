package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.KubeletExec;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.time.Duration;
import java.util.Map;

/** A control-plane machine dies: every open connection to the API server goes silent, and new ones work. */
class SilentConnectionsIT {
    private static final Duration PROMISED = Duration.ofSeconds(35);
    private static final String WEB = "{podSelector: {matchLabels: {app: web}}, services: [{name: %s}]}";

    /** In agent mode the operator exits as soon as it misses its Lease's term. */
    @EndToEnd
    void watchesRequestsAndScriptsGoOnOverNewConnections(Rig rig) {
        Stage stage = rig.stage(Mode.AGENT)
                .features("exec")
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", "15s")
                .prepare();
        ApiRelay relay = rig.own(ApiRelay.before(stage));
        Operator operator = stage.operator().start();
        KubeletExec kubelet = rig.own(new KubeletExec(stage.cluster()));
        kubelet.exits("up", 0, "");
        stage.pods().run(ScriptsIT.consenting("db-0", kubelet), Pods.newIp());
        stage.pods().run(Pods.pod("web-0", Map.of("app", "web"), Map.of()), Pods.newIp());
        stage.pods().run(Pods.pod("web-1", Map.of("app", "web"), Map.of()), Pods.newIp());
        Workload web = stage.apply("web", WEB.formatted("before")).awaitReady();
        stage.apply("db", """
                podSelector: {matchLabels: {app: db}}
                services: [{name: db, checks: [{type: script, command: up, interval: 200ms, timeout: 4s}]}]
                """);
        stage.await("db", "passing");
        kubelet.hangs("up");
        eventually(() -> assertThat(kubelet.hanging()).isOne());
        kubelet.exits("up", 0, "");

        relay.deaden();
        stage.pods().remove("web-0");
        web.apply(WEB.formatted("after"));

        eventually(
                PROMISED,
                () -> assertThat(stage.instances())
                        .extracting(instance -> instance.service() + "/" + instance.allocation())
                        .containsExactlyInAnyOrder("after/web-1", "db/db-0"));
        web.awaitReady();
        kubelet.awaitRuns("up", 2);
        assertThat(operator.get("/metrics").body())
                .as("the script was not blamed for the silence")
                .contains("allocsync_probes_total{result=\"unknown\"")
                .doesNotContain("allocsync_probes_total{result=\"critical\"");
        assertThat(operator.metric("allocsync_leader")).isOne();
    }
}
