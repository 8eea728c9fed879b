package dev.allocsync.controller.reconcile;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.UpdateStrategy;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Source;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.SpecEdit;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Edit;
import dev.allocsync.sync.EditStatus;
import dev.allocsync.sync.SyncStatus;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Follows one workload's applied spec, and beside it a newer one until that takes over. The sync loop tries the newer spec,
 * and says when it may take over. The takeover itself happens here, so that no further edit can cross it.
 */
final class WorkloadSpecs implements AutoCloseable {
    private final WorkloadKey key;
    private final BiFunction<ConsulWorkload, WorkloadSpec, FollowedSpec> opener;
    private Declaration.Version version;
    private FollowedSpec applied;

    /** Null once it has taken over. */
    private @Nullable FollowedSpec newer;

    private Map<String, String> successors = Map.of();

    /** See {@link EditStatus#passedBefore}. */
    private Map<String, Integer> passedBefore = Map.of();

    /** The applied spec as the status keeps it. It is null until it is asked for, since that takes time. */
    private @Nullable String stored;

    WorkloadSpecs(ConsulWorkload workload, BiFunction<ConsulWorkload, WorkloadSpec, FollowedSpec> opener) {
        this.opener = opener;
        key = WorkloadKey.of(workload);
        version = Declaration.Version.of(workload);
        WorkloadSpec spec = workload.getSpec();
        WorkloadStatus.Applied found = workload.getStatus().applied();
        WorkloadSpec before = StoredSpec.appliedIn(workload);
        applied = opener.apply(workload, before.equals(spec) ? spec : SpecEdit.amend(before, spec));
        begin(workload);
        if (found != null && newer != null && found.heldGeneration() == version.generation()) {
            passedBefore = found.passedBefore();
        }
    }

    Declaration.Version version() {
        return version;
    }

    /** @param status the last that the sync loop has published of the workload, if any */
    void follow(ConsulWorkload workload, Optional<SyncStatus> status) {
        Declaration.Version next = Declaration.Version.of(workload);
        EditStatus edit = status.filter(last -> newer != null && last.version().equals(version))
                .map(SyncStatus::edit)
                .orElse(null);
        if (edit != null && (edit.mayTakeOver() || (edit.carriesTraffic() && !next.equals(version)))) {
            takeOver();
        } else if (edit != null && !edit.passedBefore().isEmpty()) {
            passedBefore = edit.passedBefore();
        }
        if (!next.equals(version)) {
            version = next;
            WorkloadSpec amended = SpecEdit.amend(applied.spec(), workload.getSpec());
            if (!amended.equals(applied.spec())) {
                apply(opener.apply(workload, amended));
            }
            begin(workload);
        }
    }

    /** @param problems those that the workload has besides its spec's */
    Declaration declare(FollowedSpec.Memory memory, Access access, List<Problem> problems) throws AllocationsUnknown {
        FollowedSpec tried = newer;
        if (tried == null) {
            FollowedSpec.Update update = applied.read(memory);
            return declaration(update, update.desired(), null, access, problems);
        }
        FollowedSpec.Update ofNewer = null;
        List<Problem> obstacles;
        try {
            ofNewer = tried.read(memory);
            obstacles = tried.mistakesIn(ofNewer);
        } catch (AllocationsUnknown unknown) {
            obstacles = List.of(unknown.why);
        }
        FollowedSpec.Update ofApplied;
        try {
            ofApplied = applied.read(memory);
        } catch (AllocationsUnknown unknown) {
            tried.declareAgain();
            if (unknown.why.reason() == Reason.PROGRESSING || !obstacles.isEmpty()) {
                throw obstacles.isEmpty() ? unknown : new AllocationsUnknown(obstacles.get(0));
            }
            // What cannot be followed cannot stay in force.
            takeOver();
            return declare(memory, access, problems);
        }
        if (ofNewer == null || !obstacles.isEmpty()) {
            tried.declareAgain();
            Edit nothing = new Edit(List.of(), true, Set.of(), termsOf(tried, Edit.Strategy.BLOCKED));
            return declaration(ofApplied, new Desired(List.of(), obstacles, List.of()), nothing, access, problems);
        }
        Edit.Strategy strategy = tried.spec().updateStrategy() == UpdateStrategy.IMMEDIATE
                ? Edit.Strategy.IMMEDIATE
                : Edit.Strategy.SAFE;
        Edit edit =
                new Edit(ofNewer.desired().allocations(), ofNewer.complete(), ofNewer.gone(), termsOf(tried, strategy));
        return declaration(ofApplied, ofNewer.desired(), edit, access, problems);
    }

    /** What a later leader needs to go on. Empty if the applied spec is too large to store. */
    Optional<WorkloadStatus.Applied> toStore(List<String> names) {
        if (stored == null) {
            stored = StoredSpec.encode(applied.spec());
        }
        return stored.length() > WorkloadStatus.Applied.MAX_SPEC
                ? Optional.empty()
                : Optional.of(new WorkloadStatus.Applied(
                        stored, passedBefore.isEmpty() ? 0 : version.generation(), passedBefore, names));
    }

    @Override
    public void close() {
        applied.close();
        Optional.ofNullable(newer).ifPresent(FollowedSpec::close);
    }

    /** An edit that only removes and drains leaves nothing to roll out. */
    private void begin(ConsulWorkload workload) {
        WorkloadSpec spec = workload.getSpec();
        Optional.ofNullable(newer).ifPresent(FollowedSpec::close);
        newer = spec.equals(applied.spec()) ? null : opener.apply(workload, spec);
        successors = newer == null ? Map.of() : SpecEdit.successors(applied.spec(), spec);
        passedBefore = Map.of();
        applied.declareAgain();
    }

    private void takeOver() {
        apply(requireNonNull(newer));
        newer = null;
        passedBefore = Map.of();
    }

    private void apply(FollowedSpec next) {
        applied.close();
        applied = next;
        applied.declareAgain();
        stored = null;
    }

    private Edit.Terms termsOf(FollowedSpec tried, Edit.Strategy strategy) {
        return new Edit.Terms(
                strategy,
                Source.of(tried.spec()).field(),
                successors,
                strategy == Edit.Strategy.SAFE ? tried.starting() : 0,
                passedBefore);
    }

    /** @param told has the problems and notices of the version's own spec */
    private Declaration declaration(
            FollowedSpec.Update update, Desired told, @Nullable Edit edit, Access access, List<Problem> problems) {
        Desired desired = new Desired(
                update.desired().allocations(),
                ImmutableList.copyOf(Iterables.concat(problems, told.problems())),
                told.notices());
        return new Declaration(key, version, desired, update.complete(), update.gone(), Set.of(), access, edit);
    }
}
