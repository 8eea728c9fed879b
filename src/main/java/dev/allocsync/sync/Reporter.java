package dev.allocsync.sync;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Streams;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Reason;
import dev.allocsync.plan.Plan;
import dev.allocsync.probe.Probes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Works out how a workload stands after it was planned, and publishes that. */
final class Reporter {
    private final View view;
    private final Probes probes;
    private final SyncStatuses board;
    private final ReadRights rights;

    Reporter(View view, Probes probes, SyncStatuses board, ReadRights rights) {
        this.view = view;
        this.probes = probes;
        this.board = board;
        this.rights = rights;
    }

    /** For a workload that has nothing to write now. */
    void idle(Tracked tracked, Desired desired, Plan plan) throws ConsulFailure {
        List<Problem> problems = problemsOf(tracked, desired, plan);
        boolean pending =
                problems.removeIf(Reporter::isProgress) || !tracked.setbacks.isEmpty() || tracked.awaitsToken();
        if (!pending) {
            tracked.reachedStep().filter(took -> problems.isEmpty()).ifPresent(board.changeLatency::record);
        }
        if (!pending && tracked.declaration().version().deleting()) {
            if (tracked.readSinceWrite()) {
                Optional<Problem> doubt =
                        rights.doubtOfDeletion(tracked.declaration().registeredNames());
                doubt.ifPresent(problems::add);
                pending = doubt.isPresent();
            } else {
                tracked.requestConfirmation();
                pending = true;
            }
        }
        publish(tracked, desired, plan, problems, pending);
    }

    /** For one that is about to write, which is seldom worth telling. */
    void busy(Tracked tracked, Desired desired, Plan plan) {
        if (tracked.isReportOverdue() || isAiling(tracked)) {
            List<Problem> problems = problemsOf(tracked, desired, plan);
            problems.removeIf(Reporter::isProgress);
            publish(tracked, desired, plan, problems, true);
        }
    }

    /** The restart rule must hear of a pass, however brief. */
    private boolean isAiling(Tracked tracked) {
        return board.standingOf(tracked.key())
                .filter(standing -> standing.tally().readings().stream().anyMatch(Reading::isIll))
                .isPresent();
    }

    private void publish(Tracked tracked, Desired desired, Plan plan, List<Problem> problems, boolean pending) {
        problems.sort(comparing(Problem::reason));
        Tally tally = new Tallying(view, tracked.probes::isProbed, probes::verdict).of(tracked.key(), desired, plan);
        tracked.reported();
        board.publish(
                tracked.key(),
                new SyncStatus(tracked.declaration().version(), problems, desired.notices(), pending, tally));
    }

    private static List<Problem> problemsOf(Tracked tracked, Desired desired, Plan plan) {
        return Streams.concat(
                        desired.allProblems().limit(SyncStatus.MAX_PROBLEMS),
                        plan.conflicts().stream().limit(SyncStatus.MAX_PROBLEMS).map(Reporter::conflict),
                        tracked.setbacks.problems())
                .collect(toCollection(ArrayList::new));
    }

    private static boolean isProgress(Problem problem) {
        return problem.reason() == Reason.PROGRESSING;
    }

    private static Problem conflict(Instance instance) {
        return new Problem(
                Reason.CONFLICT,
                instance.field() + ": Consul has an entry with the ID " + instance.id()
                        + " that lacks this install's mark " + Marks.CLUSTER + "; deregister it");
    }
}
