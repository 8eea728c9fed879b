package dev.allocsync.sync;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Verdict;

/** A check that the operator probes itself, with its latest result. */
public record RunningProbe(Probe.Periodic probe, ProbeNeed.Role role, Verdict verdict, Wait waiting) {

    /** Whether its instance waits for its next result. */
    public enum Wait {
        NONE,
        UNDER_WAY,
        /** The result has come or the time is up, and the instance has yet to be written. */
        OVER
    }

    /** Whether it has had a result, or has told why it cannot start. */
    public boolean hasAnswered() {
        return verdict.known() || !verdict.output().isEmpty();
    }

    /** Whether it has succeeded, but not yet as often as {@code successBeforePassing} asks. */
    public boolean isCounting() {
        return verdict.known()
                && verdict.status() == Health.CRITICAL
                && verdict.output().isEmpty();
    }

    public boolean passes() {
        return verdict.known() && verdict.status() == Health.PASSING;
    }

    public RunningProbe with(ProbeNeed.Role otherRole, Wait otherWait) {
        return otherRole == role && otherWait == waiting
                ? this
                : new RunningProbe(probe, otherRole, verdict, otherWait);
    }

    public RunningProbe with(Verdict next) {
        return new RunningProbe(probe, role, next, waiting == Wait.UNDER_WAY ? Wait.OVER : waiting);
    }
}
