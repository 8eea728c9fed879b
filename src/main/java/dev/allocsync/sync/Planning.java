package dev.allocsync.sync;

import com.google.common.collect.Iterables;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Planner;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Knows the workloads, and plans each allocation that an input has touched. That gives its work, its probes and its
 * share of the status. Nothing else is planned, so a change costs only what it changes.
 */
final class Planning {
    private static final Problem FAULT =
            new Problem(Reason.INTERNAL_ERROR, "the operator failed on this workload; see its log");

    final Map<WorkloadKey, WorkloadState> workloads = new LinkedHashMap<>();
    final EntryCache cache;

    private final Step step;
    private final Locations locations;
    private final Members members;
    private final WorkQueue queue;
    private final HostVetting hosts;
    private final Probes probes;
    private final WriteOrder order;
    private final Set<AllocationState> unplanned = new LinkedHashSet<>();
    private final Set<AllocationState> faulty = new LinkedHashSet<>();
    private final Set<WorkloadState> unreported = new LinkedHashSet<>();

    /** Those whose new version has not been held against Consul yet. */
    private final Set<WorkloadState> unpaired = new LinkedHashSet<>();

    private boolean hasStarted;
    private boolean wasComplete;

    /** Entries of undeclared workloads up to this version are known to be dead; 0 if none is. */
    private long deadUpTo;

    private boolean isCutOff;

    Planning(Step step, Locations locations, Members members, WorkQueue queue) {
        this.members = members;
        this.step = step;
        this.locations = locations;
        this.queue = queue;
        hosts = new HostVetting(step);
        probes = new Probes(step, locations);
        order = new WriteOrder(locations, probes, queue);
        cache = new EntryCache(step.cluster(), locations, this::workload, this::replan);
    }

    WorkloadState workload(WorkloadKey key) {
        return workloads.computeIfAbsent(key, WorkloadState::new);
    }

    void declare(Declaration next) {
        WorkloadState workload = workload(next.key());
        Declaration before = workload.declaration;
        boolean isNewVersion = before == null || !before.version().equals(next.version());
        boolean isNewAccess = !workload.access().equals(next.access());
        workload.declaration = next.withoutAllocations();
        Set<String> gone =
                next.complete() ? new LinkedHashSet<>(workload.allocations.keySet()) : new TreeSet<>(next.gone());
        for (Resolved resolved : next.desired().allocations()) {
            gone.remove(resolved.allocation().name());
            want(workload.allocation(resolved.allocation().name()), resolved);
        }
        gone.stream()
                .map(workload.allocations::get)
                .filter(Objects::nonNull)
                .toList()
                .forEach(allocation -> want(allocation, null));
        if (isNewVersion || isNewAccess) {
            workload.backoff.clear().forEach(this::replan);
            workload.awaitsAll = true;
            for (AllocationState allocation : workload.allocations.values()) {
                if (before == null
                        || isNewAccess
                        || !allocation.plan.isEmpty()
                        || workload.pending.contains(allocation)) {
                    edit(allocation);
                }
            }
            workload.declaredAt = Math.min(workload.declaredAt, step.now());
        }
        if (isNewVersion) {
            unpaired.add(workload);
        }
        if (!workload.declaration.equals(before)) {
            report(workload);
        }
    }

    /** Its entries stay, and become orphans. */
    void forget(WorkloadState workload) {
        workload.declaration = null;
        workload.backoff.clear();
        List.copyOf(workload.allocations.values()).forEach(allocation -> cache.want(allocation, null));
        report(workload);
    }

    /** Nothing is registered for the workload until a declaration brings another token. */
    void withholdAccess(WorkloadState workload) {
        Declaration declaration = workload.declaration;
        if (declaration != null) {
            workload.declaration =
                    declaration.with(new Access.Withheld(new Problem(Reason.PROGRESSING, "identity: logging in")));
            workload.allocations.values().forEach(this::replan);
            report(workload);
        }
    }

    void probed(WorkloadKey key, String name, String checkId, Verdict verdict) {
        WorkloadState workload = workloads.get(key);
        AllocationState allocation = workload == null ? null : workload.allocations.get(name);
        if (allocation != null && allocation.probes.containsKey(checkId)) {
            allocation.probes.computeIfPresent(
                    checkId, (id, running) -> new AllocationState.RunningProbe(running.probe(), verdict));
            replan(allocation);
            if (!allocation.readings.isEmpty()) {
                // The restart rule must hear of a pass, however brief.
                plan(allocation);
            }
        }
    }

    void lookedUp(String host, List<InetAddress> addresses) {
        hosts.lookedUp(host, addresses).stream()
                .filter(user -> user.desired != null)
                .forEach(this::replan);
    }

    void setDeadUpTo(long version) {
        if (deadUpTo != version) {
            deadUpTo = version;
            replanAll();
        }
    }

    boolean hasUnplanned() {
        return hasStarted && !unplanned.isEmpty();
    }

    boolean hasFailingWrites() {
        return workloads.values().stream().anyMatch(workload -> !workload.backoff.isEmpty());
    }

    boolean isCutOff() {
        return isCutOff;
    }

