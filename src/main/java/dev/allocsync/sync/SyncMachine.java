package dev.allocsync.sync;

import static java.util.stream.Collectors.toSet;

import com.google.common.primitives.Longs;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Desired;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SelfService;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;

/**
 * Decides everything that is written to Consul. It takes inputs and the time, and returns the effects to carry out. It
 * does no I/O, reads no clock and starts no thread, so the same inputs always give the same effects.
 *
 * <p>As the only source of writes, it is what keeps a late probe result from bringing an instance back.
 */
public final class SyncMachine {
    private final Step step;
    private final Locations locations;
    private final Members members;
    private final WorkQueue queue = new WorkQueue();
    private final Planning planning;
    private final Ownership ownership;
    private final Installs installs;
    private final Resync resync;
    private final Writes writes;
    private final Deletions deletions;
    private final Reports reports;
    private final Input.Handler handler = new Handler();
    private long startedAt = Step.NEVER;
    private long nextStep;
    private boolean isStopping;

    /** @param random gives the jitter of retries */
    public SyncMachine(SyncSettings settings, RandomGenerator random) {
        step = new Step(settings, random);
        locations = new Locations(step);
        members = new Members(step, locations);
        planning = new Planning(step, locations, members, queue);
        ownership = new Ownership(step, planning::isCutOff, this::isHealthCurrent, () -> writes().isIdle());
        installs = new Installs(step, ownership, planning::isCutOff);
        resync = new Resync(step, locations, members, planning.cache, planning, ownership);
        writes = new Writes(step, locations, members, queue, planning, ownership);
        deletions = new Deletions(step, locations);
        reports = new Reports(step, locations, planning, deletions, ownership);
    }

    /** @param now nanoseconds, which never go back and are never negative */
    public List<Effect> step(long now, List<Input> inputs) {
        step.begin(now);
        startedAt = Math.min(startedAt, now);
        inputs.forEach(input -> input.applyTo(handler));
        resync.followOwnership();
        reports.wakeDue();
        planning.setDeadUpTo(ownership.deadUpTo());
        Set<WorkloadState> changed = new LinkedHashSet<>();
        do {
            changed.addAll(planning.advance());
            if (isStopping) {
                queue.keepOnly(SelfService.KEY);
            }
            writes.advance();
        } while (planning.hasUnplanned());
        changed.forEach(reports::report);
        if (isStopping) {
            reports.tellAll();
        }
        deletions.advance();
        nextStep = Longs.min(
                installs.advance(members.counts()), resync.advance(), reports.nextWake(), writes.nextResume());
        return step.end();
    }

    /** When it needs a step even if no input comes. */
    public long nextStep() {
        return nextStep;
    }

    /** Whether the writes under way have ended, and the operator's own service is gone or cannot be removed now. */
    public boolean hasStopped() {
        WorkloadState self = planning.workloads.get(SelfService.KEY);
        return isStopping
                && writes.isIdle()
                && (self == null
                        || self.pending.isEmpty()
                        || !self.backoff.isEmpty()
                        || locations.hasOutage()
                        || ownership.authority() != Ownership.Authority.ALL);
    }

    /** False until the fence keeps an earlier leader out, since a successor to a released Lease raises none. */
    public boolean mayReleaseLease() {
        return ownership.mayReleaseLease();
    }

    /** How many owned entries carry each workload's mark. Empty until every location has been read. */
    public Map<WorkloadKey, Integer> entryCounts() {
        Map<WorkloadKey, Integer> counts = new LinkedHashMap<>();
        for (WorkloadState workload : planning.workloads.values()) {
            if (workload.entries > 0 && locations.isComplete()) {
                counts.put(workload.key, workload.entries);
            }
        }
        return counts;
    }

    public boolean hasEntries(Set<WorkloadKey> keys) {
        return keys.stream()
                .map(planning.workloads::get)
                .anyMatch(workload -> workload != null && workload.entries > 0);
    }

    /** The workloads that are not declared, and have entries from before this install took its cluster id over. */
    public Set<WorkloadKey> inheritedOrphans() {
        long takenAt = ownership.takenAt();
        return planning.workloads.values().stream()
                .filter(workload -> takenAt > 0 && workload.declaration == null)
                .filter(workload -> workload.allocations.values().stream()
                        .flatMap(allocation -> allocation.marked.stream())
                        .anyMatch(entry -> entry.version() > 0 && entry.version() <= takenAt))
                .map(workload -> workload.key)
                .collect(toSet());
    }

