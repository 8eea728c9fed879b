package dev.allocsync.sync;

import static java.util.stream.Collectors.toSet;

import com.google.common.primitives.Longs;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Desired;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Term;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Decides everything that is written to Consul. It takes inputs and the time, and returns the effects to carry out. It
 * does no I/O, reads no clock and starts no thread, so the same inputs always give the same effects.
 *
 * <p>As the only source of writes, it is what keeps a late probe result from bringing an instance back.
 */
public final class SyncMachine {
    private final Step step;
    private final Locations locations;
    private final Members members;
    private final WorkQueue queue = new WorkQueue();
    private final Planning planning;
    private final Ownership ownership;
    private final Installs installs;
    private final Resync resync;
    private final Writes writes;
    private final Deletions deletions;
    private final Reports reports;
    private long startedAt = Step.NEVER;
    private long nextStep;
    private boolean isStopping;

    /** Calls one of the machine's input methods, which may be called only within a step. */
    public interface Input {
        void applyTo(SyncMachine machine);
    }

    /** @param random gives the jitter of retries */
    public SyncMachine(SyncSettings settings, RandomGenerator random) {
        step = new Step(settings, random);
        locations = new Locations(step);
        members = new Members(step, locations);
        planning = new Planning(step, locations, members, queue);
        ownership = new Ownership(step, planning::isCutOff, this::isHealthCurrent, () -> writes().isIdle());
        installs = new Installs(step, ownership, planning::isCutOff);
        resync = new Resync(step, locations, members, planning.cache, planning, ownership);
        writes = new Writes(step, locations, members, queue, planning, ownership);
        deletions = new Deletions(step, locations);
        reports = new Reports(step, locations, planning, deletions, ownership);
    }

    /** @param now nanoseconds, which never go back and are never negative */
    public List<Effect> step(long now, List<Input> inputs) {
        step.begin(now);
        startedAt = Math.min(startedAt, now);
        inputs.forEach(input -> input.applyTo(this));
        resync.followOwnership();
        reports.wakeDue();
        planning.setDeadUpTo(ownership.deadUpTo());
        Set<WorkloadState> changed = new LinkedHashSet<>();
        do {
            changed.addAll(planning.advance());
            if (isStopping) {
                queue.keepOnly(SelfService.KEY);
            }
            writes.advance();
        } while (planning.hasUnplanned());
        changed.forEach(reports::report);
        if (isStopping) {
            reports.tellAll();
        }
        deletions.advance();
        nextStep = Longs.min(
                installs.advance(members.counts()), resync.advance(), reports.nextWake(), writes.nextResume());
        return step.end();
    }

    /** When it needs a step even if no input comes. */
    public long nextStep() {
        return nextStep;
    }

    public void declare(Declaration declaration) {
        WorkloadState workload = planning.workload(declaration.key());
        deletions.declared(workload, declaration);
        workload.isAnnounced = true;
        planning.declare(declaration);
    }

    /** What a former leader found failing, so that it is known since when. Give it before the workload's first declaration. */
    public void recall(WorkloadKey key, List<FailingCheck> failing) {
        planning.workload(key).recalled = failing;
    }

    /** The workload is gone. Any entries that it leaves become orphans. */
    public void forget(WorkloadKey key) {
        WorkloadState workload = planning.workloads.get(key);
        if (workload != null && workload.declaration != null && !workload.isOrphan()) {
            deletions.forget(workload);
            planning.forget(workload);
        }
    }

    /** Removes the workload's entries, unless it has been declared meanwhile. */
    public void removeOrphans(WorkloadKey key) {
        WorkloadState workload = planning.workloads.get(key);
        if (workload != null && workload.declaration == null) {
            declare(Declaration.standalone(key, Desired.NOTHING));
        }
    }

    public void probed(WorkloadKey workload, String allocation, String checkId, Verdict verdict) {
        planning.probed(workload, allocation, checkId, verdict);
    }

