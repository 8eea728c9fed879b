package dev.allocsync.sync;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Streams;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Publishes each workload's status when it changes, and wakes workloads that wait for a time. */
final class Reports {
    /** Work that ends within this time is reported once, at its end. Work that goes on is reported this often. */
    private static final Duration WHILE_BUSY = Duration.ofMillis(500);

    private final Step step;
    private final Locations locations;
    private final Planning planning;
    private final Deletions deletions;
    private final Ownership ownership;
    private final NavigableMap<Long, Set<WorkloadState>> sleeping = new TreeMap<>();

    Reports(Step step, Locations locations, Planning planning, Deletions deletions, Ownership ownership) {
        this.ownership = ownership;
        this.step = step;
        this.locations = locations;
        this.planning = planning;
        this.deletions = deletions;
    }

    long nextWake() {
        return sleeping.isEmpty() ? Step.NEVER : sleeping.firstKey();
    }

    void wakeDue() {
        while (nextWake() <= step.now()) {
            for (WorkloadState workload : sleeping.pollFirstEntry().getValue()) {
                workload.wakeAt = Step.NEVER;
                workload.backoff.takeDue(step.now()).forEach(planning::replan);
                planning.report(workload);
            }
        }
    }

    void report(WorkloadState workload) {
        long wakeAt = workload.backoff.tidy();
        Declaration declaration = workload.declaration;
        if (declaration == null || (workload.isOrphan() && workload.allocations.isEmpty())) {
            withdraw(workload);
            if (declaration == null && locations.isComplete() && workload.entries > workload.orphansTold) {
                step.emit(new Effect.Orphans(workload.key));
            }
            workload.orphansTold = locations.isComplete() ? workload.entries : 0;
        } else {
            Problem outage = locations.outageFor(workload);
            boolean isCompared = outage == null && locations.isComplete();
            if (workload.isDeleting()) {
                boolean isEmpty = isCompared && workload.pending.isEmpty() && workload.busy == 0;
                wakeAt = Math.min(wakeAt, deletions.follow(workload, isEmpty));
            }
            if (workload.isDeleting() && ownership.isRejected()) {
                // What Consul has under its marks is the other install's.
                emit(
                        workload,
                        new SyncStatus(
                                declaration.version(),
                                List.of(),
                                List.of(),
                                SyncStatus.Progress.DONE,
                                0,
                                null,
                                SyncStatus.Checks.unknown(""),
                                Map.of()));
            } else if (isCompared || outage != null) {
                publish(workload, declaration, outage);
            }
            wakeAt = Math.min(wakeAt, isCompared ? workload.reportDueAt : Step.NEVER);
            if (isCompared) {
                workload.isAssessed = true;
                workload.recalled = List.of();
            }
            // Work that is under way is told with its next status.
            wakeAt = Math.min(
                    wakeAt, isCompared && workload.reportDueAt != Step.NEVER ? Step.NEVER : tellWhatIsDue(workload));
        }
        sleep(workload, wakeAt);
    }

    /** For the end of the process. */
    void tellAll() {
        planning.workloads.values().forEach(this::tellAll);
    }

    /** Only once its last write has ended, so that whoever hears of it can see what it leaves behind. */
    private void withdraw(WorkloadState workload) {
        if (workload.busy > 0) {
            return;
        }
        tellAll(workload);
        workload.declaration = null;
        workload.reportDueAt = Step.NEVER;
        if (workload.isAnnounced) {
            workload.isAnnounced = false;
            workload.published = null;
            step.emit(new Effect.Publish(workload.key, null));
        }
        if (workload.allocations.isEmpty()) {
            planning.workloads.remove(workload.key, workload);
        }
    }

