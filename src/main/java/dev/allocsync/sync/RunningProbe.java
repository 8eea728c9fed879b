package dev.allocsync.sync;

import dev.allocsync.model.Probe;
import dev.allocsync.model.Verdict;

/** A check that the operator probes itself, with its latest result. */
public record RunningProbe(Probe.Periodic probe, Verdict verdict) {
    /** Whether it has had a result, or has told why it cannot start. */
    public boolean hasAnswered() {
        return verdict.known() || !verdict.output().isEmpty();
    }
}
