package dev.allocsync.e2e;

import static dev.allocsync.e2e.ServiceRefIT.awaitInstances;
import static dev.allocsync.e2e.rig.Slices.endpoint;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rbac;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.Service;
import java.util.List;
import java.util.Map;

/** What needs an install of its own: Ingresses, the options of the sync, and the right to read nodes. */
class SourcesIT {
    private static final String SYNCED = "consul.hashicorp.com/service-sync: 'true'";

    static void setStatus(Namespace namespace, String object, String json) {
        namespace
                .kubectl("patch", object, "--subresource=status", "--type=merge", "-p", "{\"status\": " + json + "}")
                .orThrow();
    }

    private static HasMetadata service(Stage stage, String name, String annotations, String spec) {
        return stage.namespace()
                .applyManifests("apiVersion: v1\nkind: Service\nmetadata: {name: %s, annotations: {%s}}\nspec: %s"
                        .formatted(name, annotations, spec))
                .get(0);
    }

    @InAnyMode
    void everyKindOfAddressIsFollowed(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode)
                .features("annotations", "ingress")
                .set("ALLOCSYNC_SYNC_INGRESS", "true")
                .set("ALLOCSYNC_SYNC_TAG", "east")
                .set("ALLOCSYNC_SYNC_NODE_ADDRESS", "internal")
                .start();
        String node = "both-" + mode;
        stage.cluster()
                .client()
                .resource(ServiceRefIT.node(
                        node,
                        new NodeAddress("198.51.100.6", "ExternalIP"),
                        new NodeAddress("2001:db8::6", "InternalIP"),
                        new NodeAddress("192.0.2.6", "InternalIP")))
                .create();

