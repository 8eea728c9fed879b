package dev.allocsync.source;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.RouteRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Variables;
import dev.allocsync.resolve.Specs;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A status that lags behind its spec, or has lost its address, empties no service at once. */
class LastKnownTest {
    private static final String ACCEPTED = "{type: Accepted, status: 'True', observedGeneration: 1}";
    private static final String ROUTE = "routeRef: {name: web}";

    private final Caches caches = new Caches();

    /** The Gateway, the Ingress and the Service of that name. The Service is the Gateway's load balancer too. */
    private void putAt(String name, String address) {
        String balancer = "{loadBalancer: {ingress: [" + (address.isEmpty() ? "" : "{ip: " + address + "}") + "]}}";
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: Gateway
                metadata: {name: %1$s}
                spec: {listeners: [{name: plain, protocol: HTTP, port: 8000}]}
                status: {addresses: [%2$s]}
                ---
                apiVersion: networking.k8s.io/v1
                kind: Ingress
                metadata: {name: %1$s}
                status: %3$s
                ---
                apiVersion: v1
                kind: Service
                metadata: {name: %1$s}
                spec: {type: LoadBalancer, ports: [{port: 80, targetPort: 8000}]}
                status: %3$s
                """.formatted(name, address.isEmpty() ? "" : "{value: " + address + "}", balancer));
    }

    private void route(int generation, String parent, String judged, String condition) {
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: HTTPRoute
                metadata: {name: web, generation: %d}
                spec: {parentRefs: [%s]}
                status: {parents: [{parentRef: %s, conditions: [%s]}]}
                """.formatted(generation, parent, judged, condition));
    }

    /** The instances, and then the reasons of the problems. One service has an HTTP check, and one a TCP check. */
    private String stateOf(String source) {
        Desired desired = caches.resolve(
                source + "\nservices: [{name: http, checks: [{type: http}]}, {name: tcp, checks: [{type: tcp}]}]");
        return Stream.concat(
                        desired.instances()
                                .map(Instance::definition)
                                .map(one -> one.name() + "@" + one.address() + ":" + one.port()),
                        desired.allProblems().map(problem -> problem.reason().word()))
                .collect(joining(" "));
    }

    @ParameterizedTest
    @ValueSource(strings = {ROUTE, "ingressRef: {name: edge}", "serviceRef: {name: edge, expose: loadBalancer}"})
    void aLostAddressStaysForWhatCanTellAStrangerUntilItIsReplacedOrTheTimeIsUp(String source) {
        putAt("edge", "127.0.0.1");
        route(1, "{name: edge}", "{name: edge}", ACCEPTED);

        putAt("edge", "");
        assertThat(stateOf(source)).isEqualTo("http@127.0.0.1:80 Held");
        assertThat(caches.resolve(source + "\nservices: [{name: unchecked}]").allProblems())
                .map(Problem::reason)
                .containsExactly(Reason.ALLOCATION_UNRESOLVED);

        putAt("edge", "127.0.0.2");
        caches.passFiveMinutes();
        assertThat(stateOf(source)).isEqualTo("http@127.0.0.2:80 tcp@127.0.0.2:80");

        putAt("edge", "");
        assertThat(stateOf(source)).isEqualTo("http@127.0.0.2:80 Held");
        caches.passFiveMinutes();
        assertThat(stateOf(source)).isEqualTo("AllocationUnresolved");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            a section is added   | {name: edge, sectionName: plain} | {name: edge}  | 'True'                         | true
            it moves             | {name: other}                    | {name: edge}  | 'True'                         | true
            it is being judged   | {name: edge}                     | {name: edge}  | Unknown, observedGeneration: 2 | true
            the refusal is stale | {name: other}                    | {name: other} | 'False', observedGeneration: 1 | true
            it is refused        | {name: other}                    | {name: other} | 'False', observedGeneration: 2 | false
            it has no parent     | ``                               | {name: edge}  | 'True'                         | false
            """)
    void aRouteStaysWhereItWasUntilItsNewGenerationHasAVerdict(
            String story, String parent, String judged, String status, boolean stays) {
        putAt("edge", "127.0.0.1");
        putAt("other", "127.0.0.2");
        route(1, "{name: edge}", "{name: edge}", ACCEPTED);

        route(2, parent, judged, "{type: Accepted, status: " + status + "}");

        assertThat(stateOf(ROUTE))
                .isEqualTo(stays ? "http@127.0.0.1:80 tcp@127.0.0.1:80 Held" : "AllocationUnresolved");
        caches.passFiveMinutes();
        assertThat(stateOf(ROUTE)).isEqualTo("AllocationUnresolved");
    }

    @Test
    void aNewProcessTakesWhereARouteWasFromItsStatusAndIsWokenWhenTheTimeIsUp() {
        putAt("edge", "127.0.0.1");
        route(2, "{name: other}", "{name: edge}", ACCEPTED);
        WorkloadSpec spec =
                WorkloadSpec.builder().routeRef(new RouteRef("web", null, null)).build();
        AllocationSource source = caches.sources.open(Specs.KEY, spec, Variables.NONE);
        assertThat(source.read(true).allocations()).map(Allocation::name).containsExactly("127.0.0.1");
        caches.woken.clear();

        caches.passFiveMinutes();

        assertThat(caches.woken).containsExactly(Specs.KEY);
        assertThat(source.read(false).allocations()).isEmpty();
    }
}
