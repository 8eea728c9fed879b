package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

class StatusIT {
    private static String onPort(String label) {
        return "{allocations: [{name: web-0, address: 127.0.0.1, ports: {http: 80}}], services: [{name: web, port: %s}]}"
                .formatted(label);
    }

    private static List<String> trueConditions(Workload workload) {
        return workload.status()
                .path("conditions")
                .valueStream()
                .filter(one -> one.path("status").asText().equals("True"))
                .map(one -> one.path("type").asText())
                .toList();
    }

    @EndToEnd
    void aWorkloadThatNoOperatorHasSeenDoesNotLookCurrent() {
        Workload unseen = Cluster.shared().newNamespace().apply("web", onPort("http"));

        assertThat(unseen.status().path("observedGeneration").asLong()).isEqualTo(-1);
    }

    @InBothModes
    void theStatusCountsInstancesAndHealthNeverAffectsReady(Stage stage, Rig rig) {
        TcpTarget late = rig.tcp();
        late.stop();
        Workload web = stage.apply("web", """
                allocations:
                  - {name: web-0, address: 127.0.0.1, ports: {http: %d}}
                  - {name: web-1, address: 127.0.0.1, ports: {http: %d}}
                services:
                  - {name: web, port: http, checks: [{type: tcp, interval: 200ms}]}
                  - {name: metrics, port: 9100}
                """.formatted(rig.tcp().port(), late.port()));

        eventually(() -> assertThat(counts(web.status())).isEqualTo("2 allocations, 4 instances, 3 passing, 2 checks"));
        assertThat(web.status()
                        .path("services")
                        .valueStream()
                        .map(one -> one.path("name").asText() + ": " + counts(one)))
                .containsExactlyInAnyOrder(
                        "web: 2 allocations, 2 instances, 1 passing, 2 checks",
                        "metrics: 2 allocations, 2 instances, 2 passing, 0 checks");
        assertThat(web.status().path("observedGeneration").asLong()).isEqualTo(1);
        assertThat(trueConditions(web)).containsExactly("Ready");
        assertThat(web.condition("Ready").orElseThrow().reason()).isEqualTo("Synced");
        web.await("Healthy", "False");
        assertThat(stage.namespace().kubectl("get", "cwl").orThrow())
                .containsPattern("NAME +READY +HEALTHY +INSTANCES +PASSING +MESSAGE +AGE")
                .containsPattern("web +True +False +4 +3 ");

        late.start();
        web.await("Healthy", "True");
    }

    @InBothModes
    void aDatabaseIsHealthyWithOnePrimaryAndNotWithNone(Stage stage, Rig rig) {
        int port = Ports.free();
        Workload db = stage.apply("db", """
                allocations: [{name: db-0, address: 127.0.0.1}, {name: db-1, address: 127.0.0.2}]
                services: [{name: db, port: %d, checks: [{name: primary, type: tcp, interval: 1s, onUpdate: ignore}]}]
                """.formatted(port)).awaitReady();

        assertThat(db.await("Healthy", "False").reason()).isEqualTo("NoPassingInstance");
        assertThat(stage.namespace().kubectl("get", "cwl").orThrow()).contains("db has no passing instance");

        rig.tcp("127.0.0.1", port);
        assertThat(db.await("Healthy", "True").message()).contains("\"db-1\" is critical");

        db.mergePatch("{\"spec\": {\"allocations\": null}}");
        eventually(() -> assertThat(db.await("Healthy", "Unknown").reason()).isEqualTo("NoInstances"));
    }

    @InBothModes
    void anInvalidSpecIsStalledUntilItIsMended(Stage stage) {
        Workload web = stage.apply("web", onPort("htp"));
        web.awaitNotReady("InvalidSpec");
        assertThat(trueConditions(web)).contains("Stalled").doesNotContain("Reconciling");

        web.apply(onPort("http"));

        stage.namespace()
                .kubectl("wait", "--for=condition=Ready", "--timeout=1h", "cwl/web")
                .orThrow();
        assertThat(trueConditions(web)).containsExactlyInAnyOrder("Ready", "Healthy");
        assertThat(web.json().at("/metadata/generation").asLong())
                .as("the operator never writes the spec")
                .isEqualTo(2);
        assertThat(Json.strings(web.json().at("/metadata/finalizers"))).containsExactly("allocsync.dev/deregister");
    }

    @InBothModes
    void eventsMarkChangesAndNotLoops(Stage stage) {
        Workload web = stage.apply("web", onPort("http")).awaitReady();
        eventually(() -> assertThat(web.events()).extracting(Event::getType).containsOnly("Normal"));

        web.apply(onPort("htp"));
        eventually(() -> assertThat(web.events())
                .filteredOn(event -> event.getType().equals("Warning"))
                .singleElement()
                .satisfies(event -> {
                    assertThat(event.getReason()).isEqualTo("InvalidSpec");
                    assertThat(event.getMessage()).contains("services[0].port");
                }));

        List<Event> events = web.events();
        stage.awaitResyncs(3);
        assertThat(web.events()).isEqualTo(events);
    }

    /** Consul 1.7 refuses the field, and a later one takes it. */
    @EndToEnd
    void aFieldThatTheAgentDoesNotKnowIsReportedByName(Rig rig) {
        Stage stage = rig.shared(Mode.AGENT);
        String version =
                stage.consul().get("/v1/agent/self").at("/Config/Version").asText();
        Assumptions.assumeTrue(version.startsWith("1.7."), "Consul " + version + " may know every field");

        Workload web = stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1}]
                services: [{name: web, port: %d, checks: [{type: http, protocol: https, tlsServerName: web.example}]}]
                """.formatted(Ports.free()));

        assertThat(web.awaitNotReady("ConsulRefused")).contains("tlsServerName");
    }

    private static String counts(JsonNode status) {
        return Stream.of("allocations", "instances", "passing", "checks")
                .map(count -> status.path(count).asInt() + " " + count)
                .collect(joining(", "));
    }
}
