package dev.allocsync.sync.write;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.decide.Presence;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Keeps a service from being empty for the moment between one instance's leaving and another's entering. Kubernetes stops an
 * old Pod as soon as a new one is ready, and the new one's probe and write may take longer than the old one's removal.
 */
final class LastInstances {
    /** It leaves time for the write, within the second in which an instance must stop passing. */
    private static final Duration LONGEST_WAIT = Duration.ofMillis(500);

    private final Step step;

    /** By the name of each service. It lacks the allocations that have none. */
    private final Map<AllocationKey, Map<String, Presence>> presences = new HashMap<>();

    /** The sums of {@link #presences}. */
    private final Multiset<Share> shares = HashMultiset.create();

    /** Until when each allocation that is leaving may wait, the earliest first. */
    private final Map<AllocationKey, Long> deadlines = new LinkedHashMap<>();

    private record Share(WorkloadKey workload, String service, Presence presence) {}

    LastInstances(Step step) {
        this.step = step;
    }

    void set(AllocationKey allocation, Map<String, Presence> next) {
        Map<String, Presence> before = presences.getOrDefault(allocation, Map.of());
        if (next.equals(before)) {
            return;
        }
        presences.compute(allocation, (same, old) -> next.isEmpty() ? null : next);
        before.forEach((service, presence) -> shares.remove(new Share(allocation.workload(), service, presence)));
        next.forEach((service, presence) -> shares.add(new Share(allocation.workload(), service, presence)));
        if (!next.containsValue(Presence.LEAVING)) {
            deadlines.remove(allocation);
        } else if (!before.containsValue(Presence.LEAVING)) {
            deadlines.put(allocation, step.in(LONGEST_WAIT));
        }
    }

    /** Whether its write would leave a service empty that another allocation is about to enter. */
    boolean mustWait(AllocationKey allocation) {
        if (deadlines.getOrDefault(allocation, 0L) <= step.now()) {
            return false;
        }
        Map<String, Presence> own = requireNonNull(presences.get(allocation));
        // Two that each enter what the other leaves would wait for each other.
        return !own.containsValue(Presence.ENTERING)
                && own.entrySet().stream()
                        .anyMatch(one -> one.getValue() == Presence.LEAVING
                                && shares.contains(new Share(allocation.workload(), one.getKey(), Presence.ENTERING))
                                && !shares.contains(new Share(allocation.workload(), one.getKey(), Presence.STAYING)));
    }

    /** Forgets the waits that are over, and returns when the next one ends. */
    long endWaits() {
        for (Iterator<Long> all = deadlines.values().iterator(); all.hasNext(); all.remove()) {
            long deadline = all.next();
            if (deadline > step.now()) {
                return deadline;
            }
        }
        return Step.NEVER;
    }

    void checkInvariants() {
        LastInstances afresh = new LastInstances(step);
        presences.forEach(afresh::set);
        verify(shares.equals(afresh.shares), "the shares are %s, and not %s", shares, afresh.shares);
        verify(afresh.deadlines.keySet().containsAll(deadlines.keySet()), "an allocation waits that is not leaving");
    }
}
