package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Slices.endpoint;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rbac;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.function.Supplier;

class ServiceRefIT {
    private static final String HTTP = "[{name: http, port: 8080}]";

    static void awaitInstances(Stage stage, String service, String... endpointsAndHealth) {
        eventually(() -> assertThat(stage.instances(service))
                .extracting(one -> one.endpoint() + " " + one.health())
                .containsExactlyInAnyOrder(endpointsAndHealth));
    }

    private static String spec(String expose) {
        return "{serviceRef: {name: front, expose: %s}, services: [{name: $(workload.name)}]}".formatted(expose);
    }

    @InBothModes
    void endpointsAreRegisteredAtTheirTargetPortOverAnyNumberOfSlices(Stage stage) {
        Slices slices = new Slices(stage.namespace());
        stage.namespace().applyManifests(Examples.read("service-ref.yaml"));
        slices.apply("a", "search", HTTP, endpoint(1, "n", true), endpoint(2, "n", true));
        slices.apply("b", "search", HTTP, endpoint(3, "n", false));
        slices.apply(
                "c",
                "search",
                "[{name: http, port: 8081}]",
                "{addresses: [192.0.2.4]}",
                "{addresses: [192.0.2.5], conditions: {terminating: true}}");
        slices.apply("other", "other", HTTP, endpoint(6, "n", true));
        awaitInstances(
                stage,
                "search",
                "192.0.2.1:8080 passing",
                "192.0.2.2:8080 passing",
                "192.0.2.3:8080 critical",
                "192.0.2.4:8081 passing");
        assertThat(stage.instances())
                .extracting(Instance::allocation)
                .containsExactlyInAnyOrder("pod-1", "pod-2", "pod-3", "192.0.2.4");
        // A failing check gets its first output in a write of its own.
        stage.awaitResyncs(1);
        List<String> ids = stage.instances().stream()
                .filter(one -> one.allocation().startsWith("pod-"))
                .map(Instance::id)
                .toList();
        Supplier<List<Integer>> writes =
                () -> ids.stream().map(id -> stage.proxy().writes(id).size()).toList();
        List<Integer> before = writes.get();

        slices.apply("b", "search", HTTP, endpoint(3, "n", false), endpoint(2, "n", true));
        slices.apply("a", "search", HTTP, endpoint(1, "n", true));
        slices.delete("c");
        awaitInstances(stage, "search", "192.0.2.1:8080 passing", "192.0.2.2:8080 passing", "192.0.2.3:8080 critical");
        assertThat(writes.get()).isEqualTo(before);

        Workload search = stage.namespace().workload("search");
        stage.namespace()
                .kubectl("label", "endpointslice", "b", "allocsync.dev/upstream=x")
                .orThrow();
        awaitInstances(stage, "search", "192.0.2.1:8080 passing");
        stage.cluster()
                .client()
                .services()
                .inNamespace(stage.namespace().name())
                .withName("search")
                .delete();
        assertThat(search.awaitNotReady("ServiceNotFound")).contains("\"search\"");
        search.await("Reconciling", "True");
        awaitInstances(stage, "search");

        stage.namespace()
                .applyManifests(
                        "apiVersion: v1\nkind: Service\nmetadata: {name: search, labels: {allocsync.dev/upstream: x}}\nspec: {ports: [{name: http, port: 80}]}");
        assertThat(search.awaitNotReady("Conflict")).contains("imported from Consul");
        assertThat(stage.instances()).isEmpty();
    }

    @InAnyMode
    void nodesLoadBalancersAndTheClusterIpPassWhileAnEndpointIsReady(Mode mode, Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, mode);
        KubernetesClient client = stage.cluster().client();
        Slices slices = new Slices(stage.namespace());
        String outer = mode + "-outer";
        String inner = mode + "-inner";
        stage.namespace()
                .applyManifests(
                        "apiVersion: v1\nkind: Service\nmetadata: {name: front}\nspec: {type: LoadBalancer, externalIPs: [192.0.2.100], ports: [{port: 80}]}");
        Service front = client.services()
                .inNamespace(stage.namespace().name())
                .withName("front")
                .editStatus(service -> service.edit()
                        .editStatus()
                        .editLoadBalancer()
                        .addNewIngress()
                        .withIp("192.0.2.101")
                        .endIngress()
                        .addNewIngress()
                        .withHostname("lb.example.invalid")
                        .endIngress()
                        .endLoadBalancer()
                        .endStatus()
                        .build());
        slices.apply(
                "a",
                "front",
                "[{port: 8080}]",
                endpoint(1, outer, true),
                endpoint(2, outer, false),
                endpoint(3, inner, false));
        stage.apply("balanced", spec("loadBalancer"));
        stage.apply("virtual", spec("clusterIP"));
        Workload nodes = stage.apply("nodes", spec("endpoints"));
        awaitInstances(
                stage, "balanced", "192.0.2.100:80 passing", "192.0.2.101:80 passing", "lb.example.invalid:80 passing");
        awaitInstances(stage, "virtual", front.getSpec().getClusterIP() + ":80 passing");
        awaitInstances(stage, "nodes", "192.0.2.1:8080 passing", "192.0.2.2:8080 critical", "192.0.2.3:8080 critical");

        // An install with listed namespaces may not read Nodes.
        assertThat(nodes.apply(spec("nodePort")).awaitNotReady("PermissionDenied"))
                .contains("list and watch nodes");
        assertThat(stage.instances("nodes")).hasSize(3);

        client.resource(node(
                        outer,
                        new NodeAddress("192.0.2.210", "InternalIP"),
                        new NodeAddress("192.0.2.200", "ExternalIP")))
                .create();
        client.resource(node(inner, new NodeAddress(inner, "Hostname"), new NodeAddress("192.0.2.211", "InternalIP")))
                .create();
        Rbac.grantNodes(stage);
        int port = front.getSpec().getPorts().get(0).getNodePort();
        awaitInstances(stage, "nodes", "192.0.2.200:" + port + " passing", "192.0.2.211:" + port + " critical");

        slices.apply("a", "front", "[{port: 8080}]", endpoint(2, outer, false));
        awaitInstances(stage, "nodes", "192.0.2.200:" + port + " critical");
        awaitInstances(
                stage,
                "balanced",
                "192.0.2.100:80 critical",
                "192.0.2.101:80 critical",
                "lb.example.invalid:80 critical");
        awaitInstances(stage, "virtual", front.getSpec().getClusterIP() + ":80 critical");
        client.nodes()
                .withName(outer)
                .editStatus(node -> node.edit()
                        .editStatus()
                        .withAddresses(new NodeAddress("192.0.2.201", "ExternalIP"))
                        .endStatus()
                        .build());
        awaitInstances(stage, "nodes", "192.0.2.201:" + port + " critical");
    }

    static HasMetadata node(String name, NodeAddress... addresses) {
        return new NodeBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .withNewStatus()
                .withAddresses(addresses)
                .endStatus()
                .build();
    }
}
