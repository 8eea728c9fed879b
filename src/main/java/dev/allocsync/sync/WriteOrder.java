package dev.allocsync.sync;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Resolved;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Decides how urgent an allocation's next write is, and when an old entry may go. */
final class WriteOrder {
    private static final Comparator<LocationState> MOST_WRITABLE =
            comparing((LocationState location) -> !location.isWritable()).thenComparing(location -> location.isAgent);

    private final Locations locations;
    private final Probes probes;
    private final WorkQueue queue;

    WriteOrder(Locations locations, Probes probes, WorkQueue queue) {
        this.locations = locations;
        this.probes = probes;
        this.queue = queue;
    }

    /**
     * @param whole its plan with the changes that wait out a back-off
     * @param isPaired whether it is known by now which allocation replaces it, if any does
     */
    void enqueue(AllocationState allocation, Plan whole, List<Entry> entries, boolean isPaired) {
        Plan plan = allocation.plan;
        WorkQueue.Place health = plan.health().isEmpty() ? null : placeOf(WorkQueue.Kind.HEALTH, plan.health());
        WorkQueue.Place edit = null;
        if (!plan.registrations().isEmpty()) {
            edit = placeOf(kindOfRegistrations(allocation), plan.registrations());
        } else if (!plan.removals().isEmpty() && mayRemove(allocation, whole, entries, isPaired)) {
            edit = placeOf(WorkQueue.Kind.REMOVAL, plan.removals());
        }
        queue.set(allocation, health, edit);
    }

    /** An entry that may be serving goes only once what replaces it is known to be in Consul, with its health. */
    private boolean mayRemove(AllocationState allocation, Plan whole, List<Entry> entries, boolean isPaired) {
        Resolved desired = allocation.desired;
        if (desired == null) {
            return allocation.successor == null && isPaired;
        }
        Entry going = allocation.plan.removals().get(0).entry();
        if (allocation.plan.removals().stream()
                .noneMatch(removal -> desired.mayBeAt(removal.entry().origin()))) {
            return true;
        }
        List<Entry> leftovers = Lists.transform(whole.removals(), Change::entry);
        boolean mayRemove = whole.health().stream()
                .noneMatch(change ->
                        change.entry().ownHealth().compareTo(change.before().ownHealth()) < 0
                                && !leftovers.contains(change.before()));
        for (Entry entry : entries) {
            mayRemove &= leftovers.contains(entry) || isSafeToLeaveAlone(allocation, entry, leftovers);
        }
        for (Entry entry : entries) {
            LocationState location = locations.get(entry.location());
            if (!location.name.equals(going.location())
                    && location.lastReadStart < allocation.unknownEntryFoundAt
                    && !leftovers.contains(entry)) {
                location.awaitingRead.add(allocation);
                location.hurry();
                mayRemove = false;
            }
        }
        return mayRemove;
    }

    private boolean isSafeToLeaveAlone(AllocationState allocation, Entry entry, List<Entry> leftovers) {
        LocationState location = locations.get(entry.location());
        // After a change of its member, what the cache has of an agent may be gone.
        if (location.member != null && !location.member.isWritable()) {
            return false;
        }
        boolean isUnprobed = probes.awaitsFirstProbe(allocation, entry);
        return leftovers.stream()
                .noneMatch(old ->
                        (isUnprobed && mayKnowBetter(old, entry)) || passesWhereItsCopyFails(allocation, old, entry));
    }

    /**
     * The operator and an agent can disagree: for a moment after a recovery, or for as long as only one reaches the
     * target. So can two entries on an agent, where one has kept a status from an earlier life until its next probe.
     */
    private boolean passesWhereItsCopyFails(AllocationState allocation, Entry old, Entry copy) {
        boolean mayDisagree = old.id().equals(copy.id())
                ? locations.isOnAgent(old) != locations.isOnAgent(copy)
                : locations.isOnAgent(copy) && isProbedByAgent(old) && isSamePlace(old, copy);
        return old.health() == Health.PASSING
                && mayDisagree
                && copy.checks().stream()
                        .anyMatch(check -> check.status() != Health.PASSING
                                && Iterables.any(old.checks(), its -> its.id().endsWith(Marks.hashOf(check.id())))
                                && Probes.isOverNetwork(allocation, check.id()));
    }

    /** Nothing probes what only the catalog has, or what is halfway through its removal, so that would pass for ever. */
    private boolean isProbedByAgent(Entry entry) {
        return locations.isOnAgent(entry)
                && entry.settled()
                && !entry.definition().hashMark().isEmpty();
    }

    private static boolean isSamePlace(Entry one, Entry other) {
        return one.definition().address().equals(other.definition().address())
                && one.definition().port() == other.definition().port();
    }

    /**
     * Whether an old entry should outlast the first probe of its successor, which fails until then. What we know of its
     * own health may be stale when the instance changes hands between the operator and an agent.
     */
    private boolean mayKnowBetter(Entry old, Entry successor) {
        return isSamePlace(old, successor)
                && (locations.isOnAgent(old) != locations.isOnAgent(successor)
                        || (old.ownHealth() == Health.PASSING && !old.location().equals(successor.location())));
    }

    /** One that takes a dead address or a wrong health out of Consul, or that a removal waits for, is as urgent as that. */
    private static WorkQueue.Kind kindOfRegistrations(AllocationState allocation) {
        Resolved desired = requireNonNull(allocation.desired);
        Plan plan = allocation.plan;
        boolean isUrgent = !allocation.predecessors.isEmpty()
                || Iterables.any(
                        plan.removals(),
                        removal -> !desired.mayBeAt(removal.entry().origin()));
        for (Change.Register change : plan.registrations()) {
            Entry before = change.before();
            isUrgent |= before != null
                    && (!before.origin().equals(change.entry().origin())
                            || (before.ownHealth() != change.entry().ownHealth()
                                    && (!before.settled()
                                            || before.checks().size()
                                                    != change.entry().checks().size())));
        }
        if (isUrgent) {
            return WorkQueue.Kind.REMOVAL;
        }
        return allocation.cause == AllocationState.Cause.EDIT ? WorkQueue.Kind.EDIT : WorkQueue.Kind.DRIFT;
    }

    /** An agent that is out of reach must not hold up the allocation's changes elsewhere. */
    private WorkQueue.Place placeOf(WorkQueue.Kind kind, List<? extends Change> changes) {
        return new WorkQueue.Place(
                kind,
                Collections.min(
                        Lists.transform(
                                changes, change -> locations.get(change.entry().location())),
                        MOST_WRITABLE));
    }
}
