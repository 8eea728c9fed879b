package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

class UpstreamsIT {
    @InBothModes(longIn = Mode.NODES)
    void aServiceFollowsThePassingInstances(Mode mode, Rig rig) throws IOException {
        Stage stage = rig.stage(mode)
                .features("upstreams", "annotations")
                .set("ALLOCSYNC_SYNC_BY_DEFAULT", "true")
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .start();
        Imports imports = new Imports(stage.consul(), stage.namespace());
        imports.register("minio-api", "192.0.2.1", 9001, "passing");
        imports.register("minio-api", "192.0.2.2", 9002, "passing");
        imports.register("minio-api", "192.0.2.3", 9003, "critical");
        imports.register("postgres", "2001:DB8:0::1", 5433, "passing", "primary");
        imports.register("postgres", "", 5434, "passing", "primary");
        imports.register("postgres", "192.0.2.9", 5432, "passing", "replica");
        imports.register("postgres", "db.example.invalid", 5432, "passing", "primary");
        imports.register("postgres", "127.0.0.1", 5432, "passing", "primary");

        stage.namespace()
                .kubectl("apply", "-f", Path.of("examples", "upstreams.yaml").toString())
                .orThrow();
        Workload backends = stage.namespace().workload("backends").awaitReady();

        assertThat(imports.endpoints("minio-api")).containsExactlyInAnyOrder("192.0.2.1:9001", "192.0.2.2:9002");
        assertThat(imports.endpoints("db")).containsExactlyInAnyOrder("[2001:db8::1]:5433", "192.0.2.250:5434");
        assertThat(imports.service("db").orElseThrow().getSpec()).satisfies(spec -> {
            assertThat(spec.getSelector()).isEmpty();
            assertThat(spec.getPorts()).extracting(ServicePort::getPort).containsExactly(5432);
        });
        assertThat(imports.service("db").orElseThrow().getMetadata().getAnnotations())
                .containsEntry("consul.hashicorp.com/service-sync", "false");
        assertThat(backends.status().path("upstreams")).isEqualTo(Json.parse("""
                [{"name": "minio-api", "endpoints": 2, "skipped": 0}, {"name": "db", "endpoints": 2, "skipped": 2}]"""));

        // With a resync once an hour, only the watches can bring these about.
        imports.register("minio-api", "192.0.2.3", 9003, "passing");
        imports.register("minio-api", "192.0.2.1", 9001, "warning");
        imports.await("minio-api", "192.0.2.2:9002", "192.0.2.3:9003");
        anEmptyUpstreamIsToldOfAndOneInWarningIsUsed(stage, imports);
        KubernetesClient client = stage.cluster().client();
        client.resource(imports.service("minio-api").orElseThrow()).delete();
        imports.slices("minio-api").forEach(slice -> client.resource(slice).delete());
        imports.await("minio-api", "192.0.2.2:9002", "192.0.2.3:9003");
        eventually(() -> assertThat(imports.service("minio-api")).isPresent());

        // As one from before there was this annotation.
        stage.namespace()
                .kubectl("annotate", "service", "db", "consul.hashicorp.com/service-sync-")
                .orThrow();
        eventually(() -> assertThat(
                        imports.service("db").orElseThrow().getMetadata().getAnnotations())
                .containsKey("consul.hashicorp.com/service-sync"));

        // A slice that loses its owner is taken back.
        var stripped = imports.slices("minio-api").get(0);
        stripped.getMetadata().setOwnerReferences(List.of());
        client.resource(stripped).update();
        eventually(() -> assertThat(imports.slices("minio-api"))
                .hasSize(2)
                .allSatisfy(slice ->
                        assertThat(slice.getMetadata().getOwnerReferences()).hasSize(1)));

        aServiceHasTheFamiliesOfItsEndpoints(stage, imports);
        aUsersServiceIsLeftAlone(stage, imports);
        assertThat(stage.namespace().workloads())
                .as("workloads, of which none exports an import")
                .containsExactly(backends);

        backends.apply("upstreams: [{service: postgres, name: db, tag: \"a&b c\"}, {service: 3scale}]");
        assertThat(backends.awaitNotReady("InvalidSpec")).contains("upstreams[1].name");
        imports.register("postgres", "192.0.2.7", 1, "passing", "a&b c");
        imports.await("db", "192.0.2.7:1");
        assertThat(imports.service("db").orElseThrow().getSpec().getPorts())
                .extracting(ServicePort::getPort)
                .containsExactly(80);
        assertThat(imports.service("minio-api")).as("what a mistake keeps").isPresent();

        backends.apply("upstreams: [{service: postgres, name: db, datacenter: nowhere}]");
        assertThat(backends.awaitNotReady("ConsulUnavailable")).contains("upstreams[0]", "No path to datacenter");
        assertThat(imports.endpoints("db")).containsExactly("192.0.2.7:1");
        assertThat(imports.service("minio-api")).isEmpty();

        backends.apply("services: []").awaitReady();
        assertThat(imports.service("db")).isEmpty();
        assertThat(imports.slices("db")).isEmpty();
        assertThat(stage.operator().metric("allocsync_watches")).isZero();

        if (mode == Mode.CATALOG) {
            threeHundredUpstreamsShareFewConnections(stage, imports);
        } else {
            aLargeServiceSplitsAndOutlastsConsul(stage, imports);
        }
    }

