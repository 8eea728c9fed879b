package dev.allocsync.e2e;

import static dev.allocsync.e2e.SourcesIT.setStatus;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Guide;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Release;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Shell;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.client.dsl.AppsAPIGroupDSL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Follows the pages under docs/guides. The test plays the controllers, so that Pods have the pages' names. */
class GuidesIT {
    /** One story, since the Gateway API's CRDs and the pages' namespace need a cluster of their own. */
    @EndToEnd
    void eachGuideGivesTheOutputThatItShows(Rig rig) {
        Cluster cluster = rig.cluster();
        cluster.kubectl("apply", "--server-side", "-f", "e2e/inputs/gateway-crds.yaml")
                .orThrow();
        Map<String, String> teams = ChartIT.variables(Chart.render(
                "allocsync", Manual.page("guides/onboarding-a-team.md").block("Give the team its names", "yaml")));
        Stage stage = rig.stage(Mode.CATALOG)
                .clusterWide(cluster)
                .namespaces(cluster.namespace("default"))
                .features("ingress", "gateway")
                .set("ALLOCSYNC_CLUSTER_ID", "prod")
                .set("ALLOCSYNC_CHECK_TARGETS", "127.0.0.0/8")
                .set("ALLOCSYNC_SERVICE_NAMES", teams.get("ALLOCSYNC_SERVICE_NAMES"))
                .set("ALLOCSYNC_DEFAULT_TAGS", teams.get("ALLOCSYNC_DEFAULT_TAGS"))
                .start();

        deploymentAcrossZones(stage, rig);
        statefulSet(stage);
        ingressOrRoute(stage);
        managedDatabase(stage, rig);
        draining(stage);
        weightedCanary(stage);
        consumers(stage);
        planInAPullRequest(stage);
        onboardingATeam(stage);
    }

    private static void deploymentAcrossZones(Stage stage, Rig rig) {
        int port = Ports.free();
        Guide guide = Guide.open(stage, "deployment-across-zones.md")
                .swap("8080", port)
                .swap("interval: 2s", "interval: 200ms");
        guide.follow("Apply the workload and the Deployment");
        List<HttpTarget> apps = new ArrayList<>();
        for (String zone : List.of("eu-west-1a", "eu-west-1b", "eu-west-1c")) {
            String ip = "127.244.%d.5".formatted(apps.size() + 1);
            apps.add(rig.http(ip, port));
            stage.cluster()
                    .client()
                    .resource(new NodeBuilder()
                            .withNewMetadata()
                            .withName("node-" + zone)
                            .addToLabels("topology.kubernetes.io/zone", zone)
                            .endMetadata()
                            .build())
                    .create();
            stage.pods().run(podOf(deployment(stage, "shop"), "shop-" + zone, "node-" + zone), ip);
        }
        guide.follow("Look up all zones, or one");
        assertThat(stage.instances("shop"))
                .allMatch(one -> one.allocation().equals("shop-" + one.meta().get("zone")));
        eventually(() -> assertThat(stage.pods().list()).allMatch(pod -> Pods.isTrue(pod, "allocsync.dev/registered")));

        apps.get(0).stop();
        guide.follow("When a zone fails");
    }

    private static void statefulSet(Stage stage) {
        Guide guide = Guide.open(stage, "statefulset.md");
        guide.follow("Apply the workload and the StatefulSet");
        PodTemplateSpec template =
                apps(stage).statefulSets().withName("queue").require().getSpec().getTemplate();
        Pods pods = stage.pods();
        pods.create(podOf(template, "queue-2", Pods.NODE));
        pods.start("queue-2", "127.244.1.12");
        pods.run(podOf(template, "queue-0", Pods.NODE), "127.244.1.10");
        pods.run(podOf(template, "queue-1", Pods.NODE), "127.244.1.11");
        guide.follow("Look up the members");

        pods.remove("queue-2");
        pods.run(podOf(template, "queue-2", Pods.NODE), "127.244.3.40");
        guide.follow("When a member is replaced");
    }

