package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Variables;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Service {@code web} has the ports {@code http} (80) and {@code admin} (81), and one endpoint, which is ready. */
class BackendsTest {
    private static final String ROUTE = "{routeRef: {name: front}, services: [{name: web}]}";

    private final Caches caches = new Caches();

    private void serve(String labelInSlice) {
        caches.service("{ports: [{name: http, port: 80}, {name: admin, port: 81}]}");
        caches.slice(
                "a",
                "web",
                "addressType: IPv4\nports: [{name: %s, port: 8080}]\nendpoints: [{addresses: [192.0.2.9]}]"
                        .formatted(labelInSlice));
    }

    private void routeTo(int port) {
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: Gateway
                metadata: {name: edge}
                spec: {listeners: [{name: plain, protocol: HTTP, port: 80}]}
                status: {addresses: [{value: 192.0.2.1}]}
                ---
                apiVersion: gateway.networking.k8s.io/v1
                kind: HTTPRoute
                metadata: {name: front}
                spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: %d}]}]}
                status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True"}]}]}
                """.formatted(port));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            the endpoint has the port | 80   | http     | Ready     |
            no Pod has the port       | 81   | http     | Not ready | no endpoint of Service "web" has its port 81
            it names the target port  | 8080 | http     | Not ready | Service "web" has no port 8080
            the slice lags a rename   | 80   | old-name | Ready     |
            """)
    void aRouteIsReadyOnlyByEndpointsOfItsPort(String story, int port, String label, String readiness, String notice) {
        serve(label);
        routeTo(port);

        Desired desired = caches.resolve(ROUTE);

        assertThat(Caches.instancesOf(desired)).containsExactly("192.0.2.1 192.0.2.1:80 " + readiness);
        assertThat(desired.notices()).hasSize(notice == null ? 0 : 1).allMatch(one -> one.contains(notice));
    }

    @ParameterizedTest
    @CsvSource({
        "number: 80, Ready",
        "name: http, Ready",
        "number: 81, Not ready",
        "name: admin, Not ready",
        "number: 8080, Ready",
        "name: use-annotation, Ready"
    })
    void soIsAnIngressUnlessOnlyItsControllerKnowsThePort(String port, String readiness) {
        serve("http");
        caches.apply("""
                apiVersion: networking.k8s.io/v1
                kind: Ingress
                metadata: {name: front}
                spec: {defaultBackend: {service: {name: web, port: {%s}}}}
                status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
                """.formatted(port));

        assertThat(Caches.instancesOf(caches.resolve("{ingressRef: {name: front}, services: [{name: web}]}")))
                .containsExactly("192.0.2.1 192.0.2.1:80 " + readiness);
    }

    @Test
    void anEditOfTheServicesPortsWakesTheRoute() {
        serve("http");
        routeTo(8080);
        WorkloadSpec spec = new KubernetesSerialization().unmarshal("---\n" + ROUTE, WorkloadSpec.class);
        try (AllocationSource source = caches.sources.open(Specs.KEY, spec, Variables.NONE)) {
            source.read(true);

            caches.service("{ports: [{name: http, port: 8080}]}");

            assertThat(caches.woken).containsExactly(Specs.KEY);
            assertThat(source.read(false).allocations())
                    .singleElement()
                    .matches(one -> one.origin().isReady(""));
        }
    }
}
