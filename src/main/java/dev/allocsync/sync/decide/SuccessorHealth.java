package dev.allocsync.sync.decide;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.RunningProbe;
import java.util.List;
import java.util.stream.Stream;

/** Judges whether consumers would get all that they get now if an allocation's old entries went. */
final class SuccessorHealth {
    private final AllocationView view;
    private final Plan plan;
    private final List<Entry> leftovers;

    SuccessorHealth(AllocationView view, Plan plan) {
        this.view = view;
        this.plan = plan;
        leftovers = Lists.transform(plan.removals(), Change::entry);
    }

    boolean isProven() {
        return plan.health().stream().noneMatch(this::isRecoveryOfSuccessor)
                && successors().allMatch(one -> isSafeToLeaveAlone(one) && !mayBeOutdated(one));
    }

    /** The reads that could prove it. Any other proof changes an entry or a verdict. */
    List<Decision.AwaitedRead> awaitedReads() {
        return successors()
                .filter(one -> mayBeOutdated(one) || mayKeepOldOutput(one))
                .map(one -> new Decision.AwaitedRead(one.location().name(), mayBeOutdated(one)))
                .toList();
    }

    private Stream<EntryView> successors() {
        return view.entries().stream().filter(one -> !leftovers.contains(one.entry()));
    }

    private boolean isRecoveryOfSuccessor(Change.SetHealth change) {
        return change.entry().ownHealth().compareTo(change.before().ownHealth()) < 0
                && !leftovers.contains(change.before());
    }

    /** Another process has written an entry of the allocation since this one was read, and may have removed this one. */
    private boolean mayBeOutdated(EntryView successor) {
        return successor.readAt() < view.surprisedAt()
                && Iterables.any(
                        leftovers,
                        old -> !old.location().equals(successor.location().name()));
    }

    private boolean isSafeToLeaveAlone(EntryView successor) {
        // After a change of its member, what the cache has of an agent may be gone.
        if (successor.location().route() == LocationView.Route.UNREAD_MEMBER) {
            return false;
        }
        Entry entry = successor.entry();
        boolean isUnprobed = awaitsFirstProbe(successor) || mayKeepOldOutput(successor);
        return leftovers.stream()
                .noneMatch(old -> (isUnprobed && mayKnowBetter(old, entry)) || passesWhereItsCopyFails(old, entry));
    }

    /** Whether a check of the entry fails only by what it was registered with. */
    private boolean awaitsFirstProbe(EntryView successor) {
        return failingNetworkChecksOf(successor.entry()).anyMatch(state -> {
            RunningProbe running = view.probes().get(state.id());
            return successor.location().isAgent()
                    ? state.output().isEmpty()
                    : running != null && !running.hasAnswered();
        });
    }

    /** An agent that starts makes each check critical, and keeps its old output until it has probed. */
    private boolean mayKeepOldOutput(EntryView successor) {
        long changedAt = successor.location().changedAt();
        return changedAt > 0
                && failingNetworkChecksOf(successor.entry())
                        .filter(state -> !state.output().isEmpty())
                        .map(state -> requireNonNull(view.networkProbes().get(state.id()))
                                .schedule())
                        .anyMatch(schedule -> successor.readAt() - changedAt
                                < schedule.interval().plus(schedule.timeout()).toNanos());
    }

    private Stream<Entry.CheckState> failingNetworkChecksOf(Entry entry) {
        return entry.checks().stream()
                .filter(state ->
                        state.status() != Health.PASSING && view.networkProbes().containsKey(state.id()));
    }

    /**
     * The operator and an agent can disagree: for a moment after a recovery, or for as long as only one reaches the
     * target. So can two entries on an agent, where one has kept a status from an earlier life until its next probe.
     */
    private boolean passesWhereItsCopyFails(Entry old, Entry copy) {
        boolean mayDisagree = old.id().equals(copy.id())
                ? isOnAgent(old) != isOnAgent(copy)
                : isOnAgent(copy) && isProbedByAgent(old) && old.definition().isAtPlaceOf(copy.definition());
        return old.health() == Health.PASSING
                && mayDisagree
                && failingNetworkChecksOf(copy)
                        .anyMatch(check ->
                                Iterables.any(old.checks(), its -> its.id().endsWith(Marks.hashOf(check.id()))));
    }

    /** Nothing probes what only the catalog has, or what is halfway through its removal, so that would pass for ever. */
    private boolean isProbedByAgent(Entry entry) {
        return isOnAgent(entry)
                && entry.settled()
                && !entry.definition().hashMark().isEmpty();
    }

    /**
     * Whether an old entry should outlast the first probe of its successor, which fails until then. What we know of its
     * own health may be stale when the instance changes hands between the operator and an agent.
     */
    private boolean mayKnowBetter(Entry old, Entry successor) {
        return old.definition().isAtPlaceOf(successor.definition())
                && (isOnAgent(old) != isOnAgent(successor)
                        || (old.ownHealth() == Health.PASSING && !old.location().equals(successor.location())));
    }

    private boolean isOnAgent(Entry entry) {
        return view.locationOf(entry).isAgent();
    }
}
