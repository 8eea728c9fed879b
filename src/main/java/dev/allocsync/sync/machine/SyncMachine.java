package dev.allocsync.sync.machine;

import com.google.common.base.VerifyException;
import com.google.common.primitives.Longs;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.model.Desired;
import dev.allocsync.resolve.SelfService;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.SyncSettings;
import dev.allocsync.sync.install.ConsulContact;
import dev.allocsync.sync.install.Ownership;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.Reads;
import dev.allocsync.sync.step.Step;
import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;

/**
 * Decides everything that is written to Consul. It takes inputs and the time, and returns the effects to carry out. It
 * does no I/O, reads no clock and starts no thread, so the same inputs always give the same effects.
 *
 * <p>As the only source of writes, it is what keeps a late probe result from bringing an instance back.
 */
public final class SyncMachine {
    private final Parts parts;
    private final Agenda agenda;
    private final Deletions deletions;
    private final SharedState shared;

    private final Deciding deciding;
    private final DesiredInputs desired;
    private final ReadAnswers reads;
    private final Writing writing;
    private final Reporting reporting;
    private final Questions questions;
    private final Invariants invariants;
    private final Input.Handler handler = new Handler();

    private long startedAt = Step.NEVER;
    private long nextStep;
    private boolean hasStarted;
    private boolean isStopping;

    /** @param random gives the jitter of retries */
    public SyncMachine(SyncSettings settings, RandomGenerator random) {
        parts = Parts.of(new Step(settings, random));
        agenda = new Agenda(parts);
        deletions = new Deletions(parts);
        Views views = new Views(parts);
        shared = new SharedState(parts, agenda, views);
        Wants wants = new Wants(parts, agenda, views);
        deciding = new Deciding(parts, agenda, views, wants);
        desired = new DesiredInputs(parts, agenda, deciding, wants, deletions);
        reads = new ReadAnswers(parts, agenda);
        writing = new Writing(parts, agenda);
        reporting = new Reporting(parts, agenda, deletions);
        questions = new Questions(parts);
        invariants = new Invariants(parts, agenda, views);
    }

    /**
     * Takes one step, in this order:
     *
     * <ol>
     *   <li>The inputs and the timers change the parts, and put what they concern on the agenda.
     *   <li>Each allocation on the agenda is decided on, which gives its work and its share of the status.
     *   <li>Free lanes are filled with writes.
     *   <li>Each workload on the agenda is reported on.
     *   <li>The reads that are due are sent. They come last, so that each knows the writes that it overlaps.
     * </ol>
     *
     * @param now nanoseconds, which never go back and are never negative
     */
    public List<Effect> step(long now, List<Input> inputs) {
        parts.step().begin(now);
        startedAt = Math.min(startedAt, now);
        inputs.forEach(input -> input.applyTo(handler));
        parts.locations().setObstacle(parts.ownership().obstacle());
        parts.resync().setOwner(parts.ownership().isOwner());
        parts.tags().endOverdueRounds().forEach(agenda::decide);
        reporting.wakeDue();
        parts.batching().advance();
        parts.probes().endWaits().forEach(agenda::decide);

        // Nothing is decided before Consul has been read, unless it cannot be and the statuses must say so.
        hasStarted |= parts.locations().isComplete() || parts.locations().hasOutage();
        if (hasStarted) {
            shared.noticeChanges();

            deciding.decideWhatChanged();
            if (isStopping) {
                parts.queue().keepOnly(SelfService.KEY);
            }
            writing.send();
            reporting.reportWhatChanged();
        }
        if (isStopping) {
            parts.workloads().all().forEach(workload -> workload.report().tellAll());
        }

        deletions.askWhatIsDue();
        long installsAt = parts.installs().advance(parts.members().counts());
        long watchesAt = parts.watches().advance();
        Reads.Started started = parts.reads().start(parts.ownership().authority());
        started.reads().forEach(read -> parts.writes().readStarted(read.location()));

        nextStep = Longs.min(
                installsAt,
                watchesAt,
                started.nextAt(),
                reporting.nextWake(),
                parts.probes().nextDeadline(),
                parts.tags().nextAt(),
                parts.batching().advance());
        return parts.step().end();
    }

    /** When it needs a step even if no input comes. */
    public long nextStep() {
        return nextStep;
    }

    /** Whether it was told to stop, the writes under way have ended, and it has done what it can for its own service. */
    public boolean hasStopped() {
        return isStopping && !parts.writes().isAnyUnderWay() && questions.isDoneWithSelf();
    }

    public Questions questions() {
        return questions;
    }

    /** @throws VerifyException if one of the {@link Invariants} does not hold. Call it between steps */
    public void checkInvariants() {
        invariants.checkCounts();
        if (hasStarted) {
            invariants.checkDecisions();
        }
    }

    private void stop() {
        isStopping = true;
        desired.declare(Declaration.standalone(SelfService.KEY, Desired.NOTHING));
    }

