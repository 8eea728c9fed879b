package dev.allocsync.controller.annotations;

import dev.allocsync.api.WorkloadSpec;

/** What becomes of a Service under the feature {@code annotations}. */
public sealed interface Judgement {
    /** It is not to be registered. */
    record NotSynced() implements Judgement {}

    /** It gets a workload with this spec. */
    record Synced(WorkloadSpec spec) implements Judgement {}

    /** It cannot be registered as it asks. Both fields are those of its Event. */
    record Refused(String reason, String message) implements Judgement {}
}
