package dev.allocsync.model;

import static java.util.stream.Collectors.toMap;

import dev.allocsync.api.OnUpdate;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The check that follows what Kubernetes says of a Pod or an endpoint. */
public final class ReadinessCheck {
    private static final String NAME = "Kubernetes readiness";
    private static final Probe.Fixed READY = new Probe.Fixed(Health.PASSING, "Ready");
    private static final Probe.Fixed UNREADY = new Probe.Fixed(Health.CRITICAL, "Not ready");

    private ReadinessCheck() {}

    /** @param container empty for the whole Pod */
    public static Optional<Check> of(
            String instanceId, String address, Allocation allocation, String container, String field) {
        if (allocation.origin() instanceof Origin.Listed) {
            return Optional.empty();
        }
        if (allocation.origin() instanceof Origin.Pod pod
                && !container.isEmpty()
                && !pod.containers().containsKey(container)) {
            throw noSuchContainer(allocation, pod, container, field + ".container");
        }
        String id = Marks.checkId(instanceId, hash(address, container));
        return Optional.of(
                new Check(id, NAME, reading(allocation, container), null, OnUpdate.REQUIRE_HEALTHY, null, field));
    }

    /** The status of an entry's readiness check, by check ID, found without the spec, which may be broken. */
    public static Map<String, Probe.Fixed> readingsFor(Entry entry, Allocation allocation) {
        if (allocation.origin() instanceof Origin.Listed) {
            return Map.of();
        }
        Set<String> containers =
                allocation.origin() instanceof Origin.Pod pod ? pod.containers().keySet() : Set.of();
        return Stream.concat(Stream.of(""), containers.stream())
                .collect(toMap(
                        container -> Marks.checkId(
                                entry.id(), hash(entry.definition().address(), container)),
                        container -> reading(allocation, container)));
    }

    public static Mistake noSuchContainer(Allocation allocation, Origin.Pod pod, String container, String field) {
        return Mistake.on(
                allocation,
                field,
                "has no container " + Text.quote(container) + " (it has: "
                        + Text.cut(
                                String.join(", ", new TreeSet<>(pod.containers().keySet())), 200) + ")");
    }

    private static String hash(String address, String container) {
        return new Fingerprint()
                .with("type", "readiness")
                .with("address", address)
                .with("container", container)
                .hash();
    }

    private static Probe.Fixed reading(Allocation allocation, String container) {
        boolean ready = allocation.origin() instanceof Origin.Pod pod
                ? (container.isEmpty()
                        ? pod.containersReady()
                        : pod.containers().getOrDefault(container, false))
                : allocation.origin() instanceof Origin.Endpoint endpoint && endpoint.ready();
        return ready ? READY : UNREADY;
    }
}
