package dev.allocsync.sync.machine;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.model.Entry;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.MemberAgent;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * What has changed: the allocations to decide on again, and the workloads to report on again. Nothing else is looked
 * at, so a change costs only what it changes.
 */
final class Agenda {
    private final Parts parts;
    private final Set<AllocationKey> undecided = new LinkedHashSet<>();
    private final Set<Workload> unreported = new LinkedHashSet<>();

    /** By location, those that are decided on again after its next read. */
    private final SetMultimap<String, AllocationKey> awaitingRead = LinkedHashMultimap.create();

    /** Those that could not be decided on, and are tried again in the next resync. */
    private final Set<AllocationKey> faulty = new LinkedHashSet<>();

    Agenda(Parts parts) {
        this.parts = parts;
    }

    boolean hasUndecided() {
        return !undecided.isEmpty();
    }

    boolean isFaulty(AllocationKey allocation) {
        return faulty.contains(allocation);
    }

    void decide(AllocationKey allocation) {
        undecided.add(allocation);
    }

    void decide(Workload workload, Collection<String> names) {
        names.stream().map(workload::find).filter(Objects::nonNull).forEach(this::decide);
    }

    /** An entry concerns the allocation that its marks name, and the one that wants its ID. */
    void decideFor(Collection<Entry> entries) {
        for (Entry entry : entries) {
            decideForMarks(entry);
            AllocationKey wanting = parts.declared().wanting(entry.id());
            if (wanting != null) {
                decide(wanting);
            }
        }
    }

    void decideForMarks(Entry entry) {
        if (entry.isOwnedBy(parts.step().cluster())) {
            decide(parts.workloads().add(entry.workload()).add(entry.allocation()));
        }
    }

    /** Those that have an entry there, have reserved a place there, or belong there. */
    void decideAt(KnownLocation location) {
        decideFor(location.entries());
        undecided.addAll(parts.placement().reservedAt(location));
        if (location instanceof MemberAgent agent) {
            undecided.addAll(agent.allocations());
        }
    }

    void decideAll() {
        parts.workloads().all().forEach(workload -> undecided.addAll(workload.allocations()));
        reportAll();
    }

    void decideAfterRead(String location, AllocationKey allocation) {
        awaitingRead.put(location, allocation);
    }

    void wasRead(String location) {
        undecided.addAll(awaitingRead.removeAll(location));
    }

    void decideInNextResync(AllocationKey allocation) {
        faulty.add(allocation);
    }

    void decided(AllocationKey allocation) {
        faulty.remove(allocation);
    }

    void resyncBegan() {
        undecided.addAll(faulty);
    }

    void report(Workload workload) {
        unreported.add(workload);
    }

    void reportAll() {
        unreported.addAll(parts.workloads().all());
    }

    /** They have no allocation left that a change of an agent would have decided on again. */
    void reportDeletions() {
        parts.workloads().all().stream()
                .filter(workload -> parts.declared().isDeleting(workload.key()))
                .forEach(this::report);
    }

    List<AllocationKey> undecided() {
        return List.copyOf(undecided);
    }

    List<AllocationKey> takeUndecided() {
        return take(undecided);
    }

    List<Workload> takeUnreported() {
        return take(unreported);
    }

    private static <T> List<T> take(Set<T> items) {
        // Not by clearing it, which costs as much as the set has ever held.
        return ImmutableList.copyOf(Iterables.consumingIterable(items));
    }
}
