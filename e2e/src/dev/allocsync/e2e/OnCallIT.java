package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import java.util.List;
import java.util.stream.Stream;

/** What someone who has been paged can see. */
class OnCallIT {
    private static String spec(HttpTarget sick, HttpTarget well) {
        return """
                allocations:
                  - {name: web-0, address: 127.0.0.1, ports: {http: %d}}
                  - {name: web-1, address: 127.0.0.1, ports: {http: %d}}
                services: [{name: web, port: http, checks: [{name: alive, type: http, path: /, interval: 1s, timeout: 30s, notes: See the runbook}]}]
                """.formatted(sick.port(), well.port());
    }

    @InBothModes
    void theStatusAndTheEventsSayWhatFailsAndWhy(Stage stage, Rig rig) {
        HttpTarget sick = rig.http();
        Workload web = stage.apply("web", spec(sick, rig.http()));
        web.await("Healthy", "True");

        sick.answer(503);

        JsonNode failing = awaitFailing(web, "503");
        assertThat(Stream.of("allocation", "service", "check", "status")
                        .map(field -> failing.path(field).asText()))
                .containsExactly("web-0", "web", "alive", "critical");
        assertThat(failing.path("cause").asText()).doesNotContain("Output");
        assertThat(web.await("Healthy", "False").message()).contains("\"web-0\"", "503");
        assertThat(web.namespace().kubectl("get", "cwl").orThrow()).contains("HEALTHY");
        eventually(() -> assertThat(messagesOf(web))
                .anyMatch(message -> message.matches("Registered web: .*\\(.*web-0.*\\)"))
                .anyMatch(message -> message.startsWith("Failing web: 1 instance (web-0): check \"alive\" is critical")
                        && message.contains("503")));
        assertThat(stage.consul().get("/v1/health/checks/web").findValuesAsText("Notes"))
                .contains("See the runbook");

        sick.answer(404);

        assertThat(awaitFailing(web, "404").path("since")).isEqualTo(failing.path("since"));
        if (stage.mode() == Mode.CATALOG) {
            assertThat(stage.instances("web"))
                    .anyMatch(instance -> instance.check("alive").output().contains("404"));
        }
    }

    @InBothModes
    void healthyNamesWhatSomeoneElseSetInConsul(Stage stage, Rig rig) {
        Workload web = stage.apply("web", spec(rig.http(), rig.http()));
        web.await("Healthy", "True");
        Instance instance = stage.instances("web").get(0);
        ByHand byHand = new ByHand(stage);

        byHand.addCheck(instance, "_service_maintenance:" + instance.id(), "critical");
        eventually(() ->
                assertThat(web.await("Healthy", "True").message()).contains(instance.allocation(), "maintenance"));

        byHand.addCheck(instance, "disk-full", "critical");
        assertThat(web.await("Healthy", "False").message())
                .contains("disk-full", instance.allocation(), "someone else");
    }

    @EndToEnd
    void sinceWhenSurvivesARestartAndEachWorkloadHasAMetric(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_WORKLOAD_METRICS", "true")
                .start();
        HttpTarget sick = rig.http();
        sick.answer(503);
        Workload web = stage.apply("web", spec(sick, rig.http()));
        awaitFailing(web, "503");
        eventually(() -> assertThat(web.status().path("passing").asInt()).isEqualTo(1));
        stage.awaitResyncs(1);
        JsonNode before = web.status();

        stage.operator().restart().awaitResyncs(3);

        assertThat(web.status()).isEqualTo(before);
        String[] labels = {"namespace=\"" + stage.namespace().name() + "\"", "workload=\"web\"", "health=\"critical\""};
        assertThat(stage.operator().metric("allocsync_workload_instances", labels))
                .isEqualTo(1);
        assertThat(stage.operator().log().lines().filter(line -> line.contains("Failing web")))
                .hasSize(1);

        new ByHand(stage).deregister(stage.passing("web").get(0));
        eventually(() ->
                assertThat(stage.operator().log()).contains("Repaired web: 1 instance (web-1): Consul had lost it"));

        web.delete().awaitGone();
        eventually(() -> assertThat(stage.operator().get("/metrics").body()).doesNotContain("workload=\"web\""));
        eventually(() -> assertThat(stage.operator().log())
                .containsPattern("Removed web: 2 instances \\(web-., web-.\\): the workload is being deleted"));
    }

    private static JsonNode awaitFailing(Workload workload, String cause) {
        eventually(() -> assertThat(workload.status().path("failing"))
                .singleElement()
                .satisfies(check -> assertThat(check.path("cause").asText()).contains(": " + cause)));
        return workload.status().path("failing").get(0);
    }

    private static List<String> messagesOf(Workload workload) {
        return Lists.transform(workload.events(), Event::getMessage);
    }
}