        anIngressIsRegisteredOnceItHasAnAddress(stage);
        anAnnotatedServiceIsAtItsIngressWhileItHasOne(stage);
        anExternalNameGetsTheChecksOfItsAnnotation(stage, rig.http());
        aPodHasBothFamiliesAndTheLabelsOfItsNode(stage, node);
        noPortIsLostAndNoNodePortIsInTheWrongFamily(stage, node);
        assertThat(stage.apply("routed", "routeRef: {name: any}").awaitNotReady("FeatureDisabled"))
                .contains("add gateway");
    }

    private static void anIngressIsRegisteredOnceItHasAnAddress(Stage stage) {
        stage.namespace().applyManifests(Examples.read("ingress.yaml"));
        Workload storefront = stage.namespace().workload("storefront");
        eventually(() ->
                assertThat(storefront.awaitNotReady("AllocationUnresolved")).contains("no address in its status yet"));

        setStatus(
                stage.namespace(),
                "ingress/storefront",
                "{\"loadBalancer\": {\"ingress\": [{\"ip\": \"192.0.2.80\"}]}}");
        awaitInstances(stage, "storefront", "192.0.2.80:443 critical");
        new Slices(stage.namespace()).apply("a", "storefront", "[{port: 8080}]", endpoint(1, "one", true));
        awaitInstances(stage, "storefront", "192.0.2.80:443 passing");

        storefront.apply("{ingressRef: {name: storefront, expose: host}, services: [{name: storefront, port: http}]}");
        awaitInstances(stage, "storefront", "shop.example.com:80 passing");
        storefront.delete().awaitGone();
    }

    private static void anAnnotatedServiceIsAtItsIngressWhileItHasOne(Stage stage) {
        service(stage, "storefront", SYNCED, "{ports: [{port: 80}]}");
        awaitInstances(stage, "storefront", "shop.example.com:443 passing");
        assertThat(stage.instance("storefront").tags()).containsExactly("east");

        stage.namespace().kubectl("delete", "ingress", "storefront").orThrow();
        awaitInstances(stage, "storefront", "192.0.2.1:8080 passing");
    }

    private static void anExternalNameGetsTheChecksOfItsAnnotation(Stage stage, HttpTarget app) {
        String spec = "{type: ExternalName, externalName: localhost., ports: [{port: %d}]}".formatted(app.port());
        HasMetadata legacy =
                service(stage, "legacy", SYNCED + ", allocsync.dev/checks: '[{type: script, command: id}]'", spec);
        eventually(
                () -> assertThat(stage.namespace().events(legacy.getMetadata().getUid()))
                        .map(Event::getMessage)
                        .singleElement()
                        .asString()
                        .contains("allows no script")
                        .endsWith("the Service is not registered"));
        assertThat(stage.operator().metric("allocsync_refused_services")).isEqualTo(1);

        service(stage, "legacy", SYNCED + ", allocsync.dev/checks: '[{type: http, path: /up, interval: 1s}]'", spec);
        awaitInstances(stage, "legacy", "localhost:" + app.port() + " passing");
        assertThat(app.requests().get(0).uri()).hasPath("/up");
        assertThat(stage.operator().metric("allocsync_refused_services")).isZero();

        service(stage, "legacy", SYNCED + ", allocsync.dev/checks: '[{type: tcp, failuresBeforeCritical: -1}]'", spec);
        eventually(
                () -> assertThat(stage.namespace().events(legacy.getMetadata().getUid()))
                        .map(Event::getMessage)
                        .anyMatch(message -> message.startsWith("allocsync.dev/checks[0].failuresBeforeCritical")
                                && message.endsWith("the last valid annotations stay in force")));
    }

    private static void aPodHasBothFamiliesAndTheLabelsOfItsNode(Stage stage, String node) {
        Pods pods = stage.pods();
        String ip = Pods.newIp();
        pods.run(
                Pods.pod("pod-1", Map.of("app", "pay", "version", "v2"), Map.of())
                        .editSpec()
                        .withNodeName(node)
                        .endSpec(),
                ip);
        pods.editStatus("pod-1", pod -> pod.getStatus().setPodIPs(List.of(new PodIP(ip), new PodIP("::1"))));
        stage.pods().run(Pods.pod("pod-2", Map.of("app", "pay"), Map.of()), Pods.newIp());
        stage.apply("pay", "{podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: 80}]}");
        eventually(() -> assertThat(stage.instances("pay")).hasSize(2));
        Workload pay = stage.apply("pay", """
                podSelector: {matchLabels: {app: pay}}
                services:
                  - {name: pay, port: 80, ipFamilies: [IPv6, IPv4], tags: [$(allocation.zone), $(node.label.rack), $(annotation.team), $(cluster.id)]}
                """);
        assertThat(pay.awaitNotReady("PermissionDenied")).contains("list and watch nodes");
        pods.remove("pod-2");
        awaitInstances(stage, "pay", ip + ":80 passing");

        Rbac.grantNodes(stage);
        awaitInstances(stage, "pay", ip + ":80 passing", "[::1]:80 passing");
        TrafficIT.awaitNotice(pay, "no allocation has \"$(node.label.rack)\"");
        stage.cluster()
                .kubectl("label", "node", node, "rack=r7", "topology.kubernetes.io/zone=zone-b")
                .orThrow();
        pods.annotate("pod-1", "team", "red");
        eventually(() -> assertThat(stage.instances("pay"))
                .map(Instance::tags)
                .containsOnly(List.of("zone-b", "r7", "red", stage.clusterId())));

        stage.apply(
                "behind",
                "{serviceRef: {name: storefront}, services: [{name: behind, tags: [$(allocation.zone), $(pod.label.version)]}]}");
        assertThat(stage.await("behind", "passing").tags()).containsExactly("zone-a", "v2");
        pods.label("pod-1", "version", "v3");
        eventually(() -> assertThat(stage.instance("behind").tags()).containsExactly("zone-a", "v3"));
    }

    private static void noPortIsLostAndNoNodePortIsInTheWrongFamily(Stage stage, String node) {
        Slices slices = new Slices(stage.namespace());
        Service four =
                (Service) service(stage, "four", SYNCED, "{type: NodePort, ipFamilies: [IPv4], ports: [{port: 80}]}");
        slices.apply("four", "four", "[{port: 80}]", endpoint(1, node, true));
        awaitInstances(
                stage, "four", "192.0.2.6:" + four.getSpec().getPorts().get(0).getNodePort() + " passing");

        service(stage, "pair", SYNCED, "{ports: [{port: 5432}]}");
        slices.apply("pair-a", "pair", "[{port: 5432}]", "{addresses: [192.0.2.9]}");
        String id = stage.await("pair", "passing").id();
        slices.apply("pair-b", "pair", "[{port: 5433}]", "{addresses: [192.0.2.9]}");
        awaitInstances(stage, "pair", "192.0.2.9:5432 passing", "192.0.2.9:5433 passing");
        assertThat(stage.instances("pair"))
                .map(one -> one.id().equals(id) ? one.endpoint() : one.allocation() + " is new")
                .containsExactlyInAnyOrder("192.0.2.9:5432", "192.0.2.9:5433 is new");
        slices.delete("pair-b");
        awaitInstances(stage, "pair", "192.0.2.9:5432 passing");
    }
}
