package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What Consul holds, filed by ID, by location and by the allocation that the marks name. Each change marks the
 * allocations that it concerns for planning, and no others.
 */
final class EntryCache {
    private final Locations locations;

    private final String cluster;
    private final Function<WorkloadKey, WorkloadState> workloads;
    private final Consumer<AllocationState> onChange;

    /** An ID is at two locations while it moves. */
    private final Map<String, List<Entry>> byId = new HashMap<>();

    private final Map<String, AllocationState> wantedBy = new HashMap<>();
    private final Multiset<String> writers = HashMultiset.create();

    EntryCache(
            String cluster,
            Locations locations,
            Function<WorkloadKey, WorkloadState> workloads,
            Consumer<AllocationState> onChange) {
        this.cluster = cluster;
        this.workloads = workloads;
        this.onChange = onChange;
        this.locations = locations;
    }

    void put(LocationState location, Entry entry) {
        Entry old = location.entries.put(entry.id(), entry);
        if (old != null) {
            unfile(old);
        }
        byId.merge(
                entry.id(),
                List.of(entry),
                (copies, added) ->
                        Stream.concat(copies.stream(), added.stream()).toList());
        writers.add(entry.writer());
        AllocationState marked = markedOn(entry);
        if (marked != null) {
            marked.marked.add(entry);
            marked.workload.entries++;
            marked.workload.vanished.remove(entry.definition().name());
            marked.workload.locations.add(location.name);
            marked.workload.everAt.add(location.name);
            if (location.member != null) {
                location.member.mayHoldEntries = true;
            }
        }
        changed(entry.id(), marked);
    }

    void remove(LocationState location, String id) {
        Entry old = location.entries.remove(id);
        if (old != null) {
            location.leaving.remove(id);
            unfile(old);
        }
    }

    /** Takes a read of the whole location, but for the entries that were written meanwhile. */
    void replace(LocationState location, List<Entry> read, Set<String> overtaken, long now) {
        Set<String> gone = new HashSet<>(location.entries.keySet());
        for (Entry entry : read) {
            gone.remove(entry.id());
            Entry known = location.entries.get(entry.id());
            if (!overtaken.contains(entry.id()) && !isSame(known, entry)) {
                // The known definition may be shared with the desired instance, which saves memory.
                boolean isShared = known != null && known.definition().equals(entry.definition());
                put(
                        location,
                        isShared ? entry.withDefinition(requireNonNull(known).definition()) : entry);
                if (known == null) {
                    Optional.ofNullable(markedOn(entry)).ifPresent(allocation -> allocation.unknownEntryFoundAt = now);
                }
            }
        }
        gone.removeAll(overtaken);
        for (String id : gone) {
            // What was deleted behind our back returns to where it was.
            Optional.ofNullable(wantedBy.get(id))
                    .filter(one -> one.reserved == 0)
                    .ifPresent(one -> one.target = location);
            Entry entry = requireNonNull(location.entries.get(id));
            Optional.ofNullable(markedOn(entry))
                    .ifPresent(
                            one -> one.workload.vanished.add(entry.definition().name()));
            remove(location, id);
        }
    }

    /** Sets what the allocation asks for. */
    void want(AllocationState allocation, @Nullable Resolved desired) {
        Resolved before = allocation.desired;
        allocation.desired = desired;
        for (Instance instance : before == null ? List.<Instance>of() : before.instances()) {
            wantedBy.remove(instance.id());
            replanOthersWith(instance.id(), allocation);
        }
        for (Instance instance : desired == null ? List.<Instance>of() : desired.instances()) {
            wantedBy.put(instance.id(), allocation);
            replanOthersWith(instance.id(), allocation);
        }
        onChange.accept(allocation);
    }

    /** An entry counts for the allocation that wants its ID, whatever a hand has done to its marks. */
    List<Entry> of(AllocationState allocation) {
        List<Entry> entries = new ArrayList<>(allocation.marked.size());
        if (allocation.desired != null) {
            for (Instance instance : allocation.desired.instances()) {
                List<Entry> copies = byId.getOrDefault(instance.id(), List.of());
                entries.addAll(
                        copies.size() > 1
                                ? copies.stream().sorted(toKeep(allocation)).toList()
                                : copies);
            }
        }
        for (Entry entry : allocation.marked) {
            if (!wantedBy.containsKey(entry.id())) {
                entries.add(entry);
            }
        }
        return entries;
    }

    /** Has the allocations that have an entry there, or belong there, planned again. */
    void replanAt(LocationState location) {
        location.entries.values().forEach(entry -> changed(entry.id(), markedOn(entry)));
        if (location.member != null) {
            location.member.allocations.forEach(onChange);
        }
    }

    boolean hasWriter(String mark) {
        return writers.contains(mark);
    }

    /** The copy to keep comes first: ours, then one with someone's check, then the one where it belongs, then the later. */
    private Comparator<Entry> toKeep(AllocationState allocation) {
        return Comparator.<Entry, Boolean>comparing(entry -> !entry.isOwnedBy(cluster))
                .thenComparing(entry -> !entry.hasForeignCheck())
                .thenComparing(entry -> locations.isLeaving(allocation, entry))
                .thenComparing(entry -> -locations.get(entry.location()).number);
    }

    private static boolean isSame(@Nullable Entry known, Entry read) {
        // The order of the checks is the spec's after a write, and that of their IDs after a read.
        return known != null
                && known.checks().size() == read.checks().size()
                && known.checks().containsAll(read.checks())
                && known.equals(read.withChecks(known.checks()));
    }

    private void unfile(Entry entry) {
        byId.computeIfPresent(
                entry.id(),
                (id, copies) -> copies.size() == 1
                        ? null
                        : copies.stream()
                                .filter(copy -> !copy.location().equals(entry.location()))
                                .toList());
        writers.remove(entry.writer());
        AllocationState marked = markedOn(entry);
        if (marked != null) {
            marked.marked.removeIf(
                    one -> one.id().equals(entry.id()) && one.location().equals(entry.location()));
            marked.workload.entries--;
            marked.workload.locations.remove(entry.location());
        }
        changed(entry.id(), marked);
    }

    private @Nullable AllocationState markedOn(Entry entry) {
        return entry.isOwnedBy(cluster) ? workloads.apply(entry.workload()).allocation(entry.allocation()) : null;
    }

    private void changed(String id, @Nullable AllocationState marked) {
        if (marked != null) {
            onChange.accept(marked);
        }
        AllocationState wanting = wantedBy.get(id);
        if (wanting != null && !wanting.equals(marked)) {
            onChange.accept(wanting);
        }
    }

    private void replanOthersWith(String id, AllocationState allocation) {
        for (Entry entry : byId.getOrDefault(id, List.of())) {
            AllocationState marked = markedOn(entry);
            if (marked != null && !marked.equals(allocation)) {
                onChange.accept(marked);
            }
        }
    }
}
