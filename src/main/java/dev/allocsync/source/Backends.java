package dev.allocsync.source;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Network;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Unconfirmed;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The Services behind an Ingress or a route during one read, whose endpoints decide whether it is ready. */
final class Backends {
    private final Services services;
    private final Dependents.Reader reader;
    private final String field;
    private final Set<String> namespaces = new HashSet<>();
    private final List<SliceEndpoint> endpoints = new ArrayList<>();
    private Optional<Problem> gap = Optional.empty();

    /** @param usual the label of the default one */
    record Ports(Map<String, Integer> byLabel, String usual) {}

    Backends(Services services, Dependents.Reader reader, String field) {
        this.services = services;
        this.reader = reader;
        this.field = field;
    }

    /** @param namespace one that is watched */
    void add(String namespace, String service) {
        reader.dependOn(EndpointSlice.class, namespace, service);
        services.listSlices(namespace);
        if (namespaces.add(namespace) && gap.isEmpty()) {
            // Asked first: a list that ends in between would vouch for endpoints that were read before it.
            gap = services.slices.problemIn(namespace, field);
        }
        services.slicesOf(namespace, service).forEach(endpoints::addAll);
    }

    /**
     * The allocations at these addresses, unless the endpoints cannot be read now.
     *
     * @param news by address, for those that are unconfirmed
     */
    AllocationSource.Found behind(
            Map<String, Ports> addresses,
            Map<String, Unconfirmed> news,
            Map<String, String> labels,
            Map<String, String> variables) {
        if (gap.isPresent()) {
            return AllocationSource.Found.unknown(gap.get());
        }
        List<Allocation> allocations = new ArrayList<>();
        addresses.forEach((address, ports) -> allocations.add(Allocation.builder(
                        address,
                        new Network(address, ports.byLabel(), ""),
                        SliceEndpoint.originOf(endpoints, ports.usual(), Set.of()))
                .labels(labels)
                .unconfirmed(news.get(address))
                .build()
                .withVariables(variables)));
        return AllocationSource.Found.all(allocations, null)
                .withNotices(
                        endpoints.isEmpty()
                                ? List.of(
                                        field + ": no Service behind it has an endpoint, so it does not count as ready")
                                : List.of());
    }
}