    /** Nothing here has a check, so no host name is probed or looked up. */
    private static void ingressOrRoute(Stage stage) {
        Guide guide = Guide.open(stage, "ingress-or-route.md");
        assertThat(guide.text()).doesNotContain("checks:");
        Namespace team = stage.namespace();
        for (String backend : List.of("storefront", "orders")) {
            new Slices(team).apply(backend, backend, "[{port: 8080}]", Slices.endpoint(1, Pods.NODE, true));
        }
        guide.follow("An Ingress");
        setStatus(team, "ingress/storefront", "{\"loadBalancer\": {\"ingress\": [{\"ip\": \"127.20.0.80\"}]}}");
        guide.follow("Look up the Ingress");
        guide.follow("Register the host name instead");

        Namespace infra = stage.cluster().namespace("infra");
        infra.applyManifests("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: Gateway
                metadata: {name: edge}
                spec:
                  gatewayClassName: any
                  listeners: [{name: https, protocol: HTTPS, port: 8443, allowedRoutes: {namespaces: {from: All}}}]
                """);
        setStatus(infra, "gateway/edge", "{\"addresses\": [{\"value\": \"127.20.0.81\"}]}");
        guide.follow("A route");
        setStatus(team, "httproute/orders", """
                {"parents": [{"parentRef": {"name": "edge", "namespace": "infra"},
                  "conditions": [{"type": "Accepted", "status": "True"}]}]}""");
        guide.follow("Look up the route");
    }

    private static void managedDatabase(Stage stage, Rig rig) {
        TcpTarget database = rig.tcp();
        Guide guide = Guide.open(stage, "managed-database.md")
                .swap("5432", database.port())
                .swap("interval: 5s", "interval: 200ms");
        guide.swap("ledger.db.example.com", "localhost").follow("Register its host name");
        guide.swap("ledger.db.example.com", "127.0.0.1").follow("Add a check");
        database.awaitProbes(1);

        database.stop();
        stage.await("ledger-db", "critical");
    }

    private static void draining(Stage stage) {
        runPod(stage, "cart-7d9f", Map.of("app", "cart"), "127.244.1.20");
        runPod(stage, "cart-x2k4", Map.of("app", "cart"), "127.244.2.20");
        Guide guide = Guide.open(stage, "draining.md");
        guide.follow("The workload in this guide");
        guide.follow("Drain one Pod");
        guide.follow("Bring it back");
        guide.follow("Drain the whole workload");
    }

    private static void weightedCanary(Stage stage) {
        runPod(stage, "search-a", Map.of("app", "search"), "127.244.1.30");
        runPod(stage, "search-b", Map.of("app", "search"), "127.244.2.30");
        runPod(stage, "search-canary-q8z1", Map.of("app", "search", "track", "canary"), "127.244.3.30");
        Guide guide = Guide.open(stage, "weighted-canary.md");
        guide.follow("Start with a tenth");
        guide.follow("Raise it to half");
        guide.follow("If the canary is bad");
    }

    private static void consumers(Stage stage) {
        runPod(stage, "blog-5c8d", Map.of("app", "blog"), "127.244.1.50");
        runPod(stage, "blog-m7w2", Map.of("app", "blog"), "127.244.2.50");
        Guide guide = Guide.open(stage, "consumers.md");
        guide.follow("The workload in this guide");
        guide.follow("dig");
        assertThat(stage.instances("blog")).map(Instance::allocation).containsOnly("blog-5c8d", "blog-m7w2");
        assertThat(stage.instances("blog"))
                .allMatch(one -> one.tags().contains("traefik.http.routers.blog.rule=Host(`blog.example.com`)"));
    }

    private static void planInAPullRequest(Stage stage) {
        Guide guide = Guide.open(stage, "plan-in-a-pull-request.md");
        guide.follow("Run it on your manifests");
        guide.follow("See it fail", 1);

        guide.shell().run("kubectl apply -f api.yaml");
        stage.pods().run(podOf(deployment(stage, "api"), "api-6b4f", Pods.NODE), "127.244.1.60");
        stage.await("api", "passing");
        guide.follow("Show what would change in Consul");
    }

    private static void onboardingATeam(Stage stage) {
        Guide guide = Guide.open(stage, "onboarding-a-team.md");
        guide.follow("Let it write workloads");
        guide.follow("Try it as the team");
        guide.follow("Bound its share");
    }

    /** Helm runs for real, but starts no Pod. The test restarts the operator as each revision would. */
    @EndToEnd
    @LongTest
    void afterTheStepsOfRollingBackTheReleaseWritesNoInstance(Rig rig) {
        assumeTrue(
                Command.of("git", "cat-file", "-e", Release.V0_1_0.commit())
                                .run()
                                .exit()
                        == 0,
                "The release's chart is not in this clone's history");
        Cluster cluster = rig.own(Cluster.start());
        installTheReleaseAndUpgrade(cluster);
        Stage stage = rig.stage(Mode.NODES)
                .namespaces(cluster.namespace("default"))
                .features("annotations")
                .set("ALLOCSYNC_CLUSTER_ID", "prod")
                .set("ALLOCSYNC_CHECK_TARGETS", "127.0.0.0/8")
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .start();
        TcpTarget billing = rig.tcp("127.20.0.72", Ports.free());
        useWhatTheReleaseLacks(stage, billing);
        Operator operator = stage.operator();
        Guide guide = Guide.open(stage, "rolling-back.md").swap("9090", billing.port());
        guide.shell().run("ln -s '%s' allocsync-0.1.0.jar".formatted(Release.V0_1_0.jar()));

        guide.shell().run(new Manual(guide.text()).block("1. Gather the instances on one node", "sh"));
        operator.terminate().awaitExit();
        operator.set("ALLOCSYNC_MODE", "catalog")
                .set("ALLOCSYNC_SPREAD", "false")
                .start();
        eventually(() -> assertThat(stage.instances())
                .hasSize(3)
                .allMatch(one -> one.node().equals("allocsync-prod")));
        guide.follow("2. Wait until they have moved");
        guide.follow("3. Find the later fields", 1);
        guide.follow("4. Find the later annotations");
        guide.follow("5. Remove them");
        eventually(() -> assertThat(stage.instances())
                .hasSize(3)
                .allMatch(one -> one.isPassing()
                        && one.checks().size() == 1
                        && one.json().at("/Weights/Passing").asInt() == 1));
        stage.namespace().workloads().forEach(Workload::awaitReady);
        operator.terminate().awaitExit();
        List<Instance> before = stage.instances();
        stage.proxy().forget();

        Workload forgotten = cluster.namespace("unwatched").apply("forgotten", "{maintenance: drained}");
        guide.follow("6. Roll back");
        eventually(() -> assertThat(forgotten.json().path("spec")).isEmpty());
        assertThatThrownBy(() -> forgotten.apply("{maintenance: again}")).hasMessageContaining("maintenance");
        operator.startFrom(Release.V0_1_0.jar()).awaitResyncs(2);

        assertThat(stage.proxy().writes()).noneMatch(write -> write.mentions("_allocsync-"));
        assertThat(stage.instances()).containsExactlyInAnyOrderElementsOf(before);
        stage.pods().remove("web-1");
        eventually(() -> assertThat(stage.instances("web")).hasSize(1));
    }

    private static void installTheReleaseAndUpgrade(Cluster cluster) {
        Path repository = Path.of("").toAbsolutePath();
        new Shell(cluster).file("values.yaml", Chart.REQUIRED).run("""
                git -C '%s' archive --prefix=old/ %s helm | tar -x
                helm install allocsync old/helm/allocsync -n allocsync --create-namespace -f values.yaml
                helm upgrade allocsync helm/allocsync -n allocsync -f values.yaml --set mode=nodes
                kubectl wait --for=condition=Established crd --all
                """.formatted(repository, Release.V0_1_0.commit()));
    }

    private static void useWhatTheReleaseLacks(Stage stage, TcpTarget billing) {
        runPod(stage, "web-0", Map.of("app", "web"), "127.244.1.70");
        runPod(stage, "web-1", Map.of("app", "web"), "127.244.1.71");
        stage.pods().annotate("web-1", "allocsync.dev/maintenance", "heap dump");
        stage.pods().annotate("web-1", "allocsync.dev/weight", "5");
        stage.apply(
                "web",
                "{podSelector: {matchLabels: {app: web}}, services: [{name: web, port: http, canaryWeights: {passing: 2}}]}");
        stage.namespace().applyManifests("""
                apiVersion: v1
                kind: Service
                metadata:
                  name: billing
                  annotations:
                    consul.hashicorp.com/service-sync: "true"
                    allocsync.dev/checks: "[{type: tcp, port: %d, interval: 1s, timeout: 20s}]"
                spec: {type: LoadBalancer, ports: [{name: http, port: 8080}]}
                """.formatted(billing.port()));
        new Slices(stage.namespace())
                .apply("billing", "billing", "[{name: http, port: 8080}]", Slices.endpoint(1, Pods.NODE, true));
        // Kubernetes refuses an endpoint on loopback, so the check probes a load balancer there.
        setStatus(
                stage.namespace(), "service/billing", "{\"loadBalancer\": {\"ingress\": [{\"ip\": \"127.20.0.72\"}]}}");
        stage.await("billing", "passing");
        eventually(() -> assertThat(stage.instances("web"))
                .hasSize(2)
                .allMatch(one -> one.node().equals(stage.consul().node())));
    }

    private static void runPod(Stage stage, String name, Map<String, String> labels, String ip) {
        stage.pods().run(Pods.pod(name, labels, Map.of("http", 8080)), ip);
    }

    private static PodBuilder podOf(PodTemplateSpec template, String name, String node) {
        return new PodBuilder()
                .withNewMetadataLike(template.getMetadata())
                .withName(name)
                .endMetadata()
                .withNewSpecLike(template.getSpec())
                .withNodeName(node)
                .endSpec();
    }

    private static PodTemplateSpec deployment(Stage stage, String name) {
        return apps(stage).deployments().withName(name).require().getSpec().getTemplate();
    }

    private static AppsAPIGroupDSL apps(Stage stage) {
        return stage.cluster().client().apps();
    }
}
