package dev.allocsync.health;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import org.jspecify.annotations.Nullable;

/** The checks that the operator probes itself. Every method returns at once and is safe on any thread. */
public interface Probes {
    /**
     * Probes at once and then every interval, until stopped. Does nothing if the check is running.
     *
     * @param current the status in Consul, which stands until the thresholds change it
     * @param onChange called, on a probe's thread, after the verdict's status or {@code known} has changed
     */
    void start(String checkId, Probe.Periodic probe, Health current, Runnable onChange);

    /** The same for a check of this workload, whose host names then hold up no other workload's if they hang. */
    default void start(WorkloadKey workload, String checkId, Probe.Periodic probe, Health current, Runnable onChange) {
        start(checkId, probe, current, onChange);
    }

    /** Forgets the check. A result that is still on its way is dropped. */
    void stop(String checkId);

    /** Null unless the check is running. */
    @Nullable
    Verdict verdict(String checkId);
}
