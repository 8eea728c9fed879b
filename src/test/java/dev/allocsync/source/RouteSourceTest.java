package dev.allocsync.source;

import static com.google.common.collect.MoreCollectors.onlyElement;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import java.util.stream.Stream;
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

    /** The listener is on 443. Of the Service's endpoints, the port {@code tls} is 443 and {@code admin} is 9000. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            it serves the listener's port | 192.0.2.1 | {port: 443, targetPort: 10443}, {port: 1, targetPort: 443}         | 443  | false
            it forwards another           | 192.0.2.1 | {port: 80}, {port: 4430, targetPort: 443}                          | 4430 | false
            it forwards by a name         | 192.0.2.1 | {name: admin, port: 1, targetPort: a}, {name: tls, port: 4430, targetPort: b} | 4430 | false
            UDP does not count            | 192.0.2.1 | {port: 443, protocol: UDP}, {port: 4430, targetPort: 443}          | 4430 | false
            nothing leads there           | 192.0.2.1 | {name: admin, port: 4430, targetPort: a}                           | 443  | true
            it has another address        | 192.0.2.2 | {port: 4430, targetPort: 443}                                      | 443  | false
            """)
    void aListenerIsRegisteredAtThePortOfItsLoadBalancerUnderTheSameId(
            String story, String address, String ports, int port, boolean isDoubted) {
        String parent = "{name: edge, namespace: infra, sectionName: shop}";
        String resolved = ACCEPTED + ", {type: ResolvedRefs, status: 'True'}";
        Instance before = resolve("HTTPRoute", "loadBalancer", "", parent, parent, resolved)
                .instances()
                .collect(onlyElement());
        caches.apply("""
                apiVersion: v1
                kind: Service
                metadata: {name: proxy, namespace: proxies}
                spec: {type: LoadBalancer, externalIPs: [192.0.2.1], ports: [%s]}
                status: {loadBalancer: {ingress: [{ip: %s}]}}
                ---
                apiVersion: discovery.k8s.io/v1
                kind: EndpointSlice
                metadata: {name: a, namespace: proxies, labels: {kubernetes.io/service-name: proxy}}
                addressType: IPv4
                ports: [{name: tls, port: 443}, {name: admin, port: 9000}]
                endpoints: [{addresses: [192.0.2.8]}]
                """.formatted(ports, address));

        Desired desired = resolve("HTTPRoute", "loadBalancer", "", parent, parent, resolved);

        Instance after = desired.instances().collect(onlyElement());
        assertThat(after.definition().port()).isEqualTo(port);
        assertThat(after.id()).isEqualTo(before.id());
        assertThat(desired.notices().toString().contains("leads to its listener \"shop\""))
                .isEqualTo(isDoubted);
    }

    @ParameterizedTest
    @CsvSource({"HTTPRoute, 0, Not ready", "GRPCRoute, 0, Not ready", "HTTPRoute, 1, Ready"})
    void aBackendWithNoWeightMakesNothingReady(String kind, int weight, String readiness) {
        caches.slice("blue", "blue", "addressType: IPv4\nendpoints: [{addresses: [192.0.2.21]}]");
        caches.slice(
                "green",
                "green",
                "addressType: IPv4\nendpoints: [{addresses: [192.0.2.20], conditions: {ready: false}}]");
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: %1$s
                metadata: {name: web}
                spec: {parentRefs: [%2$s], rules: [{backendRefs: [{name: blue, weight: %3$d}, {name: green, weight: 100}]}]}
                status: {parents: [{parentRef: %2$s, conditions: [%4$s]}]}
                """.formatted(kind, EDGE, weight, ACCEPTED));

        assertThat(Caches.instancesOf(
                        caches.resolve("{routeRef: {name: web, kind: " + kind + "}, services: [{name: web}]}")))
                .singleElement()
                .asString()
                .endsWith("443 " + readiness);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            loadBalancer | {}                                                | 192.0.2.1:8443
            host         | {}                                                | wiki.example:8443
            loadBalancer | {conditions: [{type: Accepted, status: 'False'}]} |
            loadBalancer | {listeners: [{name: own, conditions: [{type: Accepted, status: 'False'}]}]} | 192.0.2.1:8080
            loadBalancer | {listeners: [{name: own, conditions: [{type: Conflicted, status: 'True'}]}]} | 192.0.2.1:8080
            loadBalancer | {listeners: [{name: own, conditions: [{type: Programmed, status: 'False', reason: Invalid}]}]} | 192.0.2.1:8080
            loadBalancer | {listeners: [{name: own, conditions: [{type: Programmed, status: 'False', reason: Pending}]}]} | 192.0.2.1:8443
            """)
    void aListenerSetLendsItsListenersToItsGateway(String expose, String status, String endpoint) {
        caches.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: ListenerSet
                metadata: {name: team}
                spec:
                  parentRef: {name: edge, namespace: infra}
                  listeners: [{name: own, port: 8443, protocol: HTTPS, hostname: wiki.example}, {name: plain, port: 8080, protocol: HTTP}]
                status: %s
                """.formatted(status));
        String parent = "{group: gateway.networking.k8s.io, kind: ListenerSet, name: team}";

        assertThat(resolve("HTTPRoute", expose, "", parent, parent, ACCEPTED).instances())
                .map(instance -> instance.definition().address() + ":"
                        + instance.definition().port())
                .isEqualTo(Stream.ofNullable(endpoint).toList());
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
