package dev.allocsync.sync.decide;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Resolved;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one allocation adds to its workload's status.
 *
 * @param allocation null if it is gone
 * @param entries those that the catalog lists
 * @param failing its checks that do not pass, whether {@code onUpdate} minds that or not
 * @param failures how many of its checks fail by {@code onUpdate}, or of its instances are missing
 * @param firstFailure describes one of those; empty if there is none
 * @param doubt why its health is not known; empty if it is
 * @param unstarted describes a check whose probe cannot be started; empty if there is none
 * @param maintenance says that it is drained, and why; empty if it is not
 * @param isAdmitted whether all its instances are in the catalog, and healthy by {@code onUpdate}
 */
public record Assessment(
        @Nullable Allocation allocation,
        List<Entry> entries,
        List<Problem> problems,
        List<FailingCheck> failing,
        int failures,
        String firstFailure,
        String doubt,
        String unstarted,
        String maintenance,
        boolean isAdmitted) {
    public static final Assessment NOTHING = ofGone(List.of());

    static Assessment ofGone(List<Entry> entries) {
        return new Assessment(null, entries, List.of(), List.of(), 0, "", "", "", "", false);
    }

    Assessment withoutProblems() {
        return new Assessment(
                allocation,
                entries,
                List.of(),
                failing,
                failures,
                firstFailure,
                doubt,
                unstarted,
                maintenance,
                isAdmitted);
    }

    /** For an allocation that could not be compared with Consul. */
    public Assessment with(@Nullable Resolved desired, Problem cause) {
        return new Assessment(
                desired == null ? allocation : desired.allocation(),
                entries,
                List.of(cause),
                List.of(),
                0,
                firstFailure,
                "it was not compared with Consul",
                "",
                "",
                false);
    }
}
