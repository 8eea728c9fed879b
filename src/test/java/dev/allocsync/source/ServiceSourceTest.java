package dev.allocsync.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Origin;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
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
                .open(Specs.KEY, new ServiceRef("web", expose))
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
                .containsExactly(tuple(Map.of("a", 1, "b", 2), new Origin.Endpoint(true, "a")));
    }

    @Test
    void aSliceMayHaveNeitherPortsNorEndpoints() {
        assertThat(expose(ServiceRef.Expose.ENDPOINTS, "{}", "addressType: IPv4\nports: null\nendpoints: null"))
                .isEqualTo(AllocationSource.Found.all(List.of(), null));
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
