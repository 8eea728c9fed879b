package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.Hosts;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Unconfirmed;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Judges the endpoints of one Service by their Pods too. A slice only repeats a Pod's {@code Ready}, which waits for
 * our own gate, and which the node controller clears without having looked.
 */
final class EndpointReadiness {
    private final CachedService service;
    private final Function<String, Optional<CachedPod>> pods;

    /** @param unconfirmed null unless the origin's readiness is second-hand */
    record Judged(Origin.Endpoint origin, @Nullable Unconfirmed unconfirmed) {}

    EndpointReadiness(CachedService service, Function<String, Optional<CachedPod>> pods) {
        this.service = service;
        this.pods = pods;
    }

    /** @param listed what the slices say of it */
    Judged ofEndpoint(SliceEndpoint endpoint, Origin.Endpoint listed) {
        CachedPod pod = podAt(endpoint).orElse(null);
        if (pod == null) {
            return new Judged(listed, null);
        }
        boolean published = listed.published() && !pod.areContainersReady();
        boolean ready =
                pod.gates().hasOurs() ? pod.areContainersReady() || published : listed.ready() || isReadyByKubelet(pod);
        // The gate follows the first of an endpoint's sets of ports.
        String gated = pod.awaitsGate() && listed.onlyPorts().isEmpty() ? pod.uid() : "";
        return new Judged(
                new Origin.Endpoint(ready, listed.defaultPort(), published, listed.onlyPorts(), gated),
                requireNonNull(pod.allocation()).unconfirmed());
    }

    /** A node that is cut off from the control plane goes on forwarding by the slices that it last saw. */
    Judged ofNodePort(List<SliceEndpoint> there, Origin.Endpoint listed) {
        boolean mayServe = !listed.ready()
                && there.stream().flatMap(one -> podAt(one).stream()).anyMatch(this::isReadyByKubelet);
        return mayServe
                ? new Judged(
                        new Origin.Endpoint(true, listed.defaultPort(), false, listed.onlyPorts(), ""),
                        Unconfirmed.NODE_LOST)
                : new Judged(listed, null);
    }

    /** Without a selector, a person writes the slices, and means what they say. */
    private boolean isReadyByKubelet(CachedPod pod) {
        return service.selector() != null
                && pod.areContainersReady()
                && !pod.awaitsGate()
                && !pod.gates().isAnotherShut();
    }

    /** A Pod of that name at another address is its predecessor or its successor. */
    private Optional<CachedPod> podAt(SliceEndpoint endpoint) {
        return endpoint.refKind().equals("Pod") && Hosts.isIp(endpoint.address())
                ? pods.apply(endpoint.refName())
                        .filter(pod -> pod.allocation() != null
                                && pod.allocation().isPodAt(Hosts.canonical(endpoint.address())))
                : Optional.empty();
    }
}
