package dev.allocsync.sync.decide;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.ReachableCheck;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Verdict;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Planner;
import dev.allocsync.plan.Successors;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.ProbeNeed;
import dev.allocsync.sync.RunningProbe;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides on one allocation from its view alone. It keeps nothing, so the same view always gives the same decision. */
public final class Decider {
    private final AllocationView view;

    private Decider(AllocationView view) {
        this.view = view;
    }

    public static Decision decide(AllocationView view) {
        return new Decider(view).decide();
    }

    private Decision decide() {
        Resolved desired = view.desired();
        Observed observed = observe();
        Plan whole = planOf(observed);
        Plan writable = whole.without(change -> mustWait(topicOf(change)) || awaitsProbe(change));
        Successors successors = successorsOf(whole);
        // Removals follow the registrations in any case, and tell until then where those belong.
        Plan plan = desired != null && writable.registrations().isEmpty()
                ? writable.without(
                        change -> change instanceof Change.Deregister && !successors.letGo(change.entry(), desired))
                : writable;
        boolean isPending = whole.hasEdits() || !whole.blocked().isEmpty() || view.isBeingEdited();
        Assessor assessor = new Assessor(observed, view.failedBefore(), view.timeOfDay());
        Assessment assessment = assessor.assess(desired, whole, view.agentProblem());
        if (view.trial() != null && !view.trial().followsNewer()) {
            // The newer spec may well mend them, and its status must not say that it is invalid.
            assessment = assessment.withoutProblems();
        }
        return new Decision(
                plan,
                urgencyOfEdits(plan),
                successors,
                Presence.byService(view, plan),
                isPending,
                !isPending && whole.health().isEmpty() && !isWaiting(),
                failedWritesOf(whole),
                successors == Successors.UNPROVEN ? new SuccessorHealth(view, whole).awaitedReads() : List.of(),
                assessment,
                desired == null || !isHealthKnown() || !mayEvict()
                        ? List.of()
                        : assessor.readings(
                                desired,
                                assessment,
                                Iterables.any(
                                        view.entries(), one -> one.location().changedAt() > 0)));
    }

    private Plan planOf(Observed observed) {
        if (view.access() == null) {
            return OrphanHealth.plan(view);
        }
        return view.desired() == null ? Planner.planGone(observed.entries()) : Planner.plan(view.desired(), observed);
    }

    /** An entry that is critical anyway gets its readiness and its probe's result in one write. */
    private boolean awaitsProbe(Change change) {
        return change instanceof Change.SetHealth health
                && health.before().ownHealth() == Health.CRITICAL
                && view.desired() != null
                && Iterables.any(
                        view.desired().instances(),
                        instance -> instance.id().equals(change.entry().id()) && view.awaitsProbe(instance));
    }

    /** Whether each check that an edit has changed passes in Consul, or has been probed. */
    private boolean hasFirstResults() {
        Trial trial = view.trial();
        return trial == null
                || view.entries().stream()
                        .flatMap(one -> one.entry().checks().stream())
                        .filter(state -> trial.changedChecks().contains(state.id())
                                && state.status() != Health.PASSING
                                && state.output().isEmpty())
                        .map(state -> view.probes().get(state.id()))
                        .allMatch(running -> running != null && running.hasAnswered() && !running.isCounting());
    }

    /** How far its own instances are. */
    private Successors successorsOf(Plan whole) {
        if (view.desired() == null) {
            return Successors.STANDING;
        }
        if (!whole.registrations().isEmpty()) {
            return Successors.BEING_WRITTEN;
        }
        if (!whole.isWhole()) {
            return Successors.LACKING;
        }
        return hasFirstResults() && (whole.removals().isEmpty() || new SuccessorHealth(view, whole).isProven())
                ? Successors.STANDING
                : Successors.UNPROVEN;
    }

    /** Whether its edit is only put off, until a host name has been looked up. */
    private boolean isWaiting() {
        return view.desired() != null
                && Iterables.any(view.desired().problems(), problem -> problem.reason() == Reason.PROGRESSING);
    }

