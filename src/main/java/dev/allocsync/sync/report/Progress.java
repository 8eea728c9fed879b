package dev.allocsync.sync.report;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.Iterables;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.decide.Decision;
import dev.allocsync.sync.step.Step;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Which of one workload's allocations Consul does not hold yet, and why. Allocations go by their names here. */
public final class Progress {
    /** Those that have something to register or remove, or may have. */
    private final Set<String> pending = new HashSet<>(0);

    /** Those of the pending ones that must be done before the workload is Ready. */
    private final Set<String> awaited = new HashSet<>(0);

    // An allocation is in one of these two at most. Any other that differs from Consul has drifted.
    private final Set<String> edited = new HashSet<>(0);
    private final Set<String> moving = new HashSet<>(0);

    /** Whether allocations that become pending are awaited too: from an edit on, and while there are problems. */
    private boolean awaitsAll;

    private long editedAt = Step.NEVER;

    Progress() {}

    public boolean isDone() {
        return pending.isEmpty();
    }

    public boolean isPending(String allocation) {
        return pending.contains(allocation);
    }

    public Cause causeOf(String allocation) {
        if (edited.contains(allocation)) {
            return Cause.EDIT;
        }
        return moving.contains(allocation) ? Cause.MOVE : Cause.DRIFT;
    }

    public void setCause(String allocation, Cause cause) {
        setMember(edited, allocation, cause == Cause.EDIT);
        setMember(moving, allocation, cause == Cause.MOVE);
    }

    public void edited(long now) {
        editedAt = Math.min(editedAt, now);
    }

    /** For a new version of the workload, or a new token. */
    public void awaitAll() {
        awaitsAll = true;
    }

    /** @param placed the decision's plan, with a location for each entry */
    public void follow(String allocation, Decision decision, Plan placed) {
        setMember(pending, allocation, decision.isPending());
        setMember(awaited, allocation, decision.isPending() && (awaitsAll || awaited.contains(allocation)));
        if (decision.isInSync()) {
            setCause(allocation, Cause.DRIFT);
        } else if (causeOf(allocation) == Cause.DRIFT
                && Iterables.any(placed.registrations(), Change.Register::isMove)) {
            setCause(allocation, Cause.MOVE);
        }
    }

    boolean isAwaitingAny() {
        return !awaited.isEmpty();
    }

    void published(boolean hasProblems) {
        awaitsAll = hasProblems;
    }

    /** Whether Consul holds every edit. */
    boolean hasAllEdits() {
        return edited.isEmpty();
    }

    /** When the oldest edit came that has not been measured; never if there is none. */
    long editedAt() {
        return editedAt;
    }

    void measured() {
        editedAt = Step.NEVER;
    }

    void forget(String allocation) {
        List.of(pending, awaited, edited, moving).forEach(names -> names.remove(allocation));
    }

    void checkInvariants(Set<String> allocations) {
        verify(pending.containsAll(awaited), "an allocation that is done is awaited");
        verify(
                List.of(pending, edited, moving).stream().allMatch(allocations::containsAll),
                "a forgotten allocation has work left");
    }

    private static void setMember(Set<String> names, String name, boolean isMember) {
        if (isMember) {
            names.add(name);
        } else {
            names.remove(name);
        }
    }
}
