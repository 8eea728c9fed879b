package dev.allocsync.sync.write;

import static com.google.common.base.Verify.verify;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.LocationViews;
import dev.allocsync.sync.decide.Urgency;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The allocations that have something to write, by urgency and location. Within an urgency, workloads take turns. An
 * allocation may wait for its health and for an edit at once, and keeps its place in one while the other is written.
 */
public final class WorkQueue {
    /** An agent that is out of reach must not hold up the allocation's changes elsewhere. */
    private static final Comparator<LocationView> MOST_WRITABLE =
            comparing((LocationView location) -> !location.isWritable()).thenComparing(LocationView::isAgent);

    private final LocationViews locations;

    /** Lacks those whose plan is empty. */
    private final Map<AllocationKey, Work> work = new HashMap<>();

    private final Map<Urgency, Map<WorkloadKey, Map<String, Set<AllocationKey>>>> queues = new EnumMap<>(Urgency.class);

    // Where each allocation stands in the queues.
    private final Map<AllocationKey, Place> forHealth = new HashMap<>();
    private final Map<AllocationKey, Place> forEdits = new HashMap<>();

    private record Place(Urgency urgency, String location) {}

    public WorkQueue(LocationViews locations) {
        this.locations = locations;
        for (Urgency urgency : Urgency.values()) {
            queues.put(urgency, new LinkedHashMap<>());
        }
    }

    /** Null if it has nothing to write. */
    public @Nullable Work workOf(AllocationKey allocation) {
        return work.get(allocation);
    }

    public Plan planOf(AllocationKey allocation) {
        Work found = workOf(allocation);
        return found == null ? Plan.NOTHING : found.plan();
    }

    public void set(AllocationKey allocation, Work next) {
        if (next.plan().isEmpty()) {
            remove(allocation);
            return;
        }
        work.put(allocation, next);
        move(
                allocation,
                forHealth,
                next.plan().health().isEmpty()
                        ? null
                        : placeOf(Urgency.HEALTH, next.plan().health()));
        move(allocation, forEdits, next.editUrgency() == null ? null : placeOf(next.editUrgency(), next.edits()));
    }

    public void remove(AllocationKey allocation) {
        if (work.remove(allocation) != null) {
            move(allocation, forHealth, null);
            move(allocation, forEdits, null);
        }
    }

    /** The work of all other workloads is no longer offered. */
    public void keepOnly(WorkloadKey key) {
        queues.values().forEach(waiting -> waiting.keySet().retainAll(Set.of(key)));
        forHealth.keySet().removeIf(allocation -> !allocation.workload().equals(key));
        forEdits.keySet().removeIf(allocation -> !allocation.workload().equals(key));
    }

    public void checkInvariants() {
        Map<Lane, Map<AllocationKey, Place>> found = Map.of(Lane.HEALTH, new HashMap<>(), Lane.EDITS, new HashMap<>());
        queues.forEach((urgency, waiting) -> waiting.values()
                .forEach(its -> its.forEach((location, there) -> there.forEach(allocation ->
                        requireNonNull(found.get(Lane.of(urgency))).put(allocation, new Place(urgency, location))))));
        verify(
                found.equals(Map.of(Lane.HEALTH, forHealth, Lane.EDITS, forEdits)),
                "the queues differ from the places in them");
        verify(
                work.keySet().containsAll(Sets.union(forHealth.keySet(), forEdits.keySet())),
                "an allocation waits with no work");
    }

    /** Each location with those that wait there, workload by workload in turn. */
    Iterable<Map.Entry<String, Set<AllocationKey>>> waiting(Urgency urgency) {
        return Iterables.concat(Iterables.transform(byWorkload(urgency).values(), Map::entrySet));
    }

    Iterable<AllocationKey> waitingAt(Urgency urgency, String location) {
        return Iterables.concat(
                Iterables.transform(byWorkload(urgency).values(), its -> its.getOrDefault(location, Set.of())));
    }

    /** Takes it out of that queue. Its workload goes last. */
    void served(Urgency urgency, AllocationKey allocation) {
        move(allocation, urgency == Urgency.HEALTH ? forHealth : forEdits, null);
        Map<String, Set<AllocationKey>> rest = byWorkload(urgency).remove(allocation.workload());
        if (rest != null) {
            byWorkload(urgency).put(allocation.workload(), rest);
        }
    }

    private Place placeOf(Urgency urgency, List<? extends Change> changes) {
        return new Place(
                urgency,
                Collections.min(
                                Lists.transform(
                                        changes,
                                        change ->
                                                locations.viewOf(change.entry().location())),
                                MOST_WRITABLE)
                        .name());
    }

    private void move(AllocationKey allocation, Map<AllocationKey, Place> places, @Nullable Place to) {
        Place from = to == null ? places.remove(allocation) : places.put(allocation, to);
        if (Objects.equals(from, to)) {
            return;
        }
        if (from != null) {
            byWorkload(from.urgency()).computeIfPresent(allocation.workload(), (workload, its) -> {
                its.computeIfPresent(
                        from.location(),
                        (location, there) -> there.remove(allocation) && there.isEmpty() ? null : there);
                return its.isEmpty() ? null : its;
            });
        }
        if (to != null) {
            byWorkload(to.urgency())
                    .computeIfAbsent(allocation.workload(), unused -> new LinkedHashMap<>())
                    .computeIfAbsent(to.location(), unused -> new LinkedHashSet<>())
                    .add(allocation);
        }
    }

    private Map<WorkloadKey, Map<String, Set<AllocationKey>>> byWorkload(Urgency urgency) {
        return requireNonNull(queues.get(urgency));
    }
}
