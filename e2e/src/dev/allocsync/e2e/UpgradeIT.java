package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Release;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

class UpgradeIT {
    @InBothModes(andAgent = true, longIn = Mode.AGENT)
    void thisBuildTakesOverFromTheReleaseWithoutWritingAnInstance(Mode mode, Rig rig) {
        takeOverFrom(Release.V0_2_0, mode, rig);
    }

    @EndToEnd
    @LongTest
    void itTakesOverFromTheFirstReleaseToo(Rig rig) {
        takeOverFrom(Release.V0_1_0, Mode.CATALOG, rig);
    }

    @EndToEnd
    @LongTest
    void itTakesOverFromTheFirstReleaseOnAnAgent(Rig rig) {
        takeOverFrom(Release.V0_1_0, Mode.AGENT, rig);
    }

    @InBothModes(andAgent = true)
    @LongTest
    void theReleaseTakesOverAgainAfterARollback(Mode mode, Rig rig) {
        Path release = jarOf(Release.V0_2_0);
        handOver(mode, rig, Operator::start, operator -> operator.startFrom(release));
    }

    private static void takeOverFrom(Release from, Mode mode, Rig rig) {
        Path release = jarOf(from);
        handOver(mode, rig, operator -> operator.startFrom(release), Operator::start);
    }

    private static Path jarOf(Release release) {
        assumeTrue(release.isAtHand(), "The release's commit " + release.commit() + " is not in this clone's history");
        return release.jar();
    }

    /** Release 0.3.0 adds two fields to a status, and {@code shared} to the workload of a Service that names its service. */
    private static JsonNode withoutAdditions(JsonNode resource) {
        ObjectNode rest = resource.deepCopy();
        rest.withObject("metadata").remove(List.of("resourceVersion", "managedFields", "generation"));
        rest.withObject("status").remove(List.of("applied", "message"));
        rest.findParents("shared").forEach(service -> ((ObjectNode) service).remove("shared"));
        rest.findParents("observedGeneration").forEach(part -> ((ObjectNode) part).remove("observedGeneration"));
        return rest;
    }

    private static void handOver(Mode mode, Rig rig, UnaryOperator<Operator> first, UnaryOperator<Operator> second) {
        Namespace team = Cluster.shared().newNamespace();
        Stage stage =
                AuthMethod.install(rig, mode, team).features("annotations").prepare();
        AuthMethod auth = new AuthMethod(stage.consul());
        Operator operator = first.apply(stage.operator());
        TcpTarget app = rig.tcp();
        auth.account(team, "shop");
        stage.apply("shop", IdentityIT.spec("shop", "shop", app));
        stage.apply("listed", """
                allocations:
                  - {name: a, address: 127.0.0.1, labels: {zone: north}}
                  - {name: b, address: 127.0.0.1, labels: {zone: south}, canary: true}
                services:
                  - {name: listed, port: %d, tags: [$(label.zone)], canaryTags: [canary], meta: {team: shop},
                     checks: [{type: tcp, interval: 1s, timeout: 20s}]}
                """.formatted(app.port()));
        stage.pods().run(Pods.pod("web-0", Map.of("app", "web"), Map.of("http", 8080)), Pods.newIp());
        stage.apply("pods", "{podSelector: {matchLabels: {app: web}}, services: [{name: web, port: http}]}");
        team.applyManifests(Examples.read("annotated-service.yaml"));
        new Slices(team).apply("billing", "billing", "[{name: http, port: 8080}]", Slices.endpoint(1, "node-a", true));
        Map.of("shop", 1, "listed", 2, "pods", 1, "billing", 1).forEach((name, count) -> {
            Workload workload = team.workload(name).awaitReady();
            workload.await("Healthy", "True");
            eventually(
                    () -> assertThat(workload.status().path("passing").asInt()).isEqualTo(count));
        });
        eventually(() -> assertThat(stage.instances()).hasSize(5).allMatch(Instance::isPassing));
        operator.terminate().awaitExit();
        List<Instance> instances = stage.instances();
        List<JsonNode> resources = resources(stage);
        stage.proxy().forget();

        second.apply(operator).awaitResyncs(3);
        app.awaitProbes(6);

        assertThat(stage.proxy().writes())
                .as("writes, of which one may be to the node itself")
                .hasSizeLessThanOrEqualTo(mode == Mode.AGENT ? 0 : 1)
                .noneMatch(
                        write -> write.mentions("_allocsync-") || write.path().startsWith("/v1/acl/"));
        assertThat(stage.instances()).containsExactlyInAnyOrderElementsOf(instances);
        assertThat(resources(stage)).isEqualTo(resources);

        team.kubectl("delete", "service", "billing").orThrow();
        team.workloads().forEach(Workload::delete);
        eventually(() -> assertThat(team.workloads()).isEmpty());
        assertThat(stage.instances()).isEmpty();
        assertThat(auth.accessors(team.workload("shop"))).isEmpty();
        assertThat(AuthMethod.secrets(stage)).isEmpty();
    }

    private static List<JsonNode> resources(Stage stage) {
        return Stream.of(
                        stage.namespace().workloadResources().list().getItems(),
                        stage.cluster()
                                .client()
                                .services()
                                .inNamespace(stage.namespace().name())
                                .list()
                                .getItems(),
                        stage.pods().list(),
                        AuthMethod.secrets(stage))
                .flatMap(List::stream)
                .map(Json::of)
                .map(UpgradeIT::withoutAdditions)
                .toList();
    }
}