    private void publish(WorkloadState workload, Declaration declaration, @Nullable Problem outage) {
        Stream<Problem> ofAccess = declaration.access() instanceof Access.Withheld withheld && !workload.isDeleting()
                ? Stream.of(withheld.problem())
                : Stream.empty();
        List<Problem> problems = Streams.concat(
                        ofAccess,
                        declaration.desired().problems().stream(),
                        workload.tally.problems(),
                        outage == null
                                ? Stream.concat(workload.backoff.problems(), deletions.doubts(workload))
                                : Stream.of(outage))
                .distinct()
                .sorted(comparing(Problem::reason))
                .collect(toCollection(ArrayList::new));
        workload.awaitsAll = !problems.isEmpty();
        boolean isWaiting =
                problems.removeIf(problem -> problem.reason() == Reason.PROGRESSING && !problem.equals(outage));
        SyncStatus.Progress progress = progressOf(workload, isWaiting);
        if (problems.isEmpty() && progress != SyncStatus.Progress.DONE) {
            workload.reportDueAt = Math.min(workload.reportDueAt, step.in(WHILE_BUSY));
            if (step.now() < workload.reportDueAt) {
                return;
            }
        }
        workload.reportDueAt = Step.NEVER;
        if (progress == SyncStatus.Progress.DONE && workload.edited == 0 && workload.declaredAt != Step.NEVER) {
            if (problems.isEmpty()) {
                step.emit(new Effect.Measure(Effect.Metric.CHANGE_LATENCY_NANOS, step.now() - workload.declaredAt));
            }
            workload.declaredAt = Step.NEVER;
        }
        Tally tally = workload.tally;
        boolean isInvalid =
                tally.hasProblems() || !declaration.desired().problems().isEmpty();
        SyncStatus status = new SyncStatus(
                declaration.version(),
                List.copyOf(problems),
                declaration.desired().notices(),
                progress,
                tally.allocations(),
                locations.isComplete() ? tally.counts() : null,
                new SyncStatus.Checks(
                        outage == null ? tally.failure() : "",
                        doubtOf(workload, outage, isInvalid && !problems.isEmpty()),
                        tally.maintenance(),
                        locations.isComplete() ? tally.oldestFailing() : null),
                outage == null ? tally.gatesToOpen() : Map.of());
        emit(workload, status);
    }

    private String doubtOf(WorkloadState workload, @Nullable Problem outage, boolean isInvalid) {
        if (outage != null) {
            return ownership.isOwner()
                            || outage.reason() == Reason.CONSUL_UNAVAILABLE
                            || outage.reason() == Reason.PERMISSION_DENIED
                    ? "Consul cannot be read"
                    : "this install does not own its catalog node";
        }
        return planning.isCutOff() && workload.probes > 0
                ? "no probed address answers the operator, which may be cut off; each check keeps its last status"
                : workload.tally.doubt(isInvalid);
    }

    private void emit(WorkloadState workload, SyncStatus status) {
        if (!status.equals(workload.published)) {
            workload.published = status;
            step.emit(new Effect.Publish(workload.key, status));
        }
    }

    private SyncStatus.Progress progressOf(WorkloadState workload, boolean isWaiting) {
        if (isWaiting || !workload.awaited.isEmpty() || (workload.isDeleting() && !deletions.isConfirmed(workload))) {
            return SyncStatus.Progress.APPLYING;
        }
        return workload.pending.isEmpty() ? SyncStatus.Progress.DONE : SyncStatus.Progress.UPDATING;
    }

    /** Returns when the rest is due. */
    private long tellWhatIsDue(WorkloadState workload) {
        for (Journal journal : List.of(workload.edits, workload.health)) {
            if (journal.dueAt() <= step.now()) {
                journal.tell(workload.key, step);
            }
        }
        return Math.min(workload.edits.dueAt(), workload.health.dueAt());
    }

    private void tellAll(WorkloadState workload) {
        workload.edits.tell(workload.key, step);
        workload.health.tell(workload.key, step);
    }

    private void sleep(WorkloadState workload, long until) {
        if (workload.wakeAt != until) {
            sleeping.computeIfPresent(
                    workload.wakeAt, (time, those) -> those.remove(workload) && those.isEmpty() ? null : those);
            workload.wakeAt = until;
            if (until != Step.NEVER) {
                sleeping.computeIfAbsent(until, unused -> new LinkedHashSet<>()).add(workload);
            }
        }
    }
}