    /** Whether it is certain that no entry, write or declaration needs the workload's token. */
    public boolean isUnused(WorkloadKey key, Token token) {
        WorkloadState workload = planning.workloads.get(key);
        return locations.isComplete()
                && !locations.hasOutage()
                && !planning.cache.hasWriter(token.mark())
                && !writes.mayWriteWith(token.mark())
                && (workload == null || !workload.access().equals(new Access.Granted(token)));
    }

    private boolean isHealthCurrent() {
        planning.setDeadUpTo(ownership.deadUpTo());
        return planning.isHealthCurrent(
                step.now() - startedAt < step.settings.claimTime().toNanos());
    }

    private Writes writes() {
        return writes;
    }

    private void declare(Declaration declaration) {
        WorkloadState workload = planning.workload(declaration.key());
        deletions.declared(workload, declaration);
        workload.isAnnounced = true;
        planning.declare(declaration);
    }

    private final class Handler implements Input.Handler {
        @Override
        public void on(Input.Declare input) {
            declare(input.declaration());
        }

        @Override
        public void on(Input.Recall input) {
            planning.workload(input.workload()).recalled = input.failing();
        }

        @Override
        public void on(Input.Forget input) {
            WorkloadState workload = planning.workloads.get(input.workload());
            if (workload != null && workload.declaration != null && !workload.isOrphan()) {
                deletions.forget(workload);
                planning.forget(workload);
            }
        }

        @Override
        public void on(Input.RemoveOrphans input) {
            WorkloadState workload = planning.workloads.get(input.workload());
            if (workload != null && workload.declaration == null) {
                declare(Declaration.standalone(input.workload(), Desired.NOTHING));
            }
        }

        @Override
        public void on(Input.Renewed input) {
            ownership.renewed(input.term());
        }

        @Override
        public void on(Input.Probed input) {
            planning.probed(input.workload(), input.allocation(), input.checkId(), input.verdict());
        }

        @Override
        public void on(Input.LookedUp input) {
            planning.lookedUp(input.host(), input.addresses());
        }

        @Override
        public void on(Input.CutOff input) {
            planning.setCutOff(input.isCutOff());
        }

        @Override
        public void on(Input.TokenChanged input) {
            resync.surveyNow();
            ownership.readSoon();
        }

        @Override
        public void on(Input.Stop input) {
            isStopping = true;
            declare(Declaration.standalone(SelfService.KEY, Desired.NOTHING));
        }

        @Override
        public void on(Input.HealthChanged input) {
            resync.healthChanged(input.location());
        }

        @Override
        public void on(Input.Failing input) {
            resync.failing(input.instances());
        }

        @Override
        public void on(Input.MembersChanged input) {
            resync.surveyNow();
        }

        @Override
        public void on(Input.Surveyed input) {
            resync.surveyed(input.layout());
        }

        @Override
        public void on(Input.SurveyFailed input) {
            resync.surveyFailed(input.failure());
        }

        @Override
        public void on(Input.Read input) {
            resync.read(input.location(), input.entries());
        }

        @Override
        public void on(Input.HealthRead input) {
            resync.healthRead(input.location(), input.changed());
        }

        @Override
        public void on(Input.ReadFailed input) {
            resync.readFailed(input.location(), input.failure());
        }

        @Override
        public void on(Input.Written input) {
            writes.written(input.request(), input.outcomes(), input.ended());
        }

        @Override
        public void on(Input.DeletionAnswered input) {
            deletions.answered(input.workload(), input.unclear(), input.failure());
            Optional.ofNullable(planning.workloads.get(input.workload())).ifPresent(planning::report);
        }

        @Override
        public void on(Input.LocationRemoved input) {
            resync.locationRemoved(input.location(), input.isGone());
        }

        @Override
        public void on(Input.LocationRemovalFailed input) {
            resync.locationRemovalFailed(input.location(), input.failure());
        }

        @Override
        public void on(Input.FirstNodeRead input) {
            installs.read(input.cluster(), input.node());
        }

        @Override
        public void on(Input.NodesUpdated input) {
            installs.updated(input.cluster(), input.update());
        }

        @Override
        public void on(Input.PeerListed input) {
            installs.guardOf(input.cluster()).listed(input.targets());
        }

        @Override
        public void on(Input.Connected input) {
            installs.guardOf(input.cluster()).connected(input.answering());
        }

        @Override
        public void on(Input.InstallRequestFailed input) {
            installs.failed(input.cluster(), input.failure());
        }
    }
}
