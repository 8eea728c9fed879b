package dev.allocsync.sync;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;

/**
 * A probe that the operator should be running.
 *
 * @param status what the check has until its thresholds change that
 * @param isAwaited whether its instance is about to enter service, and should wait for a fresh result
 */
public record ProbeNeed(Probe.Periodic probe, Role role, Health status, boolean isAwaited) {

    /** An agent may reach a target that the operator cannot. So a probe of an agent's check counts only if it passes. */
    public enum Role {
        /** Its verdicts are the check's status. */
        HEALTH,
        /** It lets an agent's check pass before the agent's next probe. */
        FIRST_LOOK,
        /** It tells whether an edit would pass on an agent. */
        TRIAL
    }
}
