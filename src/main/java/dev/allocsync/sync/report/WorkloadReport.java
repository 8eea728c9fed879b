package dev.allocsync.sync.report;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Streams;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.EditStatus;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.decide.Assessment;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Publishes one workload's status when it changes, and tells what happens to its instances. */
public final class WorkloadReport {
    /** Work that ends within this time is reported once, at its end. Work that goes on is reported this often. */
    private static final Duration WHILE_BUSY = Duration.ofMillis(500);

    private static final String UNTRIED =
            "services: the last edit was not tried first, since only agents reach its targets";

    private final Step step;
    private final WorkloadKey key;
    private final Progress progress = new Progress();
    private final Tally tally = new Tally();

    // Two, so that a check that flaps does not keep an edit from being told.
    private final Journal edits = new Journal();
    private final Journal health = new Journal();

    /** By allocation, those that were last sent. It lacks the empty ones. */
    private final Map<String, List<Reading>> readings = new HashMap<>(0);

    /** What a former leader found failing, until this one has looked for itself. */
    private List<FailingCheck> recalled = List.of();

    /** Whether its allocations have been compared with Consul, so that what fails from now on is news. */
    private boolean isAssessed;

    /** Whether it has been declared since its status was last withdrawn. */
    private boolean isAnnounced;

    /** The last version that took over without being tried. */
    private Declaration.@Nullable Version untried;

    private @Nullable SyncStatus published;
    private int orphansTold;

    /** When the status is published even if the work goes on. */
    private long publishAt = Step.NEVER;

    public WorkloadReport(Step step, WorkloadKey key) {
        this.step = step;
        this.key = key;
    }

    public Progress progress() {
        return progress;
    }

    public Set<String> serviceNames() {
        return tally.serviceNames();
    }

    public Assessment assessmentOf(String allocation) {
        return tally.of(allocation);
    }

    public List<Reading> readingsOf(String allocation) {
        return readings.getOrDefault(allocation, List.of());
    }

    public List<FailingCheck> failedBefore(String allocation) {
        return isAssessed || recalled.isEmpty() ? tally.of(allocation).failing() : recalled;
    }

    public void declared() {
        isAnnounced = true;
    }

    public void recall(List<FailingCheck> failing) {
        recalled = failing;
    }

    public void assessed(String allocation, Assessment assessment, List<Reading> next) {
        if (isAssessed && assessment.allocation() != null) {
            health.assessed(tally.of(allocation), assessment);
        }
        tally.set(allocation, assessment);
        if (!next.equals(readingsOf(allocation))) {
            readings.compute(allocation, (same, old) -> next.isEmpty() ? null : next);
            step.emit(new Effect.Readings(key, allocation, next));
        }
    }

    /** For an allocation that could not be compared with Consul. */
    public void notAssessed(String allocation, @Nullable Resolved desired, Problem why) {
        tally.set(allocation, tally.of(allocation).with(desired, why));
    }

    public void forget(String allocation) {
        tally.forget(allocation);
        progress.forget(allocation);
        readings.remove(allocation);
    }

    /** Consul has taken the change. */
    public void written(
            String allocation, Change change, @Nullable Declaration declaration, @Nullable Resolved desired) {
        if (change instanceof Change.SetHealth) {
            step.log(
                    Level.DEBUG,
                    key,
                    change.entry().id() + " is " + change.entry().ownHealth().word());
            return;
        }
        Cause cause = progress.causeOf(allocation);
        edits.written(allocation, change, cause, declaration, desired);
        if (cause != Cause.MOVE && declaration != null && declaration.isOfOrphans()) {
            step.emit(new Effect.Measure(Effect.Metric.ORPHANS_REMOVED, 1));
        } else if (cause == Cause.DRIFT) {
            step.emit(new Effect.Measure(Effect.Metric.DRIFT_REPAIRS, 1));
        }
    }

    /** Publishes and tells what is due, and returns when more will be. */
    public long update(WorkloadView view) {
        Declaration.Version version = view.declaration().version();
        if (view.rollout() != null && view.rollout().isUntried()) {
            untried = version;
        }
        if (version.deleting() && view.isRejected()) {
            // What Consul has under its marks is the other install's.
            emit(new SyncStatus(
                    version,
                    List.of(),
                    List.of(),
                    SyncStatus.Progress.DONE,
                    0,
                    null,
                    SyncStatus.Checks.unknown(""),
                    Map.of(),
                    null));
        } else if (view.isCompared() || view.outage() != null) {
            publish(view);
        }
        if (view.isCompared()) {
            isAssessed = true;
            recalled = List.of();
            if (publishAt != Step.NEVER) {
                // Work that is under way is told with its next status.
                return publishAt;
            }
        }
        for (Journal journal : List.of(edits, health)) {
            if (journal.dueAt() <= step.now()) {
                journal.tell(key, step);
            }
        }
        return Math.min(edits.dueAt(), health.dueAt());
    }

