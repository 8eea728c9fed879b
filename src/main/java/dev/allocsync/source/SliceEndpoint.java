package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What is kept of one endpoint of an EndpointSlice. An empty string is a field that it lacks.
 *
 * @param service the one that the slice belongs to
 */
record SliceEndpoint(
        String service,
        String slice,
        String family,
        String address,
        Map<String, Integer> ports,
        boolean ready,
        String refKind,
        String refName,
        String node,
        String zone) {

    String name() {
        return refName.isEmpty() ? address : refName;
    }

    /** Those that are not terminating. A slice that was imported from Consul has none. */
    static List<SliceEndpoint> in(EndpointSlice slice) {
        Map<String, String> labels = slice.getMetadata().getLabels();
        if (labels.containsKey(CachedService.UPSTREAM)) {
            return List.of();
        }
        Map<String, Integer> ports = Stream.ofNullable(slice.getPorts())
                .flatMap(List::stream)
                .filter(port -> port.getPort() != null)
                .collect(Collectors.toUnmodifiableMap(
                        port -> Strings.nullToEmpty(port.getName()), port -> port.getPort(), (first, twin) -> first));
        return Stream.ofNullable(slice.getEndpoints())
                .flatMap(List::stream)
                .filter(endpoint -> !endpoint.getAddresses().isEmpty()
                        && !Boolean.TRUE.equals(conditionsOf(endpoint).getTerminating()))
                .map(endpoint -> of(endpoint, slice, ports))
                .toList();
    }

    /** As for kube-proxy, only the first address counts, and an endpoint that does not say is ready. */
    private static SliceEndpoint of(Endpoint endpoint, EndpointSlice slice, Map<String, Integer> ports) {
        ObjectReference target = requireNonNullElse(endpoint.getTargetRef(), new ObjectReference());
        return new SliceEndpoint(
                slice.getMetadata().getLabels().getOrDefault("kubernetes.io/service-name", ""),
                slice.getMetadata().getName(),
                slice.getAddressType(),
                endpoint.getAddresses().get(0),
                ports,
                !Boolean.FALSE.equals(conditionsOf(endpoint).getReady()),
                Strings.nullToEmpty(target.getKind()).intern(),
                Strings.nullToEmpty(target.getName()),
                Strings.nullToEmpty(endpoint.getNodeName()).intern(),
                Strings.nullToEmpty(endpoint.getZone()).intern());
    }

    private static EndpointConditions conditionsOf(Endpoint endpoint) {
        return requireNonNullElse(endpoint.getConditions(), new EndpointConditions());
    }
}
