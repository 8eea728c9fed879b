package dev.allocsync.sync.report;

import dev.allocsync.model.Problem;
import dev.allocsync.sync.Declaration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a declared workload's status depends on, besides the assessments of its allocations.
 *
 * @param rollout null unless an edit has yet to take over
 * @param outage what keeps it from being compared with Consul, if anything does
 * @param isComplete whether every location has been read
 * @param writeProblems why its writes fail, or its deletion cannot be confirmed
 * @param notices what is worth telling besides the notices of its spec
 * @param awaitsConfirmation whether it is being deleted, and Consul has yet to confirm that nothing of it is left
 * @param isOwner whether the install owns its cluster id
 * @param isRejected whether another install does, and has said so
 * @param areProbesCutOff whether it has probes, and no probed address of any workload answers
 */
public record WorkloadView(
        Declaration declaration,
        @Nullable RolloutView rollout,
        @Nullable Problem outage,
        boolean isComplete,
        List<Problem> writeProblems,
        List<String> notices,
        boolean awaitsConfirmation,
        boolean isOwner,
        boolean isRejected,
        boolean areProbesCutOff) {
    boolean isCompared() {
        return outage == null && isComplete;
    }
}
