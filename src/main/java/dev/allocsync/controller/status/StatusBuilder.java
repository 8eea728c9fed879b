package dev.allocsync.controller.status;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.Tally;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Words a workload's standing as a status that follows kstatus. */
final class StatusBuilder {
    static final String READY = "Ready";
    static final String HEALTHY = "Healthy";

    /** These two keep the status under 16 KiB. */
    private static final int MAX_SERVICES = 64;

    private static final int MAX_MESSAGE = 800;

    private final WorkloadStatus before;
    private final long generation;
    private final String now;

    StatusBuilder(WorkloadStatus before, long generation, Instant now) {
        this.before = before;
        this.generation = generation;
        this.now = now.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    static Optional<WorkloadStatus.Condition> find(WorkloadStatus status, String type) {
        return status.conditions().stream()
                .filter(condition -> condition.type().equals(type))
                .findFirst();
    }

    /** Work that comes from Pods or drift, not from an edit, leaves a Ready workload Ready. */
    boolean wasReady() {
        return before.observedGeneration() == generation
                && find(before, READY)
                        .filter(ready -> ready.status().equals("True"))
                        .isPresent();
    }

    /** @param standing null if the sync loop has not come to this version yet */
    WorkloadStatus of(@Nullable SyncStatus standing, boolean deleting, List<WorkloadStatus.UpstreamCounts> upstreams) {
        List<WorkloadStatus.Condition> conditions = new ArrayList<>(readiness(standing, deleting));
        conditions.add(1, health(standing));
        if (standing == null || !standing.tally().isCounted()) {
            int allocations =
                    standing == null ? before.allocations() : standing.tally().allocations();
            return new WorkloadStatus(
                    generation,
                    conditions,
                    allocations,
                    before.instances(),
                    before.passing(),
                    before.checks(),
                    before.services(),
                    upstreams);
        }
        Tally tally = standing.tally();
        return new WorkloadStatus(
                generation,
                conditions,
                tally.allocations(),
                sum(tally, WorkloadStatus.ServiceCounts::instances),
                sum(tally, WorkloadStatus.ServiceCounts::passing),
                sum(tally, WorkloadStatus.ServiceCounts::checks),
                Stream.concat(tally.services().stream(), perhapsHidden(standing))
                        .limit(MAX_SERVICES)
                        .toList(),
                upstreams);
    }

    /**
     * To a token that has lost a right, a service looks gone. Its name stays listed, at zero, until the matter is
     * settled, because a deletion asks for proof under these names only.
     */
    private Stream<WorkloadStatus.ServiceCounts> perhapsHidden(SyncStatus standing) {
        boolean unsettled = standing.pending()
                || standing.problems().stream().anyMatch(problem -> problem.reason() == Reason.PERMISSION_DENIED);
        List<String> seen = Lists.transform(standing.tally().services(), WorkloadStatus.ServiceCounts::name);
        return before.services().stream()
                .filter(service -> unsettled && !seen.contains(service.name()))
                .map(service -> new WorkloadStatus.ServiceCounts(service.name(), 0, 0, 0, 0));
    }

    private List<WorkloadStatus.Condition> readiness(@Nullable SyncStatus standing, boolean deleting) {
        List<Problem> problems = standing == null ? List.of() : standing.problems();
        if (standing != null && problems.isEmpty() && !deleting && (!standing.pending() || wasReady())) {
            String message = Stream.concat(Stream.of("Consul holds what the spec asks"), standing.notices().stream())
                    .collect(joining("; "));
            return List.of(condition(READY, "True", "Synced", message));
        }
        Reason usual = deleting ? Reason.DELETING : Reason.PROGRESSING;
        Reason reason = problems.isEmpty() ? usual : problems.get(0).reason();
        String message = problems.isEmpty()
                ? (deleting ? "waiting for the catalog to list none of its instances" : "writing to Consul")
                : (deleting ? "the deletion waits: " : "") + summary(problems);
        return List.of(
                condition(READY, "False", reason.word(), message),
                condition(
                        reason.stalls() ? "Stalled" : "Reconciling",
                        "True",
                        (deleting ? usual : reason).word(),
                        message));
    }

    private static String summary(List<Problem> problems) {
        StringBuilder summary = new StringBuilder(Text.cut(problems.get(0).message(), MAX_MESSAGE - 50));
        int told = 1;
        while (told < Math.min(problems.size(), 4)
                && summary.length() + problems.get(told).message().length() < MAX_MESSAGE - 50) {
            summary.append("; ").append(problems.get(told++).message());
        }
        return told == problems.size() ? summary.toString() : summary + "; and " + (problems.size() - told) + " more";
    }

    private WorkloadStatus.Condition health(@Nullable SyncStatus standing) {
        String doubt = standing == null
                ? "not compared with Consul yet"
                : standing.tally().doubt();
        if (standing == null || !doubt.isEmpty()) {
            return condition(HEALTHY, "Unknown", "NotKnown", doubt);
        }
        String ailment = standing.tally().ailment();
        return ailment.isEmpty()
                ? condition(HEALTHY, "True", "Passing", "every check passes")
                : condition(HEALTHY, "False", "Failing", ailment);
    }

    private WorkloadStatus.Condition condition(String type, String status, String reason, String message) {
        String since = find(before, type)
                .filter(old -> old.status().equals(status))
                .map(WorkloadStatus.Condition::lastTransitionTime)
                .orElse(now);
        return new WorkloadStatus.Condition(type, status, reason, Text.cut(message, MAX_MESSAGE), generation, since);
    }

    private static int sum(Tally tally, ToIntFunction<WorkloadStatus.ServiceCounts> count) {
        return tally.services().stream().mapToInt(count).sum();
    }
}
