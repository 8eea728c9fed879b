package dev.allocsync.model;

import static java.util.stream.Collectors.toMap;

import dev.allocsync.api.OnUpdate;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The check that follows what Kubernetes says of a Pod or an endpoint. */
public final class ReadinessCheck {
    public static final String NAME = "Kubernetes readiness";
    public static final Probe.Fixed READY = new Probe.Fixed(Health.PASSING, "Ready");
    private static final Probe.Fixed UNREADY = new Probe.Fixed(Health.CRITICAL, "Not ready");

    private ReadinessCheck() {}

    /**
     * @param container empty for the whole Pod
     * @param firstHand gives the probe that decides while the allocation's readiness is unconfirmed
     */
    public static Check of(
            String instanceId,
            String address,
            Allocation allocation,
            String container,
            String field,
            Supplier<Probe> firstHand) {
        String id = Marks.checkId(instanceId, hash(address, container));
        Probe probe = allocation.isUnconfirmed(Unconfirmed.Kind.READINESS)
                        && allocation.origin().isReady(container)
                ? firstHand.get()
                : reading(allocation, container);
        return new Check(id, NAME, probe, null, OnUpdate.REQUIRE_HEALTHY, null, field, "");
    }

    /** Whether the entry was registered for a Pod or an endpoint. */
    public static boolean isOn(Entry entry) {
        return entry.checks().stream().anyMatch(check -> check.name().equals(NAME));
    }

    /** The status of an entry's readiness check, by check ID, found without the spec, which may be broken. */
    public static Map<String, Probe.Fixed> readingsFor(Entry entry, Allocation allocation) {
        if (!allocation.origin().hasReadiness()) {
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

    private static String hash(String address, String container) {
        return new Fingerprint()
                .with("type", "readiness")
                .with("address", address)
                .with("container", container)
                .hash();
    }

    /** Without a look of our own, an unconfirmed readiness does not stand. */
    private static Probe.Fixed reading(Allocation allocation, String container) {
        return allocation.origin().isReady(container) && !allocation.isUnconfirmed(Unconfirmed.Kind.READINESS)
                ? READY
                : UNREADY;
    }
}