    private void firstNodeRead(Input.FirstNodeRead input) {
        Step step = parts.step();
        // A guard's mark is cleared by a later read than the one that finds it, once dead entries are decided on.
        boolean isHealthCurrent = parts.ownership().isMarkedDark()
                && !agenda.hasUndecided()
                && questions.isHealthCurrent(
                        step.now() - startedAt < step.settings().claimTime().toNanos());
        parts.installs()
                .read(
                        input.cluster(),
                        input.node(),
                        new Ownership.Writes(!parts.writes().isAnyUnderWay(), isHealthCurrent));
    }

    /** With no first node to read, the one location tells whether Consul answers. */
    private Optional<ConsulContact> contactOfAgentMode() {
        return parts.step().settings().hasNodes()
                ? Optional.empty()
                : Optional.of(parts.installs().contact());
    }

    private final class Handler implements Input.Handler {
        @Override
        public void on(Input.Declare input) {
            desired.declare(input.declaration());
        }

        @Override
        public void on(Input.Recall input) {
            parts.workloads().add(input.workload()).report().recall(input.failing());
        }

        @Override
        public void on(Input.Forget input) {
            desired.forget(input.workload());
        }

        @Override
        public void on(Input.RemoveOrphans input) {
            desired.removeOrphans(input.workload());
        }

        @Override
        public void on(Input.Renewed input) {
            parts.ownership().renewed(input.term());
            if (!input.term().wasReleased()) {
                parts.watches().followLostLeader();
            }
        }

        @Override
        public void on(Input.Probed input) {
            desired.probed(input);
        }

        @Override
        public void on(Input.LookedUp input) {
            parts.hosts().lookedUp(input.host(), input.addresses()).forEach(agenda::decide);
        }

        @Override
        public void on(Input.CutOff input) {
            parts.ownership().setCutOff(input.isCutOff());
        }

        @Override
        public void on(Input.TokenChanged input) {
            parts.resync().surveyNow();
            parts.ownership().readSoon();
        }

        @Override
        public void on(Input.Stop input) {
            stop();
        }

        @Override
        public void on(Input.HealthChanged input) {
            Optional.ofNullable(parts.locations().find(input.location())).ifPresent(KnownLocation::healthChanged);
        }

        @Override
        public void on(Input.Failing input) {
            parts.members().all().forEach(agent -> agent.compareWith(input.instances()));
        }

        @Override
        public void on(Input.MembersChanged input) {
            parts.resync().surveyNow();
        }

        @Override
        public void on(Input.Surveyed input) {
            reads.surveyed(input.layout());
        }

        @Override
        public void on(Input.SurveyFailed input) {
            parts.installs().contact().failed(input.failure());
            reads.surveyFailed(input.failure());
        }

        @Override
        public void on(Input.Read input) {
            contactOfAgentMode().ifPresent(ConsulContact::reached);
            reads.read(input);
        }

        @Override
        public void on(Input.HealthRead input) {
            reads.healthRead(input);
        }

        @Override
        public void on(Input.ReadFailed input) {
            contactOfAgentMode().ifPresent(contact -> contact.failed(input.failure()));
            reads.readFailed(input);
        }

        @Override
        public void on(Input.Written input) {
            writing.written(input);
        }

        @Override
        public void on(Input.DeletionAnswered input) {
            deletions.answered(input);
            Optional.ofNullable(parts.workloads().find(input.workload())).ifPresent(agenda::report);
        }

        @Override
        public void on(Input.LocationRemoved input) {
            reads.locationRemoved(input);
        }

        @Override
        public void on(Input.LocationRemovalFailed input) {
            parts.resync().removalFailed(parts.locations().get(input.location()), input.failure());
        }

        @Override
        public void on(Input.FirstNodeRead input) {
            firstNodeRead(input);
        }

        @Override
        public void on(Input.NodesUpdated input) {
            parts.installs().updated(input.cluster(), input.update());
            if (input.cluster().equals(parts.step().cluster())
                    && input.update().remove().stream().anyMatch(id -> id.endsWith(FirstNode.UNANSWERED))) {
                // A guard may have marked instances, and now can mark no more.
                parts.locations().all().forEach(KnownLocation::hurry);
            }
        }

        @Override
        public void on(Input.PeerListed input) {
            parts.installs().listed(input.cluster(), input.instances());
        }

        @Override
        public void on(Input.Connected input) {
            parts.installs().connected(input.cluster(), input.answering());
        }

        @Override
        public void on(Input.LocationChanged input) {
            parts.watches().changed(input.location());
        }

        @Override
        public void on(Input.SyncedServicesListed input) {
            reads.syncedServicesListed(input.services());
        }

        @Override
        public void on(Input.InstallsListed input) {
            parts.installs().found(input.clusters(), input.failure());
        }

        @Override
        public void on(Input.InstancesMarked input) {
            parts.installs().marked(input.request());
        }

        @Override
        public void on(Input.OrphansTried input) {
            parts.orphans()
                    .replace(input.findings())
                    .forEach(id -> agenda.decideFor(parts.cache().withId(id)));
        }

        @Override
        public void on(Input.InstallRequestFailed input) {
            parts.installs().failed(input.cluster(), input.failure());
        }
    }
}