    /** @param addresses empty if the name does not resolve */
    public void lookedUp(String host, List<InetAddress> addresses) {
        planning.lookedUp(host, addresses);
    }

    /** Consul itself may have changed a check there. */
    public void healthChanged(String location) {
        resync.healthChanged(location);
    }

    /** @param instances the IDs of all that have a check which does not pass, on any member */
    public void failing(Set<String> instances) {
        resync.failing(instances);
    }

    public void membersChanged() {
        resync.surveyNow();
    }

    public void operatorTokenChanged() {
        resync.surveyNow();
        ownership.readSoon();
    }

    public void renewed(Term term) {
        ownership.renewed(term);
    }

    /** Whether none of the probed addresses answers, so that the silence of each may be the operator's own. */
    public void setCutOff(boolean isCutOff) {
        planning.setCutOff(isCutOff);
    }

    /** Starts no more writes, but for the removal of the operator's own service. */
    public void stop() {
        isStopping = true;
        declare(Declaration.standalone(SelfService.KEY, Desired.NOTHING));
    }

    /** Whether the writes under way have ended, and the operator's own service is gone or cannot be removed now. */
    public boolean hasStopped() {
        WorkloadState self = planning.workloads.get(SelfService.KEY);
        return isStopping
                && writes.isIdle()
                && (self == null
                        || self.pending.isEmpty()
                        || !self.backoff.isEmpty()
                        || locations.hasOutage()
                        || ownership.authority() != Ownership.Authority.ALL);
    }

    /** False until the fence keeps an earlier leader out, since a successor to a released Lease raises none. */
    public boolean mayReleaseLease() {
        return ownership.mayReleaseLease();
    }

    /** How many owned entries carry each workload's mark. Empty until every location has been read. */
    public Map<WorkloadKey, Integer> entryCounts() {
        Map<WorkloadKey, Integer> counts = new LinkedHashMap<>();
        for (WorkloadState workload : planning.workloads.values()) {
            if (workload.entries > 0 && locations.isComplete()) {
                counts.put(workload.key, workload.entries);
            }
        }
        return counts;
    }

    public boolean hasEntries(Set<WorkloadKey> keys) {
        return keys.stream()
                .map(planning.workloads::get)
                .anyMatch(workload -> workload != null && workload.entries > 0);
    }

    /** The workloads that are not declared, and have entries from before this install took its cluster id over. */
    public Set<WorkloadKey> inheritedOrphans() {
        long takenAt = ownership.takenAt();
        return planning.workloads.values().stream()
                .filter(workload -> takenAt > 0 && workload.declaration == null)
                .filter(workload -> workload.allocations.values().stream()
                        .flatMap(allocation -> allocation.marked.stream())
                        .anyMatch(entry -> entry.version() > 0 && entry.version() <= takenAt))
                .map(workload -> workload.key)
                .collect(toSet());
    }

    /** Whether it is certain that no entry, write or declaration needs the workload's token. */
    public boolean isUnused(WorkloadKey key, Token token) {
        WorkloadState workload = planning.workloads.get(key);
        return locations.isComplete()
                && !locations.hasOutage()
                && !planning.cache.hasWriter(token.mark())
                && !writes.mayWriteWith(token.mark())
                && (workload == null || !workload.access().equals(new Access.Granted(token)));
    }

    private boolean isHealthCurrent() {
        planning.setDeadUpTo(ownership.deadUpTo());
        return planning.isHealthCurrent(
                step.now() - startedAt < step.settings.claimTime().toNanos());
    }

    Installs installs() {
        return installs;
    }

    Resync resync() {
        return resync;
    }

    Writes writes() {
        return writes;
    }

    void deletionAnswered(WorkloadKey key, List<String> unclear, @Nullable ConsulFailure failure) {
        deletions.answered(key, unclear, failure);
        Optional.ofNullable(planning.workloads.get(key)).ifPresent(planning::report);
    }
}
