package dev.allocsync.sync.write;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The writes that are under way, and those in doubt: their outcome is not known until their location has been read
 * again. An allocation has one such write at most, so its writes cannot overtake each other.
 */
public final class OpenWrites {
    private final Map<AllocationKey, Lane> busy = new HashMap<>();

    /** Has a workload once for each of its allocations in {@link #busy}. */
    private final Multiset<WorkloadKey> workloads = HashMultiset.create();

    // By location. Each allocation in one of these two is busy.
    private final ListMultimap<String, Effect.Write> underWay = ArrayListMultimap.create();
    private final SetMultimap<String, AllocationKey> inDoubt = LinkedHashMultimap.create();

    /** By the location of each read that is under way. */
    private final Map<String, Overlap> reads = new HashMap<>();

    /**
     * How a read stands to the writes at its location.
     *
     * @param overtaken the IDs that were being written at some time during the read, so that it may be out of date on them
     * @param settled those that were in doubt when it began, so that it shows what became of their writes
     */
    public record Overlap(Set<String> overtaken, List<AllocationKey> settled) {}

    public boolean isBusy(AllocationKey allocation) {
        return busy.containsKey(allocation);
    }

    public boolean isBusy(WorkloadKey workload) {
        return workloads.contains(workload);
    }

    public boolean isBeingEdited(AllocationKey allocation) {
        return busy.get(allocation) == Lane.EDITS;
    }

    public Set<String> busyLocations() {
        return Sets.union(underWay.keySet(), inDoubt.keySet());
    }

    public boolean hasDoubtAt(String location) {
        return inDoubt.containsKey(location);
    }

    public boolean isAnyUnderWay() {
        return !underWay.isEmpty();
    }

    /** Whether an entry may yet turn up with that token's mark. */
    public boolean mayWriteWith(String mark) {
        return !inDoubt.isEmpty()
                || itemsOf(underWay.values())
                        .anyMatch(item -> item.change().entry().writer().equals(mark));
    }

    /** The write has been answered. Those that are not in doubt are free for their next. */
    public void ended(Effect.Write request, Collection<AllocationKey> unknown) {
        underWay.get(request.location())
                .removeIf(one ->
                        one.items().get(0).key().equals(request.items().get(0).key()));
        inDoubt.putAll(request.location(), unknown);
        for (Effect.Write.Item item : request.items()) {
            if (!inDoubt.containsEntry(request.location(), item.key())) {
                free(item.key());
            }
        }
    }

    public void readStarted(String location) {
        Set<String> beingWritten = itemsOf(underWay.get(location))
                .map(item -> item.change().entry().id())
                .collect(toCollection(HashSet::new));
        reads.put(location, new Overlap(beingWritten, List.copyOf(inDoubt.get(location))));
    }

    public Overlap readEnded(String location) {
        return requireNonNull(reads.remove(location));
    }

    /** Call it once the cache has a whole read of the location. */
    public void settle(String location, Overlap read) {
        for (AllocationKey allocation : read.settled()) {
            inDoubt.remove(location, allocation);
            free(allocation);
        }
    }

    public void checkInvariants() {
        List<AllocationKey> open = Stream.concat(
                        underWay.values().stream()
                                .flatMap(write -> write.items().stream()
                                        .map(Effect.Write.Item::key)
                                        .distinct()),
                        inDoubt.values().stream())
                .toList();
        verify(
                open.size() == busy.size() && busy.keySet().containsAll(open),
                "the busy allocations are %s, and not %s",
                busy,
                open);
        verify(
                workloads.equals(ImmutableMultiset.copyOf(Lists.transform(open, AllocationKey::workload))),
                "the count of busy allocations is wrong");
    }

    Lane laneOf(Effect.Write request) {
        return requireNonNull(busy.get(request.items().get(0).key()));
    }

    /** How many are under way there. */
    int count(String location, Lane lane) {
        return underWay.containsKey(location)
                ? Iterables.size(Iterables.filter(underWay.get(location), write -> laneOf(write) == lane))
                : 0;
    }

    void started(Effect.Write request, Lane lane) {
        underWay.put(request.location(), request);
        Overlap read = reads.get(request.location());
        for (Effect.Write.Item item : request.items()) {
            if (busy.put(item.key(), lane) == null) {
                workloads.add(item.workload());
            }
            if (read != null) {
                read.overtaken().add(item.change().entry().id());
            }
        }
    }

    private void free(AllocationKey allocation) {
        if (busy.remove(allocation) != null) {
            workloads.remove(allocation.workload());
        }
    }

    private static Stream<Effect.Write.Item> itemsOf(Collection<Effect.Write> requests) {
        return requests.stream().flatMap(request -> request.items().stream());
    }
}