    void setCutOff(boolean cutOff) {
        if (isCutOff != cutOff) {
            isCutOff = cutOff;
            replanAll();
        }
    }

    /**
     * Whether Consul has the health of everything that is declared: each probe has had a result, and nothing waits but
     * for edits.
     *
     * @param waitsForUndeclared whether a workload that has only entries may yet be declared
     */
    boolean isHealthCurrent(boolean waitsForUndeclared) {
        return locations.isComplete()
                && !locations.hasOutage()
                && unplanned.isEmpty()
                && workloads.values().stream()
                        .allMatch(workload ->
                                !(waitsForUndeclared && workload.declaration == null && workload.entries > 0)
                                        && workload.allocations.values().stream()
                                                .allMatch(Planning::isHealthCurrent));
    }

    private static boolean isHealthCurrent(AllocationState allocation) {
        return allocation.plan.health().isEmpty()
                && (allocation.desired != null || allocation.plan.removals().isEmpty())
                && allocation.verdicts().values().stream()
                        .allMatch(
                                verdict -> verdict.known() || !verdict.output().isEmpty());
    }

    void replan(AllocationState allocation) {
        unplanned.add(allocation);
    }

    void replanIf(Predicate<AllocationState> which) {
        workloads
                .values()
                .forEach(workload ->
                        workload.allocations.values().stream().filter(which).forEach(this::replan));
    }

    void replanAll() {
        workloads.values().forEach(workload -> unplanned.addAll(workload.allocations.values()));
        reportAll();
    }

    /** For another token, or a Consul that was away: what failed before may work now. */
    void startAfresh() {
        workloads.values().forEach(workload -> workload.backoff.clear());
        replanAll();
    }

    void retryAll() {
        workloads
                .values()
                .forEach(workload -> workload.backoff.takeDue(Step.NEVER).forEach(this::replan));
        reportAll();
    }

    /** What is done once in each resync. */
    void refresh() {
        hosts.refresh();
        unplanned.addAll(faulty);
    }

    void report(WorkloadState workload) {
        unreported.add(workload);
    }

    void reportAll() {
        unreported.addAll(workloads.values());
    }

    /** Plans what has changed, and returns the workloads whose status may have. */
    List<WorkloadState> advance() {
        // At the start there is nothing to compare with, unless it is to tell why.
        hasStarted |= locations.isComplete() || locations.hasOutage();
        if (!hasStarted) {
            return List.of();
        }
        if (locations.isComplete() && !wasComplete) {
            replanAll();
        }
        wasComplete = locations.isComplete();
        if (locations.isLoaded()) {
            unpaired.forEach(this::pairSuccessors);
            unpaired.clear();
        }
        while (!unplanned.isEmpty()) {
            List<AllocationState> due = List.copyOf(unplanned);
            unplanned.clear();
            due.forEach(this::plan);
        }
        List<WorkloadState> changed = List.copyOf(unreported);
        unreported.clear();
        return changed;
    }

    private void want(AllocationState allocation, @Nullable Resolved desired) {
        if (!Objects.equals(allocation.desired, desired)) {
            cache.want(allocation, desired);
            edit(allocation);
            allocation.workload.declaredAt = Math.min(allocation.workload.declaredAt, step.now());
        }
    }

    private void edit(AllocationState allocation) {
        allocation.setCause(AllocationState.Cause.EDIT);
        replan(allocation);
    }

    /**
     * Where an edit replaces allocations, each that goes lets one that comes go first, so that the service is never
     * empty. A Pod that dies waits for nothing.
     */
    private void pairSuccessors(WorkloadState workload) {
        Collection<AllocationState> all = workload.allocations.values();
        Iterator<AllocationState> coming = Iterables.cycle(all.stream()
                        .filter(one ->
                                one.desired != null && !one.desired.instances().isEmpty() && one.marked.isEmpty())
                        .toList())
                .iterator();
        for (AllocationState going : all) {
            if (going.desired != null || going.marked.isEmpty()) {
                continue;
            }
            replan(going);
            if (going.successor == null && coming.hasNext()) {
                AllocationState successor = coming.next();
                successor.predecessors = successor.predecessors.isEmpty() ? new ArrayList<>() : successor.predecessors;
                successor.predecessors.add(going);
                going.successor = successor;
                replan(successor);
            }
        }
    }

    private void plan(AllocationState allocation) {
        WorkloadState workload = allocation.workload;
        if (!allocation.equals(workload.allocations.get(allocation.name))) {
            return;
        }
        workload.backoff.release(allocation);
        faulty.remove(allocation);
        try {
            compare(allocation);
        } catch (RuntimeException fault) {
            // One allocation must not hold up the others.
            step.emit(new Effect.Log(
                    Level.ERROR, workload.key, "Cannot plan an allocation; trying again at the next resync", fault));
            faulty.add(allocation);
            allocation.plan = Plan.NOTHING;
            queue.set(allocation, null, null);
            assess(allocation, allocation.assessment.with(allocation.desired, FAULT));
        }
        if (allocation.isObsolete()) {
            workload.allocations.remove(allocation.name);
        }
        report(workload);
    }

