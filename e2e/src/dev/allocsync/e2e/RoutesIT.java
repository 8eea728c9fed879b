package dev.allocsync.e2e;

import static dev.allocsync.e2e.ServiceRefIT.awaitInstances;
import static dev.allocsync.e2e.SourcesIT.setStatus;
import static dev.allocsync.e2e.rig.Slices.endpoint;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Rbac;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.rbac.PolicyRuleBuilder;
import java.util.List;

class RoutesIT {
    private static final String CRDS = System.getProperty("e2e.gatewayCrds", "e2e/inputs/gateway-crds.yaml");

    private static final String EDGE = "{\"name\": \"edge\", \"namespace\": \"infra\"}";

    /** As the Gateway's controller would. */
    private static void judge(Stage stage, String route, String parent, String accepted, String reason) {
        setStatus(stage.namespace(), route, """
                {"parents": [{"parentRef": %s, "controllerName": "example.com/edge", "conditions": [
                  {"type": "Accepted", "status": "%s", "reason": "%s", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}]}""".formatted(parent, accepted, reason));
    }

    private static void awaitProblem(Workload workload, String reason, String words) {
        eventually(() -> assertThat(workload.awaitNotReady(reason)).contains(words));
    }

    /** The Service is as Traefik's chart makes it. */
    private static void theLoadBalancersPortReplacesTheListeners(Stage stage, Namespace infra, Workload orders) {
        String id = stage.instance("orders").id();
        infra.applyManifests("""
                apiVersion: v1
                kind: Service
                metadata: {name: traefik}
                spec:
                  type: LoadBalancer
                  ports: [{name: web, port: 80, targetPort: web}, {name: websecure, port: 443, targetPort: websecure}]
                """);
        setStatus(infra, "service/traefik", "{\"loadBalancer\": {\"ingress\": [{\"ip\": \"192.0.2.80\"}]}}");
        new Slices(infra)
                .apply(
                        "a",
                        "traefik",
                        "[{name: web, port: 8080}, {name: websecure, port: 8443}]",
                        endpoint(2, "one", true));
        eventually(
                () -> assertThat(orders.await("Ready", "True").message()).contains("list and watch services in infra"));

        Rbac.grantClusterWide(
                stage,
                List.of(new PolicyRuleBuilder()
                        .withApiGroups("gateway.networking.k8s.io", "", "discovery.k8s.io")
                        .withResources("gateways", "services", "endpointslices")
                        .withVerbs("list", "watch")
                        .build()));

        awaitInstances(stage, "orders", "192.0.2.80:443 passing");
        assertThat(stage.instance("orders").id()).isEqualTo(id);
    }

    private static void theInstanceStaysWhileTheStatusLagsAndFollowsAListenerSet(Stage stage, Workload orders) {
        stage.namespace().applyManifests("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: ListenerSet
                metadata: {name: team}
                spec: {parentRef: {name: edge, namespace: infra}, listeners: [{name: https, protocol: HTTPS, port: 9443}]}
                """);
        String set = "{\"group\": \"gateway.networking.k8s.io\", \"kind\": \"ListenerSet\", \"name\": \"team\"}";

        Invariant.throughout(() -> assertThat(stage.passing("orders")).hasSize(1), () -> {
            setParent(stage, "{\"name\": \"edge\", \"namespace\": \"infra\", \"sectionName\": \"secure\"}");
            awaitProblem(orders, "Held", "no verdict");

            setParent(stage, set);
            judge(stage, "httproute/orders", set, "True", "Accepted");
            awaitInstances(stage, "orders", "192.0.2.80:9443 passing");
            orders.awaitReady();
        });
        setParent(stage, EDGE);
    }

    private static void setParent(Stage stage, String parent) {
        stage.namespace()
                .kubectl(
                        "patch",
                        "httproute/orders",
                        "--type=merge",
                        "-p",
                        "{\"spec\": {\"parentRefs\": [" + parent + "]}}")
                .orThrow();
    }

    @EndToEnd
    void aRouteIsRegisteredOnceTheCrdsHaveComeAndItsGatewayHasAcceptedIt(Rig rig) {
        Cluster cluster = rig.cluster();
        Stage stage = rig.stage(Mode.CATALOG)
                .cluster(cluster)
                .features("gateway")
                .set("ALLOCSYNC_CHECK_TARGETS", "127.9.0.0/16")
                .start();
        Workload rpc = stage.apply(
                "rpc", "{routeRef: {name: rpc, kind: GRPCRoute, expose: host}, services: [{name: rpc, port: plain}]}");
        awaitProblem(rpc, "AllocationUnresolved", "does not serve grpcroutes");

        cluster.kubectl("apply", "--server-side", "-f", CRDS).orThrow();
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all").orThrow();
        awaitProblem(rpc, "AllocationUnresolved", "GRPCRoute \"rpc\" does not exist");
        Namespace infra = cluster.namespace("infra");
        infra.applyManifests("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: Gateway
                metadata: {name: edge}
                spec:
                  gatewayClassName: any
                  listeners:
                    - {name: plain, protocol: HTTP, port: 8080, allowedRoutes: {namespaces: {from: All}}}
                    - {name: secure, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: tls}]}, allowedRoutes: {namespaces: {from: All}}}
                """);
        stage.namespace().applyManifests(Examples.read("route.yaml"));
        Workload orders = stage.namespace().workload("orders");
        awaitProblem(orders, "AllocationUnresolved", "has not accepted");

        judge(stage, "httproute/orders", EDGE, "True", "Accepted");
        awaitProblem(orders, "PermissionDenied", "list and watch gateways in infra");
        Rbac.grantClusterWide(
                stage,
                List.of(new PolicyRuleBuilder()
                        .withApiGroups("gateway.networking.k8s.io")
                        .withResources("gateways")
                        .withVerbs("list", "watch")
                        .build()));
        awaitProblem(orders, "AllocationUnresolved", "no address in its status yet");
        setStatus(infra, "gateway/edge", "{\"addresses\": [{\"value\": \"192.0.2.80\"}]}");
        awaitInstances(stage, "orders", "192.0.2.80:8443 critical");
        new Slices(stage.namespace()).apply("a", "orders", "[{port: 8080}]", endpoint(1, "one", true));
        awaitInstances(stage, "orders", "192.0.2.80:8443 passing");
        theLoadBalancersPortReplacesTheListeners(stage, infra, orders);
        theInstanceStaysWhileTheStatusLagsAndFollowsAListenerSet(stage, orders);

        judge(stage, "httproute/orders", EDGE, "False", "NotAllowedByListeners");
        awaitInstances(stage, "orders");
        awaitProblem(orders, "AllocationUnresolved", "NotAllowedByListeners");

        stage.namespace().applyManifests("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: GRPCRoute
                metadata: {name: rpc}
                spec: {parentRefs: [{name: edge, namespace: infra}], hostnames: [localhost], rules: [{backendRefs: [{name: orders, port: 80}]}]}
                """);
        judge(stage, "grpcroute/rpc", EDGE, "True", "Accepted");
        awaitInstances(stage, "rpc", "localhost:80 passing");
        rpc.mergePatch("{\"spec\": {\"services\": [{\"name\": \"rpc\", \"checks\": [{\"type\": \"tcp\"}]}]}}");
        assertThat(rpc.await("Ready", "False").message()).contains("localhost", "ALLOCSYNC_CHECK_TARGETS");
    }
}