    @EndToEnd
    void bothSayWhenTheyAreOff(Stage stage) {
        Workload importing =
                stage.apply("importing", IdentityIT.spec("", "importing") + "upstreams: [{service: minio-api}]");
        Workload identified = stage.apply("identified", IdentityIT.spec("someone", "identified"));

        assertThat(importing.awaitNotReady("FeatureDisabled")).contains("ALLOCSYNC_FEATURES");
        assertThat(identified.awaitNotReady("FeatureDisabled")).contains("ALLOCSYNC_AUTH_METHOD");
        eventually(() ->
                assertThat(stage.instances()).extracting(Instance::service).containsExactly("importing"));
    }

    private static void anEmptyUpstreamIsToldOfAndOneInWarningIsUsed(Stage stage, Imports imports) {
        Workload client = stage.apply("client", "upstreams: [{service: cahce}]").awaitReady();
        Supplier<List<String>> told = () -> client.events().stream()
                .filter(event -> event.getReason().equals("UpstreamEmpty"))
                .map(Event::getMessage)
                .toList();
        eventually(() ->
                assertThat(told.get()).singleElement().asString().contains("upstreams[0]", "no instance of \"cahce\""));
        assertThat(stage.operator().metric("allocsync_upstreams", "state=\"empty\""))
                .isOne();

        imports.register("cahce", "192.0.2.20", 1, "warning");
        imports.await("cahce", "192.0.2.20:1");
        eventually(() -> assertThat(client.status().at("/upstreams/0/warning").asBoolean())
                .isTrue());
        assertThat(stage.operator().metric("allocsync_upstreams", "state=\"warning\""))
                .isOne();

        imports.register("cahce", "192.0.2.20", 1, "critical");
        imports.await("cahce");
        eventually(() -> assertThat(told.get()).hasSize(2));
        client.delete().awaitGone();
    }

    private static void aUsersServiceIsLeftAlone(Stage stage, Imports imports) {
        stage.namespace().applyManifests("""
                apiVersion: v1
                kind: Service
                metadata: {name: mine, annotations: {consul.hashicorp.com/service-sync: "false"}}
                spec: {selector: {app: mine}, ports: [{port: 8080}]}
                """);
        Service mine = imports.service("mine").orElseThrow();
        Workload rival = stage.apply(
                "rival", "upstreams: [{service: minio-api, name: mine}, {service: minio-api, name: other}]");

        assertThat(rival.awaitNotReady("Conflict")).contains("upstreams[0]", "\"mine\"");
        imports.await("other", "192.0.2.2:9002", "192.0.2.3:9003");
        assertThat(stage.operator().metric("allocsync_watches")).isEqualTo(2);
        assertThat(imports.slices("mine")).isEmpty();
        rival.delete().awaitGone();
        assertThat(imports.service("mine")).contains(mine);
    }

