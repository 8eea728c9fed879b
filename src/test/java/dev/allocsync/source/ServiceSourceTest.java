package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Traffic;
import dev.allocsync.model.Variables;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServiceSourceTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static AllocationSource.Found expose(ServiceRef.Expose expose, String spec, String... slices) {
        Caches caches = new Caches();
        caches.service(spec);
        for (int i = 0; i < slices.length; i++) {
            caches.slice("s" + i, "web", slices[i]);
        }
        return caches.sources
                .services()
                .open(Specs.KEY, new ServiceRef("web", expose, null), Variables.NONE, caches.sources.pods())
                .read(true);
    }

    private static String slice(String family, String ports, String address, boolean ready) {
        return "addressType: %s\nports: %s\nendpoints: [{addresses: ['%s'], targetRef: {name: web-0}, conditions: {ready: %b}}]"
                .formatted(family, ports, address, ready);
    }

    @Test
    void aDualStackEndpointIsOneAllocationInThePrimaryFamily() {
        AllocationSource.Found found = expose(
                ServiceRef.Expose.ENDPOINTS,
                "{ipFamilies: [IPv6, IPv4]}",
                slice("IPv4", "[]", "192.0.2.1", true),
                slice("IPv6", "[]", "2001:db8::1", true));

        assertThat(found.allocations()).extracting(one -> one.host().address()).containsExactly("2001:db8::1");
    }

    @Test
    void copiesOfAnEndpointJoinTheirPortsAndAreReadyIfOneIs() {
        AllocationSource.Found found = expose(
                ServiceRef.Expose.ENDPOINTS,
                "{ports: [{name: a, port: 80}]}",
                slice("IPv4", "[{name: a, port: 1}]", "192.0.2.1", false),
                slice("IPv4", "[{name: b, port: 2}]", "192.0.2.1", true));

        assertThat(found.allocations())
                .extracting(one -> one.host().ports(), Allocation::origin)
                .containsExactly(tuple(Map.of("a", 1, "b", 2), new Origin.Endpoint(true, "a", false, Set.of(), "")));
    }

    @Test
    void eachSetOfPortsIsAnAllocationAndAPortThatTheyShareIsRegisteredOnce() {
        Caches caches = new Caches();
        caches.service("{ports: [{name: sql, port: 1}, {name: stats, port: 2}]}");
        caches.slice("a", "web", slice("IPv4", "[{name: sql, port: 5433}, {name: stats, port: 9}]", "192.0.2.1", true));
        caches.slice(
                "b", "web", slice("IPv4", "[{name: sql, port: 5432}, {name: stats, port: 9}]", "192.0.2.1", false));

        Desired desired = caches.resolve(
                "{serviceRef: {name: web}, services: [{name: db}, {name: stats, port: stats}, {name: fixed, port: 7}]}");

        assertThat(desired.allProblems()).isEmpty();
        assertThat(Caches.instancesOf(desired))
                .containsExactly(
                        "web-0 192.0.2.1:5432 Not ready",
                        "web-0 192.0.2.1:9 Not ready",
                        "web-0 192.0.2.1:7 Not ready",
                        "web-0:5433 192.0.2.1:5433 Ready");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            IPv4       | externalFirst | []           | n 198.51.100.1:30000 Ready
            IPv4       | internal      | []           | n 192.0.2.6:30000 Ready
            IPv6       | externalFirst | []           | n [2001:db8::6]:30000 Ready
            IPv6, IPv4 | internal      | [IPv4]       | n 192.0.2.6:30000 Ready
            IPv6, IPv4 | external      | []           | n 198.51.100.1:30000 Ready
            IPv4       | internal      | [IPv4, IPv6] | n 192.0.2.6:30000 Ready
            """)
    void aNodePortIsAlwaysInItsServicesFamilies(String own, String kind, String asked, String instance) {
        assertThat(Caches.instancesOf(nodePorts(own, kind, asked, "n"))).containsExactly(instance);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            IPv6 | n    | the node "n" is not registered, since it has no external IPv6 address
            IPv4 | gone | the node "gone" is not registered, since it does not exist
            IPv4 | ``   | the endpoint "192.0.2.1" names no node
            """)
    void aNodePortWithoutAnAddressSaysWhy(String family, String node, String cause) {
        assertThat(nodePorts(family, "external", "[]", node).problems())
                .singleElement()
                .asString()
                .contains(cause);
    }

    @Test
    void oneNodeWithoutAnAddressHoldsUpNoOther() {
        Desired desired = nodePorts("IPv4", "external", "[]", "n", "gone");

        assertThat(desired.instances()).hasSize(1);
        assertThat(desired.notices()).singleElement().asString().contains("\"gone\" is not registered");
    }

    private static Desired nodePorts(String families, String kind, String asked, String... nodes) {
        Caches caches = new Caches();
        caches.service("{ipFamilies: [%s], ports: [{port: 80, nodePort: 30000}]}".formatted(families));
        caches.apply("""
                apiVersion: v1
                kind: Node
                metadata: {name: "n"}
                status:
                  addresses:
                    - {type: InternalIP, address: "2001:db8::6"}
                    - {type: InternalIP, address: 192.0.2.6}
                    - {type: ExternalIP, address: 198.51.100.1}
                """);
        for (String node : nodes) {
            caches.slice(
                    "on-" + node,
                    "web",
                    "addressType: IPv4\nendpoints: [{addresses: [192.0.2.1], nodeName: '%s'}]".formatted(node));
        }
        return caches.resolve(
                "{serviceRef: {name: web, expose: nodePort, nodeAddress: %s}, services: [{name: web, ipFamilies: %s}]}"
                        .formatted(kind, asked));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            endpoints | web-0 192.0.2.1:8080 Ready   | web-0 [2001:db8::1]:8080 Ready
            clusterIP | 192.0.2.2 192.0.2.2:80 Ready | 192.0.2.2 [2001:db8::2]:80 Ready
            """)
    void aDualStackServiceGivesBothFamiliesOnRequest(String expose, String primary, String other) {
        Caches caches = new Caches();
        caches.service(
                "{ipFamilies: [IPv4, IPv6], clusterIP: 192.0.2.2, clusterIPs: [192.0.2.2, '2001:db8::2'], ports: [{port: 80}]}");
        caches.slice("four", "web", slice("IPv4", "[{port: 8080}]", "192.0.2.1", true));
        caches.slice("six", "web", slice("IPv6", "[{port: 8080}]", "2001:db8::1", true));

        Desired desired = caches.resolve(
                "{serviceRef: {name: web, expose: %s}, services: [{name: web, ipFamilies: [IPv6, IPv4]}]}"
                        .formatted(expose));

        assertThat(Caches.instancesOf(desired)).containsExactly(primary, other);
        assertThat(desired.notices()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {addresses: [192.0.2.1, 192.0.2.2]}                                                             | not at its further address 192.0.2.2
            {addresses: [192.0.2.1], targetRef: {name: a}}, {addresses: [192.0.2.2], targetRef: {name: a}}  | not at its further address 192.0.2.2
            {addresses: [192.0.2.1], conditions: {ready: true, serving: false}}                             | publishNotReadyAddresses
            """)
    void anEndpointThatIsNotWhatItSeemsIsNamed(String endpoints, String notice) {
        Caches caches = new Caches();
        caches.service("{}");
        caches.slice("a", "web", "addressType: IPv4\nendpoints: [" + endpoints + "]");

        assertThat(caches.resolve("{serviceRef: {name: web}, services: [{name: web, port: 1}]}")
                        .notices())
                .singleElement()
                .asString()
                .contains(notice);
    }

    @Test
    void aPodsChangeReadsItsOwnEndpointAloneAndNoStrangerWakesTheService() {
        Caches caches = new Caches();
        caches.service("{}");
        caches.slice("a", "web", """
                addressType: IPv4
                endpoints: [{addresses: [192.0.2.1], targetRef: {kind: Pod, name: a}}, {addresses: [192.0.2.2], targetRef: {kind: Pod, name: b}}]""");
        AllocationSource source = caches.sources.open(
                Specs.KEY, YAML.unmarshal("serviceRef: {name: web}", WorkloadSpec.class), Variables.NONE);
        source.read(true);

        caches.node("elsewhere", "192.0.2.4");
        caches.pod("stranger", "labels: {}", "192.0.2.3", true, false);
        assertThat(caches.woken).isEmpty();
        caches.pod("b", "annotations: {allocsync.dev/maintenance: why}", "192.0.2.2", true, false);

        assertThat(source.read(false).allocations())
                .extracting(Allocation::name, Allocation::traffic)
                .containsExactly(tuple("b", new Traffic("why", "")));

        // Its endpoint goes a moment later, and must not return to traffic until then.
        caches.removePod("b");
        assertThat(source.read(false).allocations()).isEmpty();
    }

    @Test
    void aSliceMayHaveNeitherPortsNorEndpoints() {
        assertThat(expose(ServiceRef.Expose.ENDPOINTS, "{}", "addressType: IPv4\nports: null\nendpoints: null"))
                .isEqualTo(AllocationSource.Found.all(List.of(), null)
                        .withNotices(List.of("serviceRef.name: Service \"web\" has no endpoint")));
    }

    @Test
    void aWrongExposeHoldsWhatTheServiceHadRegistered() {
        AllocationSource.Found found =
                expose(ServiceRef.Expose.NODE_PORT, "{clusterIP: 192.0.2.1, ports: [{port: 80}]}");
        Desired desired = new Resolver(
                        Specs.INSTALL, Specs.KEY, YAML.unmarshal("services: [{name: web}]", WorkloadSpec.class))
                .resolve(found.allocations(), found.problem());

        assertThat(desired.instances()).isEmpty();
        assertThat(desired.allocations())
                .singleElement()
                .matches(resolved -> resolved.held() && resolved.allocation().mayBeAt("192.0.2.1"));
    }

    @ParameterizedTest
    @CsvSource({"NODE_PORT, no node port", "LOAD_BALANCER, no ingress address", "CLUSTER_IP, no cluster IP"})
    void aServiceThatLacksTheKindOfAddressSaysSo(ServiceRef.Expose expose, String words) {
        AllocationSource.Found found = expose(expose, "{clusterIP: None, ports: [{port: 80}]}");

        assertThat(found.allocations()).isEmpty();
        assertThat(found.problem().message()).startsWith("serviceRef.expose").contains(words);
    }
}
