package dev.allocsync.sync;

import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
    private final WorkQueue queue = new WorkQueue();
    private final Planning planning;
    private final Resync resync;
    private final Writes writes;
    private final Deletions deletions;
    private final Reports reports;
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
        planning = new Planning(step, locations, queue);
        resync = new Resync(step, locations, planning.cache, planning);
        writes = new Writes(step, locations, queue, planning);
        deletions = new Deletions(step, locations);
        reports = new Reports(step, locations, planning, deletions);
    }

    /** @param now nanoseconds, which never go back and are never negative */
    public List<Effect> step(long now, List<Input> inputs) {
        step.begin(now);
        inputs.forEach(input -> input.applyTo(this));
        reports.wakeDue();
        List<WorkloadState> changed = planning.advance();
        if (isStopping) {
            queue.keepOnly(SelfService.KEY);
        }
        writes.advance();
        changed.forEach(reports::report);
        deletions.advance();
        nextStep = Math.min(resync.advance(), reports.nextWake());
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

    public void operatorTokenChanged() {
        resync.surveyNow();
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
                && (self == null || self.pending.isEmpty() || !self.backoff.isEmpty() || locations.hasOutage());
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

    /** Whether it is certain that no entry, write or declaration needs the workload's token. */
    public boolean isUnused(WorkloadKey key, Token token) {
        WorkloadState workload = planning.workloads.get(key);
        return locations.isComplete()
                && !locations.hasOutage()
                && !planning.cache.hasWriter(token.mark())
                && !writes.mayWriteWith(token.mark())
                && (workload == null || !workload.access().equals(new Access.Granted(token)));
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
