package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Slices.endpoint;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Maps;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

class AnnotationsIT {
    private static final String PORTS = "[{name: admin, port: 9090}, {name: http, port: 8080}]";

    private static Service annotate(Stage stage, String service, String key, @Nullable String value) {
        ObjectNode patch = Json.object();
        patch.putObject("metadata").putObject("annotations").put("consul.hashicorp.com/" + key, value);
        return stage.cluster()
                .client()
                .services()
                .inNamespace(stage.namespace().name())
                .withName(service)
                .patch(PatchContext.of(PatchType.JSON_MERGE), patch.toString());
    }

    private static void awaitEvent(Stage stage, HasMetadata service, String words) {
        eventually(
                () -> assertThat(stage.namespace().events(service.getMetadata().getUid()))
                        .extracting(Event::getMessage)
                        .filteredOn(message -> message.contains(words))
                        .hasSize(1));
    }

    private static HasMetadata service(Stage stage, String metadata) {
        HasMetadata service = stage.namespace()
                .applyManifests(
                        "apiVersion: v1\nkind: Service\nmetadata: {%s}\nspec: {ports: [{name: admin, port: 81}]}"
                                .formatted(metadata))
                .get(0);
        String name = service.getMetadata().getName();
        new Slices(stage.namespace()).apply(name, name, PORTS, endpoint(1, "node-a", true));
        return service;
    }

    @InBothModes
    void anAnnotatedServiceIsRegisteredAsConsulK8sWould(Mode mode, Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, mode);
        service(stage, "name: unannotated");
        HasMetadata service = stage.namespace()
                .applyManifests(Examples.read("annotated-service.yaml"))
                .get(0);
        new Slices(stage.namespace()).apply("billing", "billing", PORTS, endpoint(1, "node-a", true));
        Instance instance = stage.await("invoices", "passing");
        Workload billing = stage.namespace().workload("billing");
        assertThat(stage.namespace().workloads()).containsExactly(billing);
        assertThat(billing.json().at("/metadata/ownerReferences/0/uid").asText())
                .isEqualTo(service.getMetadata().getUid());
        assertThat(instance.endpoint()).isEqualTo("192.0.2.1:8080");
        assertThat(instance.tags()).containsExactly("k8s", "public", "zones=a,b");
        assertThat(Maps.filterKeys(instance.meta(), key -> !key.startsWith("allocsync-")))
                .isEqualTo(Map.of(
                        "external-source",
                        "kubernetes",
                        "external-k8s-ns",
                        stage.namespace().name(),
                        "port-admin",
                        "81",
                        "port-http",
                        "80",
                        "team",
                        "finance",
                        "external-k8s-ref-name",
                        "pod-1",
                        "external-k8s-ref-kind",
                        "Pod",
                        "external-k8s-node-name",
                        "node-a",
                        "external-k8s-topology-zone",
                        "zone-a"));

        Invariant.throughout(
                () -> assertThat(stage.passing("invoices"))
                        .extracting(Instance::id)
                        .containsExactly(instance.id()),
                () -> {
                    annotate(stage, "billing", "service-port", "htp");
                    awaitEvent(stage, service, "service-port: the Service has no port \"htp\" (it has: admin, http)");
                    annotate(stage, "billing", "service-tags", "t,".repeat(300));
                    annotate(stage, "billing", "service-port", "http");
                    awaitEvent(stage, service, "service-tags: Too many");
                    annotate(stage, "billing", "service-sync", "yes");
                    awaitEvent(stage, service, "service-sync: \"yes\" is not true or false");
                    annotate(stage, "billing", "service-tags", "$(label.x)");
                    annotate(stage, "billing", "service-sync", "True");
                    eventually(
                            () -> assertThat(stage.instance("invoices").tags()).containsExactly("k8s", "$(label.x)"));
                });

        billing.mergePatch("{\"spec\": {\"serviceRef\": {\"name\": \"by-hand\"}}}");
        eventually(() ->
                assertThat(billing.json().at("/spec/serviceRef/name").asText()).isEqualTo("billing"));
        String uid = billing.json().at("/metadata/uid").asText();
        billing.delete();
        eventually(() -> assertThat(billing.json().at("/metadata/uid").asText()).isNotEqualTo(uid));
        stage.await("invoices", "passing");

