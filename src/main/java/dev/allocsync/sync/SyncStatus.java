package dev.allocsync.sync;

import com.google.common.collect.Maps;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Availability;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far Consul is from one version of a workload.
 *
 * @param problems the most telling first
 * @param counts null until Consul has been read
 * @param gatesToOpen the UIDs, by name, of Pods that await the gate, and whose instances are all in the catalog and healthy
 * @param edit null unless this version was declared as an {@link Edit}
 */
public record SyncStatus(
        Declaration.Version version,
        List<Problem> problems,
        List<String> notices,
        Progress progress,
        int allocations,
        @Nullable Counts counts,
        Checks checks,
        Map<String, String> gatesToOpen,
        @Nullable EditStatus edit) {
    /** A status lists no more, which keeps it small. */
    public static final int MAX_SERVICES = 64;

    /** A status shows the first few, and counts the rest up to this. */
    public static final int MAX_PROBLEMS = 1000;

    public enum Progress {
        /** Consul has not held all that this version asks yet, or not since the last problem. */
        APPLYING,
        /** It has, and what Pods or drift have changed since is being written. */
        UPDATING,
        DONE
    }

    /**
     * @param services the first few by name
     * @param availability that of the first few by name, and of the first few that are down
     */
    public record Counts(
            Map<Health, Integer> instances,
            int checks,
            List<WorkloadStatus.ServiceCounts> services,
            SortedMap<String, Availability> availability) {
        /** The services that have instances, are not drained, and are not in DNS. */
        public Set<String> down() {
            return Maps.filterValues(availability, Availability::isDown).keySet();
        }
    }

    /**
     * @param failure names a check that fails, and says how many do; empty if none does
     * @param doubt why the health is not known; empty if it is
     * @param maintenance names an allocation that is drained, and says how many are; empty if none is
     * @param failing the oldest few; null until Consul has been read
     */
    public record Checks(
            String failure,
            String doubt,
            String maintenance,
            @Nullable List<FailingCheck> failing) {
        public static Checks unknown(String doubt) {
            return new Checks("", doubt, "", null);
        }
    }

    /** Of a version that cannot be declared, because its allocations are not known. */
    public static SyncStatus undeclared(Declaration.Version version, Problem why) {
        return new SyncStatus(
                version,
                List.of(why),
                List.of(),
                Progress.DONE,
                0,
                null,
                Checks.unknown("its allocations cannot be read"),
                Map.of(),
                null);
    }

    /** Whether work is under way. */
    public boolean pending() {
        return progress != Progress.DONE;
    }

    /** Consul holds what is asked; for a deletion, the catalog has confirmed that it lists nothing. */
    public boolean isSynced() {
        return problems.isEmpty() && !pending();
    }

    /** Adds what holds a deletion up outside the loop. */
    public SyncStatus with(Problem problem) {
        boolean isProgress = problem.reason() == Reason.PROGRESSING;
        return new SyncStatus(
                version,
                isProgress
                        ? problems
                        : Stream.concat(problems.stream(), Stream.of(problem)).toList(),
                notices,
                isProgress ? Progress.APPLYING : progress,
                allocations,
                counts,
                checks,
                gatesToOpen,
                edit);
    }
}
