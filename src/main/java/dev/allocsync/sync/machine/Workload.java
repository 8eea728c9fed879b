package dev.allocsync.sync.machine;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Successors;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.decide.Trial;
import dev.allocsync.sync.report.Progress;
import dev.allocsync.sync.report.WorkloadReport;
import dev.allocsync.sync.step.Step;
import dev.allocsync.sync.write.WriteBackoff;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A workload that is declared or has entries, with its allocations and the parts that it has to itself. */
final class Workload {
    private final WorkloadKey key;

    /** By name, those that are declared, have entries or are being written. */
    private final Map<String, AllocationKey> allocations = new LinkedHashMap<>();

    private final WriteBackoff backoff;
    private final WorkloadReport report;

    /** Null unless an edit has yet to take over. */
    private @Nullable Rollout rollout;

    /** Whether its allocations were last decided on with an edit that was not accepted. */
    private boolean isEditWaiting;

    Workload(Step step, WorkloadKey key) {
        this.key = key;
        backoff = new WriteBackoff(step, key);
        report = new WorkloadReport(step, key);
    }

    WorkloadKey key() {
        return key;
    }

    WriteBackoff backoff() {
        return backoff;
    }

    WorkloadReport report() {
        return report;
    }

    Progress progress() {
        return report.progress();
    }

    @Nullable
    Rollout rollout() {
        return rollout;
    }

    void setRollout(@Nullable Rollout next) {
        rollout = next;
    }

    @Nullable
    Trial trialOf(String allocation) {
        return rollout == null ? null : rollout.trialOf(allocation);
    }

    /** @param own how far the allocation's instances are */
    void decided(String allocation, Successors own) {
        if (rollout != null) {
            rollout.decided(allocation, own);
        }
    }

    boolean isEditWaiting() {
        return isEditWaiting;
    }

    /** Returns whether that is a change. */
    boolean setEditWaiting(boolean next) {
        boolean isChange = next != isEditWaiting;
        isEditWaiting = next;
        return isChange;
    }

    Collection<AllocationKey> allocations() {
        return Collections.unmodifiableCollection(allocations.values());
    }

    Set<String> names() {
        return Collections.unmodifiableSet(allocations.keySet());
    }

    @Nullable
    AllocationKey find(String name) {
        return allocations.get(name);
    }

    /** Unless it has it already. */
    AllocationKey add(String name) {
        return allocations.computeIfAbsent(name, unused -> new AllocationKey(key, name));
    }

    void forget(String name) {
        allocations.remove(name);
        report.forget(name);
    }

    void checkInvariants() {
        backoff.checkInvariants();
        report.checkInvariants(names());
        if (rollout != null) {
            rollout.checkInvariants(names());
        }
    }
}
