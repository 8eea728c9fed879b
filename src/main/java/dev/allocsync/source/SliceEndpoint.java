package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import dev.allocsync.model.Origin;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of one endpoint of an EndpointSlice. An empty string is a field that it lacks.
 *
 * @param service the one that the slice belongs to
 * @param moreAddresses those after the first, which kube-proxy does not use either
 * @param serving whether it is ready itself, whatever its Service publishes
 */
record SliceEndpoint(
        String service,
        String slice,
        String family,
        String address,
        List<String> moreAddresses,
        Map<String, Integer> ports,
        boolean ready,
        boolean serving,
        String refKind,
        String refName,
        String node,
        String zone) {

    String name() {
        return refName.isEmpty() ? address : refName;
    }

    /** What a group of endpoints says of the address in front of them. */
    static Origin.Endpoint originOf(
            Collection<SliceEndpoint> behind, @Nullable String defaultPort, Set<String> onlyPorts) {
        boolean ready = behind.stream().anyMatch(SliceEndpoint::ready);
        boolean published = ready && behind.stream().noneMatch(one -> one.ready() && one.serving());
        return new Origin.Endpoint(ready, defaultPort, published, onlyPorts, "");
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

    /** As for kube-proxy, an endpoint that does not say is ready. */
    private static SliceEndpoint of(Endpoint endpoint, EndpointSlice slice, Map<String, Integer> ports) {
        ObjectReference target = requireNonNullElse(endpoint.getTargetRef(), new ObjectReference());
        return new SliceEndpoint(
                slice.getMetadata().getLabels().getOrDefault("kubernetes.io/service-name", ""),
                slice.getMetadata().getName(),
                slice.getAddressType(),
                endpoint.getAddresses().get(0),
                List.copyOf(endpoint.getAddresses()
                        .subList(1, endpoint.getAddresses().size())),
                ports,
                !Boolean.FALSE.equals(conditionsOf(endpoint).getReady()),
                !Boolean.FALSE.equals(conditionsOf(endpoint).getServing()),
                Strings.nullToEmpty(target.getKind()).intern(),
                Strings.nullToEmpty(target.getName()),
                Strings.nullToEmpty(endpoint.getNodeName()).intern(),
                Strings.nullToEmpty(endpoint.getZone()).intern());
    }

    private static EndpointConditions conditionsOf(Endpoint endpoint) {
        return requireNonNullElse(endpoint.getConditions(), new EndpointConditions());
    }
}