    private void compare(AllocationState allocation) {
        WorkloadState workload = allocation.workload;
        members.assign(allocation);
        List<Entry> entries = cache.of(allocation);
        Resolved desired = allocation.desired == null ? null : hosts.vet(allocation, allocation.desired, entries);
        probes.follow(allocation, desired, entries);
        List<Instance> blocked = new ArrayList<>(0);
        Observed observed = new Observed(
                step.cluster(),
                entries,
                allocation.verdicts(),
                writerFor(workload.access()),
                instance -> isBlocked(allocation, instance, entries) && blocked.add(instance),
                entry -> locations.isLeaving(allocation, entry),
                new Observed.Agents(
                        locations::isOnAgent,
                        locations.agentMarkFor(workload.access()),
                        checkId -> Probes.isOverNetwork(allocation, checkId)));
        Plan whole = workload.declaration == null
                ? Planner.planDead(Iterables.filter(
                        entries, entry -> entry.version() <= deadUpTo && deadUpTo > 0 && !locations.isOnAgent(entry)))
                : Planner.plan(desired, observed);
        allocation.plan = locations.place(
                allocation,
                whole.without(change -> workload.backoff.blocks(
                        allocation, change, locations.get(change.entry().location()))));
        trackProgress(allocation, whole, !blocked.isEmpty());
        order.enqueue(allocation, whole, entries, !unpaired.contains(workload));
        List<FailingCheck> earlier = workload.isAssessed || workload.recalled.isEmpty()
                ? allocation.assessment.failing()
                : workload.recalled;
        Assessor assessor = new Assessor(observed, earlier, step.timeOfDay());
        Assessment assessment = assessor.assess(
                desired,
                whole,
                allocation.agent == null
                        ? null
                        : Members.stateOf(allocation.agent).problem());
        if (workload.isAssessed && desired != null) {
            workload.health.assessed(allocation.assessment, assessment);
        }
        assess(allocation, assessment);
        List<Reading> readings = desired == null || isCutOff || isOutage(entries)
                ? List.of()
                : assessor.readings(desired, Iterables.any(entries, probes::isOnReturnedAgent));
        if (!readings.equals(allocation.readings)) {
            allocation.readings = readings;
            step.emit(new Effect.Readings(workload.key, allocation.name, readings));
        }
    }

    /** An instance that is not in the cache may be at a location that has not been read. */
    private boolean isBlocked(AllocationState allocation, Instance instance, List<Entry> entries) {
        Entry entry = Iterables.find(entries, one -> one.id().equals(instance.id()), null);
        LocationState location = entry == null || locations.isLeaving(allocation, entry)
                ? allocation.home
                : locations.get(entry.location());
        return allocation.workload.backoff.blocks(allocation, instance, location)
                || (entry == null && !locations.isComplete())
                || (location != null && location.member != null && !location.member.takesRegistrations());
    }

    private boolean isOutage(List<Entry> entries) {
        return locations.isDown()
                || Iterables.any(
                        entries, entry -> !locations.get(entry.location()).isHealthKnown());
    }

    /** The mark that the workload's entries should carry on a catalog node; null while it has no token to register with. */
    private @Nullable String writerFor(Access access) {
        if (locations.layout() == null || access instanceof Access.Withheld) {
            return null;
        }
        return access instanceof Access.Granted granted ? granted.token().mark() : "";
    }

    /** Notes whether the allocation has work left, and why. */
    private void trackProgress(AllocationState allocation, Plan whole, boolean isBlocked) {
        WorkloadState workload = allocation.workload;
        boolean isPending = whole.hasEdits() || isBlocked || allocation.activity.isEdit();
        if (isPending) {
            workload.pending.add(allocation);
            if (workload.awaitsAll) {
                workload.awaited.add(allocation);
            }
        } else {
            workload.pending.remove(allocation);
            workload.awaited.remove(allocation);
        }
        if (!isPending && whole.health().isEmpty()) {
            allocation.setCause(AllocationState.Cause.DRIFT);
        } else if (allocation.cause == AllocationState.Cause.DRIFT
                && Iterables.any(allocation.plan.registrations(), Change.Register::isMove)) {
            allocation.setCause(AllocationState.Cause.MOVE);
        }
        // While a location cannot be read nothing new is registered. What a list replaces stays, but a Pod may be dead.
        boolean mustWait = (!locations.isComplete()
                        || (isBlocked
                                && allocation.home != null
                                && Members.stateOf(allocation.home).isWithinReach()
                                && !allocation.home.isWritable()))
                && allocation.desired != null
                && allocation.desired.allocation().origin() instanceof Origin.Listed;
        if (allocation.plan.registrations().isEmpty() && !allocation.activity.isEdit() && !mustWait) {
            for (AllocationState predecessor : allocation.predecessors) {
                predecessor.successor = null;
                replan(predecessor);
            }
            allocation.predecessors = List.of();
        }
    }

    private static void assess(AllocationState allocation, Assessment assessment) {
        allocation.workload.tally.replace(allocation.assessment, assessment);
        allocation.assessment = assessment;
    }
}