        annotate(stage, "billing", "service-sync", null);
        billing.awaitGone();
        assertThat(stage.instances()).isEmpty();
        annotate(stage, "billing", "service-sync", "1");
        stage.await("invoices", "passing");
        stage.cluster().client().resource(service).delete();
        billing.awaitGone();
        assertThat(stage.instances()).isEmpty();
    }

    @EndToEnd
    void aWorkloadKeepsItsOtherOwners(Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, Mode.CATALOG);
        HasMetadata service = service(stage, "name: shared, annotations: {consul.hashicorp.com/service-sync: 'true'}");
        stage.await("shared", "passing");
        Workload shared = stage.namespace().workload("shared");
        String uid = service.getMetadata().getUid();
        // As after the Service was created again. The other owner has its kind and name, in another API group.
        shared.mergePatch("""
                {"metadata": {"ownerReferences": [
                  {"apiVersion": "serving.example.com/v1", "kind": "Service", "name": "shared", "uid": "other"},
                  {"apiVersion": "v1", "kind": "Service", "name": "shared", "uid": "earlier", "controller": true}]}}""");
        eventually(() -> assertThat(ownersOf(shared)).containsExactly("other", uid));

        // It must exist, or the garbage collector would take the reference away.
        String app = stage.namespace()
                .applyManifests("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}")
                .get(0)
                .getMetadata()
                .getUid();
        shared.mergePatch("""
                {"metadata": {"ownerReferences": [
                  {"apiVersion": "v1", "kind": "ConfigMap", "name": "app", "uid": "%s", "controller": true},
                  {"apiVersion": "v1", "kind": "Service", "name": "shared", "uid": "%s"}]}}""".formatted(app, uid));
        annotate(stage, "shared", "service-tags", "edited");

        eventually(() -> assertThat(stage.instance("shared").tags()).contains("edited"));
        assertThat(ownersOf(shared)).containsExactly(app, uid);
    }

    private static List<String> ownersOf(Workload workload) {
        return workload.json().at("/metadata/ownerReferences").findValuesAsText("uid");
    }

    @EndToEnd
    @LongTest
    void syncByDefaultNamesEveryServiceAndARestartWritesNothing(Rig rig) {
        Cluster cluster = rig.cluster();
        Stage stage = rig.stage(Mode.CATALOG)
                .clusterWide(cluster)
                .features("annotations")
                .set("ALLOCSYNC_SYNC_BY_DEFAULT", "true")
                .set("ALLOCSYNC_SERVICE_PREFIX", "east-")
                .set("ALLOCSYNC_SERVICE_NAMESPACE_SUFFIX", "true")
                .prepare();
        String plain = "east-plain-" + stage.namespace().name();
        Workload mine = stage.apply("mine", "{services: []}");
        HasMetadata taken = service(stage, "name: mine");
        service(stage, "name: plain");
        service(
                stage,
                "name: named, annotations: {consul.hashicorp.com/service-name: chosen, consul.hashicorp.com/service-port: '443', consul.hashicorp.com/service-weight: '5'}");
        service(stage, "name: declined, annotations: {consul.hashicorp.com/service-sync: 'false'}");
        service(stage, "name: imported, labels: {allocsync.dev/upstream: x}");
        service(stage, "name: dropped");
        service(stage, "name: outer, annotations: {consul.hashicorp.com/service-name: outer}");
        stage.cluster()
                .client()
                .services()
                .inNamespace(stage.namespace().name())
                .withName("outer")
                .patch(PatchContext.of(PatchType.JSON_MERGE), """
                        {"spec": {"type": "NodePort", "ports": [{"name": "admin", "port": 81, "nodePort": 30081}]}}""");
        cluster.client()
                .resource(ServiceRefIT.node("node-a", new NodeAddress("192.0.2.200", "InternalIP")))
                .create();
        // As consul-k8s registers it.
        stage.consul().put("/v1/catalog/register", """
                {"Node": "k8s-sync", "Address": "127.0.0.1", "Service": {"ID": "chosen-1a2b", "Service": "chosen", "Tags": ["k8s"], "Meta": {"external-source": "kubernetes"}}}""");
        stage.operator().start();

        eventually(() -> assertThat(stage.instances())
                .extracting(one -> one.service() + " " + one.endpoint())
                .containsExactlyInAnyOrder(
                        plain + " 192.0.2.1:9090",
                        "chosen 192.0.2.1:443",
                        "outer 192.0.2.200:30081",
                        plain.replace("plain", "dropped") + " 192.0.2.1:9090"));
        assertThat(stage.instance("chosen").json().at("/Weights/Passing").asInt())
                .isEqualTo(5);
        awaitEvent(stage, taken, "does not own the ConsulWorkload");
        List<Workload> kept = List.of(
                mine.awaitReady(),
                stage.namespace().workload("named").awaitReady(),
                stage.namespace().workload("outer").awaitReady(),
                stage.namespace().workload("plain").awaitReady());
        kept.subList(1, 4)
                .forEach(workload -> eventually(() ->
                        assertThat(workload.status().path("passing").asInt()).isEqualTo(1)));
        List<JsonNode> before = kept.stream().map(Workload::json).toList();

        stage.operator().kill();
        annotate(stage, "dropped", "service-sync", "false");
        stage.proxy().forget();
        stage.operator().start();
        stage.namespace().workload("dropped").awaitGone();
        stage.awaitResyncs(1);

        assertThat(stage.proxy().writes())
                .isNotEmpty()
                .noneMatch(write -> write.mentions("chosen") || write.mentions("outer") || write.mentions(plain));
        assertThat(stage.namespace().workloads()).extracting(Workload::json).isEqualTo(before);
        assertThat(stage.consul().instances("chosen")).hasSize(2);
    }
}
