package dev.allocsync.source;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Strings;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Variables;
import dev.allocsync.resolve.Specs;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What Pods and Nodes add to what a Service's slices say. */
class EndpointsTest {
    private static final String ENDPOINTS = "{serviceRef: {name: web}, services: [{name: web}]}";
    private static final String NODE_PORTS = "{serviceRef: {name: web, expose: nodePort}, services: [{name: web}]}";

    private final Caches caches = new Caches();

    /** The Pod {@code pN} on the node {@code nN}, and its endpoint. Another controller's gate is shut. */
    private void run(int n, String gates, boolean containersReady, String ready, boolean endpointReady) {
        caches.service("{selector: {app: web}, ports: [{name: http, port: 80, nodePort: 30080}]}");
        caches.apply("""
                apiVersion: v1
                kind: Pod
                metadata: {name: p%1$d, uid: u%1$d, labels: {app: web}}
                spec: {nodeName: n%1$d, containers: [{name: app}], readinessGates: [%2$s]}
                status:
                  podIP: 127.0.0.%1$d
                  conditions: [{type: ContainersReady, status: "%3$s"}, {type: Ready, %4$s}]
                """.formatted(
                        n,
                        gates.isEmpty() ? "" : "{conditionType: " + gates + "}",
                        containersReady ? "True" : "False",
                        switch (ready) {
                            case "gated" -> "status: 'False', reason: ReadinessGatesNotReady";
                            case "yes" -> "status: 'True'";
                            default -> "status: 'False'";
                        }));
        caches.slice("s" + n, "web", """
                addressType: IPv4
                ports: [{name: http, port: 8080}]
                endpoints: [{addresses: [127.0.0.%1$d], targetRef: {kind: Pod, name: p%1$d}, nodeName: n%1$d, conditions: {ready: %2$b, serving: %2$b}}]
                """.formatted(n, endpointReady));
    }

    private void node(int n, String ready, String metadata, String taint) {
        caches.apply("""
                apiVersion: v1
                kind: Node
                metadata: {name: n%1$d, %3$s}
                spec: {taints: [{key: %4$s, effect: NoSchedule}]}
                status: {addresses: [{type: InternalIP, address: 127.0.0.10%1$d}], conditions: [{type: Ready, status: "%2$s"}]}
                """.formatted(n, ready, metadata, taint));
    }

