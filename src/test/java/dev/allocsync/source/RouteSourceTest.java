package dev.allocsync.source;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Desired;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RouteSourceTest {
    private static final String EDGE = "{name: edge, namespace: infra}";
    private static final String ACCEPTED = "{type: Accepted, status: 'True'}";

    private final Caches caches = new Caches();

    RouteSourceTest() {
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: Gateway
                metadata: {name: edge, namespace: infra}
                spec:
                  listeners:
                    - {name: raw, protocol: TCP, port: 9, allowedRoutes: {namespaces: {from: All}}}
                    - {name: own, protocol: HTTPS, port: 1443}
                    - {name: plain, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
                    - {name: rpc, protocol: HTTPS, port: 2443, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: GRPCRoute}]}}
                    - {name: shop, protocol: HTTPS, port: 443, hostname: www.shop.example, allowedRoutes: {namespaces: {from: Selector}}}
                status: {addresses: [{value: 192.0.2.1}, {type: NamedAddress, value: pool/a}]}
                ---
                apiVersion: gateway.networking.k8s.io/v1
                kind: Gateway
                metadata: {name: new}
                spec: {listeners: [{name: plain, protocol: HTTP, port: 80}]}
                ---
                apiVersion: discovery.k8s.io/v1
                kind: EndpointSlice
                metadata: {name: a, namespace: far, labels: {kubernetes.io/service-name: web}}
                addressType: IPv4
                endpoints: [{addresses: [192.0.2.9]}]
                """);
    }

    private Desired resolve(
            String kind, String expose, String hosts, String parents, String judged, String conditions) {
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: %s
                metadata: {name: web}
                spec: {hostnames: [%s], parentRefs: [%s], rules: [{backendRefs: [{name: web, namespace: far}]}]}
                status: {parents: [{parentRef: %s, conditions: [%s]}]}
                """.formatted(kind, hosts, parents, judged, conditions));
        return caches.resolve(
                "{routeRef: {name: web, kind: %s, expose: %s}, services: [{name: web}]}".formatted(kind, expose));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            HTTPRoute | loadBalancer | ``                          | ``                   | 192.0.2.1:443
            HTTPRoute | loadBalancer | a.example                   | ``                   | 192.0.2.1:80
            HTTPRoute | loadBalancer | ``                          | `, sectionName: plain` | 192.0.2.1:80
            HTTPRoute | loadBalancer | ``                          | `, port: 80`         | 192.0.2.1:80
            GRPCRoute | loadBalancer | ``                          | ``                   | 192.0.2.1:2443
            HTTPRoute | host         | a.example, www.shop.example | ``                   | a.example:80 www.shop.example:443
            HTTPRoute | host         | '*.example'                 | ``                   | www.shop.example:443
            """)
    void aRouteIsAtTheListenersThatTakeIt(String kind, String expose, String hosts, String section, String endpoints) {
        String parent = "{name: edge, namespace: infra" + section + "}";

        assertThat(resolve(kind, expose, hosts, parent, parent, ACCEPTED)
                        .instances()
                        .map(instance -> instance.definition().address() + ":"
                                + instance.definition().port())
                        .collect(joining(" ")))
                .isEqualTo(endpoints);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {name: new}                | {name: new}  | {type: Accepted, status: 'False', reason: NotAllowed} | it says "NotAllowed"
            {name: new}                | {name: old}  | {type: Accepted, status: 'True'}                      | has not accepted HTTPRoute "web"
            {name: new}                | {name: new}  | {type: Accepted, status: 'True'}                      | has no address in its status yet
            {name: gone}               | {name: gone} | {type: Accepted, status: 'True'}                      | Gateway "shop/gone" does not exist
            {name: new, kind: Service} | {name: new}  | {type: Accepted, status: 'True'}                      | has no Gateway among its parentRefs
            """)
    void aRouteWithoutAnAddressSaysWhy(String parent, String judged, String condition, String words) {
        Desired desired = resolve("HTTPRoute", "loadBalancer", "", parent, judged, condition);

        assertThat(desired.allocations()).isEmpty();
        assertThat(desired.problems()).singleElement().asString().contains(words);
    }

    @Test
    void aServiceOfAnotherNamespaceCountsOnceTheGatewayHasResolvedIt() {
        assertThat(Caches.instancesOf(resolve("HTTPRoute", "loadBalancer", "", EDGE, EDGE, ACCEPTED)))
                .containsExactly("192.0.2.1 192.0.2.1:443 Not ready");

        Desired desired = resolve(
                "HTTPRoute",
                "loadBalancer",
                "",
                EDGE + ", {name: new}",
                EDGE,
                ACCEPTED + ", {type: ResolvedRefs, status: 'True'}");

        assertThat(Caches.instancesOf(desired)).containsExactly("192.0.2.1 192.0.2.1:443 Ready");
        assertThat(desired.notices()).singleElement().asString().contains("Gateway \"shop/new\" has not accepted");
    }
}
