package dev.allocsync.controller.status;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.sync.SyncStatus;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Words how far a workload is synced as a status that follows kstatus. */
final class StatusBuilder {
    static final String READY = "Ready";
    static final String HEALTHY = "Healthy";

    /** With the limits on services and failing checks, this keeps the status small. */
    private static final int MAX_MESSAGE = 800;

    private static final String SYNCED = "Consul holds what the spec asks";

    private final WorkloadStatus before;
    private final long generation;
    private final String activity;
    private final String now;

    StatusBuilder(WorkloadStatus before, long generation, Instant now, String activity) {
        this.activity = activity;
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

    /** @param sync null if the sync loop has not come to this version yet */
    WorkloadStatus of(
            @Nullable SyncStatus sync,
            ConsulWorkload workload,
            List<WorkloadStatus.UpstreamCounts> upstreams,
            WorkloadStatus.@Nullable Applied applied) {
        boolean deleting = workload.isMarkedForDeletion();
        List<WorkloadStatus.Condition> conditions = new ArrayList<>(readiness(sync, deleting));
        conditions.add(
                1, health(sync, !deleting && !workload.getSpec().services().isEmpty()));
        String message = conditions
                .get(conditions.get(0).message().equals(SYNCED) ? 1 : 0)
                .message();
        SyncStatus.Counts counts = sync == null ? null : sync.counts();
        if (sync == null || counts == null) {
            int allocations = sync == null ? before.allocations() : sync.allocations();
            return new WorkloadStatus(
                    generation,
                    conditions,
                    message,
                    allocations,
                    before.instances(),
                    before.passing(),
                    before.checks(),
                    before.services(),
                    upstreams,
                    before.failing(),
                    applied);
        }
        return new WorkloadStatus(
                generation,
                conditions,
                message,
                sync.allocations(),
                counts.instances().values().stream().mapToInt(Integer::intValue).sum(),
                counts.instances().getOrDefault(Health.PASSING, 0),
                counts.checks(),
                Stream.concat(counts.services().stream(), perhapsHidden(sync, counts))
                        .limit(SyncStatus.MAX_SERVICES)
                        .map(StatusBuilder::withShortName)
                        .toList(),
                upstreams,
                failing(sync.checks()),
                applied);
    }

    /** What the status says is failing. A time that was edited by hand counts for nothing. */
    static List<FailingCheck> failingIn(WorkloadStatus status) {
        try {
            return status.failing().stream()
                    .map(one -> new FailingCheck(
                            one.allocation(),
                            one.service(),
                            one.check(),
                            Health.of(one.status()),
                            Instant.parse(one.since()),
                            one.cause()))
                    .toList();
        } catch (DateTimeParseException edited) {
            return List.of();
        }
    }

    private List<WorkloadStatus.Failing> failing(SyncStatus.Checks checks) {
        return checks.failing() == null
                ? before.failing()
                : checks.failing().stream()
                        .map(one -> new WorkloadStatus.Failing(
                                one.allocation(),
                                one.service(),
                                one.check(),
                                one.status().word(),
                                one.since().truncatedTo(ChronoUnit.SECONDS).toString(),
                                one.cause()))
                        .toList();
    }

    /**
     * To a token that has lost a right, a service looks gone. Its name stays listed, at zero, until the matter is
     * settled, because a deletion asks for proof under these names only.
     */
    private Stream<WorkloadStatus.ServiceCounts> perhapsHidden(SyncStatus sync, SyncStatus.Counts counts) {
        boolean unsettled = sync.pending()
                || sync.problems().stream().anyMatch(problem -> problem.reason() == Reason.PERMISSION_DENIED);
        List<String> seen = Lists.transform(counts.services(), WorkloadStatus.ServiceCounts::name);
        return before.services().stream()
                .filter(service -> unsettled && !seen.contains(service.name()))
                .map(service -> new WorkloadStatus.ServiceCounts(service.name(), 0, 0, 0, 0));
    }

    private List<WorkloadStatus.Condition> readiness(@Nullable SyncStatus sync, boolean deleting) {
        List<Problem> problems = sync == null ? List.of() : sync.problems();
        if (sync != null
                && problems.isEmpty()
                && !deleting
                && (sync.progress() != SyncStatus.Progress.APPLYING || wasReady())) {
            String message =
                    Stream.concat(Stream.of(SYNCED), sync.notices().stream()).collect(joining("; "));
            return List.of(condition(READY, "True", "Synced", message));
        }
        Reason usual = deleting ? Reason.DELETING : Reason.PROGRESSING;
        Reason reason = problems.isEmpty() ? usual : problems.get(0).reason();
        String message = problems.isEmpty() ? activity : (deleting ? "the deletion waits: " : "") + summary(problems);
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

    private WorkloadStatus.Condition health(@Nullable SyncStatus sync, boolean hasServices) {
        SyncStatus.Counts counts = sync == null ? null : sync.counts();
        if (hasServices && counts != null && counts.services().isEmpty() && sync != null && sync.allocations() == 0) {
            return condition(HEALTHY, "Unknown", "NoInstances", "it has no allocation, so nothing is registered");
        }
        String doubt =
                sync == null ? "not compared with Consul yet" : sync.checks().doubt();
        if (sync == null || !doubt.isEmpty()) {
            return condition(HEALTHY, "Unknown", "NotKnown", doubt);
        }
        String maintenance = sync.checks().maintenance();
        String failure = sync.checks().failure();
        Set<String> down = counts == null ? Set.of() : counts.down();
        if (!down.isEmpty()) {
            return condition(HEALTHY, "False", "NoPassingInstance", whyDown(down, sync.checks()));
        }
        return failure.isEmpty()
                ? condition(
                        HEALTHY,
                        "True",
                        "Passing",
                        maintenance.isEmpty() ? harmless(failing(sync.checks())) : maintenance)
                : condition(
                        HEALTHY, "False", "Failing", maintenance.isEmpty() ? failure : failure + "; " + maintenance);
    }

    private String whyDown(Set<String> services, SyncStatus.Checks checks) {
        String first = services.iterator().next();
        String cause = checks.failure().isEmpty()
                ? failing(checks).stream()
                        .filter(one -> one.service().equals(first))
                        .findFirst()
                        .map(one -> describe(one) + (one.cause().isEmpty() ? "" : " (" + one.cause() + ")"))
                        .orElse("")
                : checks.failure();
        String names =
                Text.cut(first, 255) + (services.size() == 1 ? " has" : " and " + (services.size() - 1) + " more have");
        return Stream.of(names + " no passing instance", cause, checks.maintenance())
                .filter(part -> !part.isEmpty())
                .collect(joining("; "));
    }

    private static String describe(WorkloadStatus.Failing one) {
        return "check " + Text.quote(one.check()) + " of " + one.service() + " on " + Text.quote(one.allocation())
                + " is " + one.status();
    }

    /** Such as a check that the spec lets fail, or someone else's warning. */
    private static String harmless(List<WorkloadStatus.Failing> failing) {
        return failing.stream()
                .findFirst()
                .map(one -> describe(one) + ", which does not count against the workload")
                .orElse("every check passes");
    }

    private WorkloadStatus.Condition condition(String type, String status, String reason, String message) {
        String since = find(before, type)
                .filter(old -> old.status().equals(status))
                .map(WorkloadStatus.Condition::lastTransitionTime)
                .orElse(now);
        return new WorkloadStatus.Condition(
                type, status, reason, Text.cut(Text.oneLine(message), MAX_MESSAGE), generation, since);
    }

    /** An entry that was edited by hand may have any name. */
    private static WorkloadStatus.ServiceCounts withShortName(WorkloadStatus.ServiceCounts service) {
        return new WorkloadStatus.ServiceCounts(
                Text.cut(Text.oneLine(service.name()), 255),
                service.allocations(),
                service.instances(),
                service.passing(),
                service.checks());
    }
}
