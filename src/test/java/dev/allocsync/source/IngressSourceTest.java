package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.resolve.Specs;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IngressSourceTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            []   | {port: 443, protocol: TCP}                 | 443
            []   | {port: 443}, {port: 15021}                 | 443
            []   | {port: 80}, {port: 443}                    | 80
            [{}] | {port: 80}, {port: 443}                    | 443
            [{}] | {port: 80}, {port: 443, protocol: UDP}     | 80
            [{}] | {port: 80}, {port: 443, error: CertInvalid} | 80
            [{}] | {port: 8080}, {port: 8443}                 | 8443
            []   | {port: 8080}, {port: 8443}                 | 8080
            """)
    void thePortIsOneThatTheStatusLists(String tls, String served, int port) {
        Caches caches = new Caches();
        caches.apply("""
                apiVersion: networking.k8s.io/v1
                kind: Ingress
                metadata: {name: front}
                spec: {tls: %s, rules: [{host: shop.example}]}
                status: {loadBalancer: {ingress: [{ip: 192.0.2.1, ports: [%s]}]}}
                """.formatted(tls, served));

        for (String expose : List.of("loadBalancer", "host")) {
            Desired desired = caches.resolve(
                    "{ingressRef: {name: front, expose: %s}, services: [{name: web}]}".formatted(expose));
            assertThat(Specs.only(desired).definition().port()).isEqualTo(port);
        }
    }

    private static Desired resolve(String reference) {
        Caches caches = new Caches();
        caches.apply("""
                apiVersion: networking.k8s.io/v1
                kind: Ingress
                metadata: {name: front}
                spec:
                  tls: [{hosts: ["*.shop.example"]}]
                  rules:
                    - {host: www.shop.example, http: {paths: [{path: /, backend: {service: {name: web}}}]}}
                    - {host: a.b.shop.example, http: {paths: [{path: /, backend: {service: {name: idle}}}]}}
                    - {host: "*.any.example", http: {paths: [{path: /, backend: {service: {name: any}}}]}}
                status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: lb.example}]}}
                ---
                apiVersion: networking.k8s.io/v1
                kind: Ingress
                metadata: {name: new}
                spec: {defaultBackend: {service: {name: web}}}
                """);
        caches.slice("a", "web", "addressType: IPv4\nendpoints: [{addresses: [192.0.2.9]}]");
        return caches.resolve("{ingressRef: {%s}, services: [{name: web}]}".formatted(reference));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name: front                              | 192.0.2.1 192.0.2.1:443 Ready; lb.example lb.example:443 Ready
            name: front, expose: host                | www.shop.example www.shop.example:443 Ready; a.b.shop.example a.b.shop.example:80 Ready
            name: front, expose: host, service: web  | www.shop.example www.shop.example:443 Ready
            name: front, service: idle               | 192.0.2.1 192.0.2.1:80 Not ready; lb.example lb.example:80 Not ready
            """)
    void anIngressGivesItsAddressesOrHosts(String reference, String instances) {
        assertThat(String.join("; ", Caches.instancesOf(resolve(reference)))).isEqualTo(instances);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name: frnot                              | ingressRef.name: Ingress "frnot" does not exist
            name: new                                | ingressRef.expose: Ingress "new" has no address in its status yet
            name: front, expose: host, service: any  | ingressRef.expose: Ingress "front" has no rule with a host
            name: front, service: other              | ingressRef.service: Ingress "front" has no rule that sends the path /
            """)
    void anIngressWithoutAnAddressSaysWhy(String reference, String message) {
        assertThat(resolve(reference).problems())
                .map(Problem::message)
                .singleElement()
                .asString()
                .startsWith(message);
    }
}
