package dev.allocsync.probe;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The checks that the operator probes itself. Every method returns at once and is safe on any thread. */
public interface Probes {
    /**
     * Probes at once and then every interval, until stopped. Does nothing if the check is running.
     *
     * @param current the status in Consul, which stands until the thresholds change it
     * @param onChange is given each verdict that differs from the last in its status, in being known, or in having an
     *     output at all. It is called on a probe's thread, in order
     */
    void start(WorkloadKey workload, String checkId, Probe.Periodic probe, Health current, Consumer<Verdict> onChange);

    /** Forgets the check. A result that is still on its way is dropped. */
    void stop(String checkId);

    /** Null unless the check is running. */
    @Nullable
    Verdict verdict(String checkId);
}