    private Observed observe() {
        Set<String> blocked = new HashSet<>(0);
        Set<String> leaving = new HashSet<>(0);
        for (Instance instance :
                view.desired() == null ? List.<Instance>of() : view.desired().instances()) {
            EntryView entry = view.entryOf(instance);
            if (entry != null && entry.isLeaving()) {
                leaving.add(instance.id());
            }
            if (isBlocked(instance, entry)) {
                blocked.add(instance.id());
            }
        }
        Set<String> agents = new HashSet<>(0);
        for (EntryView entry : view.entries()) {
            if (entry.location().isAgent()) {
                agents.add(entry.location().name());
            }
        }
        return new Observed(
                view.install().cluster(),
                Lists.transform(view.entries(), EntryView::entry),
                verdicts(),
                view.setTags(),
                view.catalogMark(),
                blocked,
                leaving,
                agents.isEmpty()
                        ? Observed.Agents.NONE
                        : new Observed.Agents(
                                agents,
                                view.agentMark(),
                                view.networkProbes().keySet(),
                                Maps.filterValues(
                                                view.probes(),
                                                running ->
                                                        running.role() == ProbeNeed.Role.FIRST_LOOK && running.passes())
                                        .keySet(),
                                view.trial() == null ? Set.of() : view.trial().changedChecks()));
    }

    /** Of an agent's check, only a pass counts. A probe that is still counting its successes says nothing yet. */
    private Map<String, Verdict> verdicts() {
        return Maps.transformValues(
                Maps.filterValues(
                        view.probes(), running -> running.role() == ProbeNeed.Role.HEALTH || running.passes()),
                running -> running.isCounting() ? Verdict.unknown(Health.CRITICAL, "") : running.verdict());
    }

    /** An instance that is not in the cache may be at a location that has not been read. */
    private boolean isBlocked(Instance instance, @Nullable EntryView entry) {
        LocationView location = destinationOf(entry);
        return (entry == null && !view.install().isComplete())
                || (entry != null && ReachableCheck.isOn(entry.entry()) && !knowsBetterThanAGuard())
                || (location != null && !location.takesRegistrations())
                || view.awaitsProbe(instance)
                || mustWait(WriteTopic.of(instance, location));
    }

    /** A registration removes a guard's check, and the entry's own statuses may be from before the instance died. */
    private boolean knowsBetterThanAGuard() {
        return !view.install().isCutOff() && Iterables.all(view.probes().values(), RunningProbe::hasAnswered);
    }

    /** Null for a catalog node that has yet to be chosen. */
    private @Nullable LocationView destinationOf(@Nullable EntryView entry) {
        return entry == null || entry.isLeaving() ? view.home() : entry.location();
    }

    private WriteTopic topicOf(Change change) {
        return WriteTopic.of(change, view.locationOf(change.entry()));
    }

    private boolean mustWait(WriteTopic topic) {
        return !view.failedWrites().isEmpty()
                && Iterables.any(
                        topic.withItsLike(), one -> !view.failedWrites().getOrDefault(one, true));
    }

    private List<WriteTopic> failedWritesOf(Plan whole) {
        if (view.failedWrites().isEmpty()) {
            return List.of();
        }
        Stream<WriteTopic> ofRegistrations = Stream.concat(
                        whole.registrations().stream().map(Change.Register::instance), whole.blocked().stream())
                .map(instance -> WriteTopic.of(instance, destinationOf(view.entryOf(instance))));
        return Streams.concat(
                        ofRegistrations,
                        whole.health().stream().map(this::topicOf),
                        whole.removals().stream().map(this::topicOf))
                .flatMap(topic -> topic.withItsLike().stream())
                .filter(view.failedWrites()::containsKey)
                .toList();
    }

    /** A registration that takes a dead address or a wrong health out of Consul, or that a removal waits for, is as urgent as that. */
    private @Nullable Urgency urgencyOfEdits(Plan plan) {
        Resolved desired = view.desired();
        if (desired == null || plan.registrations().isEmpty()) {
            return plan.removals().isEmpty() ? null : Urgency.REMOVAL;
        }
        if (Iterables.any(
                        plan.removals(),
                        removal -> !desired.mayBeAt(removal.entry().origin()))
                || Iterables.any(plan.registrations(), Decider::correctsAddressOrHealth)) {
            return Urgency.REMOVAL;
        }
        return view.cause() == Cause.EDIT ? Urgency.EDIT : Urgency.DRIFT;
    }

    /** A change of health alone is planned besides, unless the entry is unsettled or gains or loses a check. */
    private static boolean correctsAddressOrHealth(Change.Register change) {
        Entry before = change.before();
        Entry after = change.entry();
        return before != null
                && (!before.origin().equals(after.origin())
                        || (before.ownHealth() != after.ownHealth()
                                && (!before.settled()
                                        || before.checks().size()
                                                != after.checks().size())));
    }

    private boolean mayEvict() {
        return !view.isEditWaiting() && (view.trial() == null || view.trial().followsNewer());
    }

    private boolean isHealthKnown() {
        return !view.install().isCutOff()
                && !view.install().isDown()
                && Iterables.all(view.entries(), one -> one.location().isHealthKnown());
    }
}