    /** For a workload that is no longer declared. */
    public void withdraw() {
        tellAll();
        publishAt = Step.NEVER;
        if (isAnnounced) {
            isAnnounced = false;
            published = null;
            step.emit(new Effect.Publish(key, null));
        }
    }

    /** @param entries how many it has while it is not declared; 0 if that is not known */
    public void tellOrphans(int entries) {
        if (entries > orphansTold) {
            step.emit(new Effect.Orphans(key));
        }
        orphansTold = entries;
    }

    public void tellAll() {
        edits.tell(key, step);
        health.tell(key, step);
    }

    public void checkInvariants(Set<String> allocations) {
        progress.checkInvariants(allocations);
        tally.checkInvariants(allocations);
    }

    private void publish(WorkloadView view) {
        Problem outage = view.outage();
        List<Problem> problems = problemsOf(view);
        progress.published(!problems.isEmpty());
        boolean isWaiting =
                problems.removeIf(problem -> problem.reason() == Reason.PROGRESSING && !problem.equals(outage));
        RolloutView rollout = view.rollout();
        EditStatus edit = rollout == null ? null : rollout.status();
        SyncStatus.Progress stage =
                stageOf(isWaiting || view.awaitsConfirmation() || (rollout != null && rollout.isUnderWay()));
        if (problems.isEmpty()
                && stage != SyncStatus.Progress.DONE
                && !isAwaitedNews(view.declaration().version(), edit)) {
            publishAt = Math.min(publishAt, step.in(WHILE_BUSY));
            if (step.now() < publishAt) {
                return;
            }
        }
        publishAt = Step.NEVER;
        if (stage == SyncStatus.Progress.DONE) {
            measureLatency(!problems.isEmpty());
        }
        Desired desired = view.declaration().desired();
        boolean isInvalid = tally.hasProblems() || !desired.problems().isEmpty();
        emit(new SyncStatus(
                view.declaration().version(),
                List.copyOf(problems),
                (view.declaration().version().equals(untried) ? desired.withNotices(List.of(UNTRIED)) : desired)
                        .withNotices(view.notices())
                        .notices(),
                stage,
                tally.allocations(),
                view.isComplete() ? tally.counts() : null,
                new SyncStatus.Checks(
                        outage == null ? tally.failure() : "",
                        doubtOf(view, isInvalid && !problems.isEmpty()),
                        tally.maintenance(),
                        view.isComplete() ? tally.oldestFailing() : null),
                outage == null ? tally.gatesToOpen() : Map.of(),
                edit));
    }

    /** Whether the reconciler must hear of it at once, since it decides which spec is the applied one. */
    private boolean isAwaitedNews(Declaration.Version version, @Nullable EditStatus edit) {
        if (edit == null) {
            return false;
        }
        return (published != null && published.version().equals(version))
                ? !edit.equals(published.edit())
                : edit.mayTakeOver() || edit.carriesTraffic();
    }

    /** An edit that meets a problem says nothing of the operator's speed. */
    private void measureLatency(boolean hasProblems) {
        if (hasProblems) {
            progress.measured();
        } else if (progress.hasAllEdits() && progress.editedAt() != Step.NEVER) {
            step.emit(new Effect.Measure(Effect.Metric.CHANGE_LATENCY_NANOS, step.now() - progress.editedAt()));
            progress.measured();
        }
    }

    /** The most telling first. */
    private List<Problem> problemsOf(WorkloadView view) {
        Declaration declaration = view.declaration();
        Stream<Problem> ofAccess = declaration.access() instanceof Access.Withheld withheld
                        && !declaration.version().deleting()
                ? Stream.of(withheld.problem())
                : Stream.empty();
        return Streams.concat(
                        ofAccess,
                        declaration.desired().problems().stream(),
                        view.rollout() == null ? Stream.<Problem>empty() : view.rollout().problems().stream(),
                        tally.problems(),
                        view.outage() == null ? view.writeProblems().stream() : Stream.of(view.outage()))
                .distinct()
                .sorted(comparing(Problem::reason))
                .collect(toCollection(ArrayList::new));
    }

    private SyncStatus.Progress stageOf(boolean isWaiting) {
        if (isWaiting || progress.isAwaitingAny()) {
            return SyncStatus.Progress.APPLYING;
        }
        return progress.isDone() ? SyncStatus.Progress.DONE : SyncStatus.Progress.UPDATING;
    }

    private String doubtOf(WorkloadView view, boolean isInvalid) {
        Problem outage = view.outage();
        if (outage != null) {
            return view.isOwner()
                            || outage.reason() == Reason.CONSUL_UNAVAILABLE
                            || outage.reason() == Reason.PERMISSION_DENIED
                    ? "Consul cannot be read"
                    : "this install does not own its catalog node";
        }
        return view.areProbesCutOff()
                ? "no probed address answers the operator, which may be cut off; ready Pods keep their last status"
                : tally.doubt(isInvalid);
    }

    private void emit(SyncStatus status) {
        if (!status.equals(published)) {
            published = status;
            step.emit(new Effect.Publish(key, status));
        }
    }
}