    private static void threeHundredUpstreamsShareFewConnections(Stage stage, Imports imports) throws IOException {
        stage.proxy().forget();
        List<Workload> many = IntStream.range(0, 15)
                .mapToObj(i -> stage.apply(
                        "many-" + i,
                        IntStream.range(20 * i, 20 * i + 20)
                                .mapToObj("{service: up-%d}"::formatted)
                                .collect(joining(",", "upstreams: [", "]"))))
                .toList();
        many.forEach(Workload::awaitReady);
        assertThat(stage.operator().metric("allocsync_watches")).isEqualTo(300);
        Set<String> blocking = stage.proxy().requests().stream()
                .filter(request -> request.hasParameter("index"))
                .map(ConsulRequest::path)
                .collect(toSet());
        String inRounds = IntStream.range(0, 300)
                .mapToObj(i -> "up-" + i)
                .filter(name -> !blocking.contains("/v1/health/service/" + name))
                .findFirst()
                .orElseThrow();

        imports.register(inRounds, "192.0.2.1", 80, "passing");
        imports.await(inRounds, "192.0.2.1:80");
        imports.register(inRounds, "192.0.2.1", 80, "critical");
        imports.await(inRounds);

        assertThat(connectionsToConsul(stage)).isBetween(48L, 100L);
        many.forEach(Workload::delete);
        many.forEach(Workload::awaitGone);
        assertThat(stage.operator().metric("allocsync_watches")).isZero();
        eventually(() -> assertThat(connectionsToConsul(stage))
                .as("once the watches are closed")
                .isLessThan(30));
    }

    /** The cluster has both, with IPv4 first. Each cluster IP is a record in its DNS. */
    private static void aServiceHasTheFamiliesOfItsEndpoints(Stage stage, Imports imports) {
        imports.awaitFamilies("minio-api", "IPv4");
        imports.awaitFamilies("db", "IPv4", "IPv6");
        Workload late = stage.apply("late", "upstreams: [{service: late}]").awaitReady();

        imports.register("late", "2001:db8::2", 80, "passing");
        imports.await("late", "[2001:db8::2]:80");
        String ip = imports.awaitFamilies("late", "IPv6").getClusterIP();

        imports.register("late", "192.0.2.4", 80, "passing");
        imports.awaitFamilies("late", "IPv6", "IPv4");
        imports.register("late", "192.0.2.4", 80, "critical");
        assertThat(imports.awaitFamilies("late", "IPv6").getClusterIPs()).containsExactly(ip);

        late.delete();
        late.awaitGone();
    }

    /** The established ones, by the kernel's tables. Only the operator connects to the proxy. */
    private static long connectionsToConsul(Stage stage) throws IOException {
        String remotePortAndState =
                ":%04X 01 ".formatted(URI.create(stage.proxy().url()).getPort());
        String tables = Files.readString(Path.of("/proc/net/tcp")) + Files.readString(Path.of("/proc/net/tcp6"));
        return tables.lines().filter(line -> line.contains(remotePortAndState)).count();
    }

    private static void aLargeServiceSplitsAndOutlastsConsul(Stage stage, Imports imports) {
        IntStream.rangeClosed(1, 120).forEach(i -> imports.register("large", "192.0.2." + i, 80, "passing"));
        Workload large = stage.apply("large", "upstreams: [{service: large}]").awaitReady();
        List<EndpointSlice> slices = imports.slices("large");
        assertThat(slices).extracting(slice -> slice.getEndpoints().size()).containsExactly(100, 20);

        stage.consul().stop();
        eventually(() -> assertThat(large.awaitNotReady("ConsulUnavailable")).contains("upstreams[0]"));
        stage.operator().restart();
        large.apply("upstreams: [{service: large, port: 81}]").awaitNotReady("ConsulUnavailable");
        assertThat(large.status().at("/upstreams/0/endpoints").asInt()).isEqualTo(120);
        stage.consul().restart();
        large.awaitReady();
        assertThat(imports.slices("large")).as("slices, never written since").isEqualTo(slices);

        imports.register("large", "192.0.2.1", 80, "critical");
        eventually(() -> assertThat(imports.endpoints("large")).hasSize(119));
        assertThat(imports.slices("large")).contains(slices.get(1));
    }
}
