package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The allocations that have something to write, by kind and location. Within a kind, workloads take turns. An
 * allocation may wait for its health and for an edit at once, and keeps its place in one while the other is written.
 */
final class WorkQueue {
    private final Map<Kind, Map<WorkloadState, Map<LocationState, Set<AllocationState>>>> queues =
            new EnumMap<>(Kind.class);
    private final Map<AllocationState, Place> forHealth = new HashMap<>();
    private final Map<AllocationState, Place> forEdits = new HashMap<>();

    /** The most urgent first. */
    enum Kind {
        HEALTH,
        /** Removals, and the registrations that one waits for or that replace a dead address. */
        REMOVAL,
        EDIT,
        DRIFT
    }

    record Place(Kind kind, LocationState location) {}

    WorkQueue() {
        for (Kind kind : Kind.values()) {
            queues.put(kind, new LinkedHashMap<>());
        }
    }

    /** Each is null if the allocation has no such work. */
    void set(AllocationState allocation, @Nullable Place health, @Nullable Place edit) {
        move(allocation, forHealth, health);
        move(allocation, forEdits, edit);
    }

    void remove(AllocationState allocation, Kind kind) {
        move(allocation, kind == Kind.HEALTH ? forHealth : forEdits, null);
    }

    /** The first location with work of that kind that can be written now. */
    @Nullable
    LocationState nextLocation(Kind kind, Predicate<LocationState> isFree) {
        for (Map<LocationState, Set<AllocationState>> ofWorkload :
                byWorkload(kind).values()) {
            for (Map.Entry<LocationState, Set<AllocationState>> there : ofWorkload.entrySet()) {
                if (isFree.test(there.getKey()) && Iterables.any(there.getValue(), AllocationState::isIdle)) {
                    return there.getKey();
                }
            }
        }
        return null;
    }

    /** Offers the idle allocations that wait there in turn, until one is declined. Workloads that were served go last. */
    void offer(Kind kind, LocationState location, Predicate<AllocationState> take) {
        Map<WorkloadState, Map<LocationState, Set<AllocationState>>> waiting = byWorkload(kind);
        List<AllocationState> taken = new ArrayList<>();
        for (AllocationState allocation :
                Iterables.concat(Iterables.transform(waiting.values(), its -> its.getOrDefault(location, Set.of())))) {
            if (allocation.isIdle()) {
                if (!take.test(allocation)) {
                    break;
                }
                taken.add(allocation);
            }
        }
        for (AllocationState allocation : taken) {
            remove(allocation, kind);
            Optional.ofNullable(waiting.remove(allocation.workload))
                    .ifPresent(rest -> waiting.put(allocation.workload, rest));
        }
    }

    /** Forgets the work of all other workloads. */
    void keepOnly(WorkloadKey key) {
        queues.values().forEach(waiting -> waiting.keySet().removeIf(workload -> !workload.key.equals(key)));
        forHealth.keySet().removeIf(allocation -> !allocation.workload.key.equals(key));
        forEdits.keySet().removeIf(allocation -> !allocation.workload.key.equals(key));
    }

    private void move(AllocationState allocation, Map<AllocationState, Place> places, @Nullable Place to) {
        Place from = to == null ? places.remove(allocation) : places.put(allocation, to);
        if (Objects.equals(from, to)) {
            return;
        }
        if (from != null) {
            byWorkload(from.kind()).computeIfPresent(allocation.workload, (workload, its) -> {
                its.computeIfPresent(
                        from.location(),
                        (location, there) -> there.remove(allocation) && there.isEmpty() ? null : there);
                return its.isEmpty() ? null : its;
            });
        }
        if (to != null) {
            byWorkload(to.kind())
                    .computeIfAbsent(allocation.workload, unused -> new LinkedHashMap<>())
                    .computeIfAbsent(to.location(), unused -> new LinkedHashSet<>())
                    .add(allocation);
        }
    }

    private Map<WorkloadState, Map<LocationState, Set<AllocationState>>> byWorkload(Kind kind) {
        return requireNonNull(queues.get(kind));
    }
}
