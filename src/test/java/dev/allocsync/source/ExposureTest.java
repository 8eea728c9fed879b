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
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExposureTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static Sources.Found expose(ServiceRef.Expose expose, String spec, String... slices) {
        ServiceView service =
                ServiceView.of(YAML.unmarshal("metadata: {name: web, uid: u}\nspec: " + spec, Service.class));
        List<SliceView.Member> members = Stream.of(slices)
                .flatMap(slice ->
                        SliceView.of(YAML.unmarshal("metadata: {name: s}\n" + slice, EndpointSlice.class))
                                .members()
                                .stream())
                .toList();
        return new Exposure(service, members).as(expose, node -> Optional.empty());
    }

    private static String slice(String family, String ports, String address, boolean ready) {
        return "addressType: %s\nports: %s\nendpoints: [{addresses: ['%s'], targetRef: {name: web-0}, conditions: {ready: %b}}]"
                .formatted(family, ports, address, ready);
    }

    @Test
    void aDualStackEndpointIsOneAllocationInThePrimaryFamily() {
        Sources.Found found = expose(
                ServiceRef.Expose.ENDPOINTS,
                "{ipFamilies: [IPv6, IPv4]}",
                slice("IPv4", "[]", "192.0.2.1", true),
                slice("IPv6", "[]", "2001:db8::1", true));

        assertThat(found.allocations()).extracting(one -> one.host().address()).containsExactly("2001:db8::1");
    }

    @Test
    void copiesOfAnEndpointJoinTheirPortsAndAreReadyIfOneIs() {
        Sources.Found found = expose(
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
                .isEqualTo(new Sources.Found(List.of(), null));
    }

    @Test
    void aWrongExposeHoldsWhatTheServiceHadRegistered() {
        Desired desired = expose(ServiceRef.Expose.NODE_PORT, "{clusterIP: 192.0.2.1, ports: [{port: 80}]}")
                .resolveWith(new Resolver(
                        Specs.INSTALL,
                        Specs.KEY,
                        new KubernetesSerialization().unmarshal("services: [{name: web}]", WorkloadSpec.class)));

        assertThat(desired.instances()).isEmpty();
        assertThat(desired.allocations())
                .singleElement()
                .matches(resolved -> resolved.held() && resolved.allocation().mayBeAt("192.0.2.1"));
    }

    @ParameterizedTest
    @CsvSource({"NODE_PORT, no node port", "LOAD_BALANCER, no ingress address", "CLUSTER_IP, no cluster IP"})
    void aServiceThatLacksTheKindOfAddressSaysSo(ServiceRef.Expose expose, String words) {
        Sources.Found found = expose(expose, "{clusterIP: None, ports: [{port: 80}]}");

        assertThat(found.allocations()).isEmpty();
        assertThat(found.problem().message()).startsWith("serviceRef.expose").contains(words);
    }
}
