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
import java.util.stream.Stream;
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

    /** See {@link EditStatus#carriesTraffic}. */
    private boolean carriesTraffic;

    private boolean hasDeclared;
    private volatile boolean isUnreadable;

    WorkloadSpecs(ConsulWorkload workload, BiFunction<ConsulWorkload, WorkloadSpec, FollowedSpec> opener) {
        this.opener = opener;
        key = WorkloadKey.of(workload);
        version = Declaration.Version.of(workload);
        WorkloadSpec spec = workload.getSpec();
        Optional<WorkloadStatus.Applied> found =
                Optional.ofNullable(workload.getStatus().applied());
        boolean isStillHeld = found.filter(one -> one.heldGeneration() == version.generation())
                .isPresent();
        WorkloadSpec before = found.filter(one -> !isStillHeld)
                .flatMap(one -> StoredSpec.decode(one.servingSpec()))
                .orElseGet(() -> StoredSpec.appliedIn(workload));
        applied = opener.apply(workload, before.equals(spec) ? spec : SpecEdit.amend(before, spec));
        begin(workload);
        if (isStillHeld && newer != null) {
            passedBefore = found.orElseThrow().passedBefore();
            carriesTraffic = !found.orElseThrow().servingSpec().isEmpty();
        }
    }

    boolean isOf(ConsulWorkload workload) {
        return version.uid().equals(workload.getMetadata().getUid());
    }

    WorkloadSpec applied() {
        return applied.spec();
    }

    /** Whether the last read failed, and waiting will not mend that. Any thread may ask. */
    boolean isUnreadable() {
        return isUnreadable;
    }

    /** @param status the last that the sync loop has published of the workload, if any */
    void follow(ConsulWorkload workload, Optional<SyncStatus> status) {
        Declaration.Version next = Declaration.Version.of(workload);
        EditStatus edit = status.filter(last -> newer != null && last.version().equals(version))
                .map(SyncStatus::edit)
                .orElse(null);
        if (edit != null) {
            carriesTraffic = edit.carriesTraffic();
            passedBefore = edit.passedBefore().isEmpty() ? passedBefore : edit.passedBefore();
        }
        boolean isSuperseded = !next.equals(version) && !isSameEdit(workload.getSpec());
        if ((edit != null && edit.mayTakeOver()) || (carriesTraffic && isSuperseded)) {
            takeOver();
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

    /** See {@link Declarations#of}. */
    Declaration declare(FollowedSpec.Memory memory, Access access, List<Problem> problems, Optional<Problem> obstacle)
            throws AllocationsUnknown {
        try {
            Declaration declaration = read(memory, access, problems, obstacle);
            hasDeclared = true;
            isUnreadable = false;
            return declaration;
        } catch (AllocationsUnknown unknown) {
            isUnreadable = unknown.why.reason() != Reason.PROGRESSING;
            throw unknown;
        }
    }

    private Declaration read(
            FollowedSpec.Memory memory, Access access, List<Problem> problems, Optional<Problem> obstacle)
            throws AllocationsUnknown {
        FollowedSpec tried = newer;
        if (tried == null) {
            FollowedSpec.Update update = applied.read(memory);
            return declaration(update, update.desired(), null, access, problems);
        }
        FollowedSpec.Update ofNewer = null;
        List<Problem> obstacles;
        try {
            ofNewer = tried.read(memory);
            obstacles = Stream.concat(obstacle.stream(), tried.mistakesIn(ofNewer).stream())
                    .toList();
        } catch (AllocationsUnknown unknown) {
            obstacles = List.of(unknown.why);
        }
        if (!hasDeclared && !obstacles.isEmpty() && obstacles.get(0).reason() == Reason.PROGRESSING) {
            // What a former leader has registered under the newer spec would count as unwanted.
            tried.declareAgain();
            throw new AllocationsUnknown(obstacles.get(0));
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
            return read(memory, access, problems, obstacle);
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
        String serving = carriesTraffic && !passedBefore.isEmpty()
                ? requireNonNull(newer).stored().orElse("")
                : "";
        return applied.stored()
                .map(spec -> new WorkloadStatus.Applied(
                        spec, passedBefore.isEmpty() ? 0 : version.generation(), passedBefore, serving, names));
    }

    @Override
    public void close() {
        applied.close();
        Optional.ofNullable(newer).ifPresent(FollowedSpec::close);
    }

    /** An edit that only removes and drains leaves nothing to roll out. */
    private void begin(ConsulWorkload workload) {
        WorkloadSpec spec = workload.getSpec();
        if (!isSameEdit(spec) || spec.equals(applied.spec())) {
            forgetHold();
        }
        Optional.ofNullable(newer).ifPresent(FollowedSpec::close);
        newer = spec.equals(applied.spec()) ? null : opener.apply(workload, spec);
        successors = newer == null ? Map.of() : SpecEdit.successors(applied.spec(), spec);
        applied.declareAgain();
    }

    /** Whether it is the newer spec but for drains and allocations that have left its list. Those end no hold. */
    private boolean isSameEdit(WorkloadSpec spec) {
        return newer != null
                && newer.spec().services().equals(spec.services())
                && SpecEdit.amend(newer.spec(), spec).equals(spec);
    }

    private void forgetHold() {
        passedBefore = Map.of();
        carriesTraffic = false;
    }

    private void takeOver() {
        apply(requireNonNull(newer));
        newer = null;
        forgetHold();
    }

    private void apply(FollowedSpec next) {
        applied.close();
        applied = next;
        applied.declareAgain();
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