    /** Each instance as its allocation and the outputs of its checks, or "tried" for a connection. */
    private List<String> instancesOf(String spec) {
        return caches.resolve(spec).allocations().stream()
                .map(resolved -> resolved.allocation().name()
                        + resolved.instances().get(0).checks().stream()
                                .map(check ->
                                        check.probe() instanceof Probe.Fixed fixed ? " " + fixed.output() : " tried")
                                .collect(joining()))
                .toList();
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            all is well                | ''                       | true  | yes   | true  | True    | Ready     | Ready     | Ready
            it waits at our gate       | allocsync.dev/registered | true  | gated | false | True    | Ready     | Ready     | Not ready
            it starts behind our gate  | allocsync.dev/registered | false | no    | false | True    | Not ready | Not ready | Not ready
            it waits at another's gate | example.com/lb           | true  | gated | false | True    | Ready     | Not ready | Not ready
            and then its node is lost  | example.com/lb           | true  | gated | false | Unknown | tried     | Not ready | Not ready
            its node has just gone     | ''                       | true  | yes   | true  | Unknown | tried     | tried     | tried
            its Ready is cleared       | ''                       | true  | no    | false | True    | tried     | tried     | tried
            it was unready before that | ''                       | false | no    | false | Unknown | Not ready | Not ready | Not ready
            it is back before its slice| ''                       | true  | yes   | false | True    | Ready     | Ready     | tried
            """)
    void secondHandNewsHasAnInstanceTried(
            String story,
            String gates,
            boolean containersReady,
            String ready,
            boolean endpointReady,
            String nodeReady,
            String asPod,
            String asEndpoint,
            String asNodePort) {
        run(1, gates, containersReady, ready, endpointReady);
        node(1, nodeReady, "", "any");

        assertThat(instancesOf("{podSelector: {}, services: [{name: web, port: 8080}]}"))
                .containsExactly("p1 " + asPod);
        assertThat(instancesOf(ENDPOINTS)).containsExactly("p1 " + asEndpoint);
        assertThat(instancesOf(NODE_PORTS)).containsExactly("n1 " + asNodePort);
    }

    @Test
    void aLostNodeStaysLostWhenItIsDeletedBeforeItsPods() {
        run(1, "", true, "yes", true);
        node(1, "Unknown", "", "any");

        caches.sources.nodes.cache.change("/n1", null);

        assertThat(instancesOf(ENDPOINTS)).containsExactly("p1 tried");
    }

    @Test
    void aGatedEndpointIsReadAgainWhenOnlyItsPodChanges() {
        run(1, CachedPod.GATE, false, "no", false);
        AllocationSource source = caches.sources
                .services()
                .open(Specs.KEY, new ServiceRef("web", null, null), Variables.NONE, caches.sources.pods());
        source.read(true);

        run(1, CachedPod.GATE, true, "gated", false);

        assertThat(source.read(false).allocations())
                .map(Allocation::origin)
                .containsExactly(new Origin.Endpoint(true, "http", false, Set.of(), "u1"));
    }

    @Test
    void aNodesAnnotationDrainsItsPodsAndItsNodePort() {
        run(1, "", true, "yes", true);
        run(2, "", true, "yes", true);
        node(1, "True", "annotations: {allocsync.dev/maintenance: kernel}", "any");
        node(2, "True", "", "any");

        assertThat(instancesOf(ENDPOINTS))
                .containsExactly("p1 Ready kernel", "p2 Ready")
                .isEqualTo(instancesOf("{podSelector: {}, services: [{name: web}]}"));
        assertThat(instancesOf(NODE_PORTS)).containsExactly("n1 Ready kernel", "n2 Ready");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""} | any
            ''                                                                    | ToBeDeletedByClusterAutoscaler
            ''                                                                    | karpenter.sh/disrupted
            """)
    void aNodePortLeavesSuchANodeOnlyWhileAnotherServes(String metadata, String taint) {
        run(1, "", true, "yes", true);
        run(2, "", false, "no", false);
        node(1, "True", metadata, taint);
        node(2, "True", "", "any");
        assertThat(instancesOf(NODE_PORTS)).containsExactly("n1 Ready", "n2 Not ready");

        run(2, "", true, "yes", true);
        assertThat(instancesOf(NODE_PORTS)).containsExactly("n2 Ready");
        assertThat(instancesOf(ENDPOINTS)).hasSize(2);

        node(2, "True", "annotations: {allocsync.dev/maintenance: kernel}", "any");
        assertThat(instancesOf(NODE_PORTS)).containsExactly("n1 Ready", "n2 Ready kernel");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            no Pod has the first port   | {app: web} | http      | http | a 127.0.0.1:8080 Ready, b 127.0.0.2:8080 Ready
            only one Pod has it         | {app: web} | metrics   | http | a 127.0.0.1:8080 Ready
            the slices lag an edit      | {app: web} | old-name  | http |
            a person writes other names | {}         | anything  | anything | a 127.0.0.1:8080 Ready, b 127.0.0.2:8080 Ready
            """)
    void theDefaultPortIsTheFirstThatAnEndpointHas(
            String story, String selector, String ofA, String ofB, String instances) {
        caches.service(
                "{selector: %s, ports: [{name: metrics, port: 9090}, {name: http, port: 80}]}".formatted(selector));
        String slice =
                "addressType: IPv4\nports: [{name: %s, port: 8080}]\nendpoints: [{addresses: [%s], targetRef: {name: %s}}]";
        caches.slice("a", "web", slice.formatted(ofA, "127.0.0.1", "a"));
        caches.slice("b", "web", slice.formatted(ofB, "127.0.0.2", "b"));

        assertThat(String.join(", ", Caches.instancesOf(caches.resolve(ENDPOINTS))))
                .isEqualTo(Strings.nullToEmpty(instances));
    }
}
