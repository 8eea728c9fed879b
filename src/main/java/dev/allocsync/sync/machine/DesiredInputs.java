package dev.allocsync.sync.machine;

import dev.allocsync.model.Desired;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Edit;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.desired.DeclaredWorkloads;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** Takes in what the workloads ask for, and what the probes find. */
final class DesiredInputs {
    private final Parts parts;
    private final DeclaredWorkloads declared;
    private final Agenda agenda;
    private final Deciding deciding;
    private final Wants wants;
    private final Deletions deletions;

    DesiredInputs(Parts parts, Agenda agenda, Deciding deciding, Wants wants, Deletions deletions) {
        this.parts = parts;
        this.declared = parts.declared();
        this.agenda = agenda;
        this.deciding = deciding;
        this.wants = wants;
        this.deletions = deletions;
    }

    void declare(Declaration next) {
        Workload workload = parts.workloads().add(next.key());
        Declaration before = declared.of(next.key());
        boolean isNewVersion = before == null || !before.version().equals(next.version());
        boolean isNewAccess = !declared.accessOf(next.key()).equals(next.access());
        deletions.declared(workload, next, isNewVersion);
        workload.report().declared();
        declared.declare(next);
        if (next.edit() == null) {
            declareAllocations(workload, next);
        } else {
            declareEdit(workload, next, next.edit(), isNewVersion);
        }
        if (isNewVersion || isNewAccess) {
            startAgain(workload, before == null || isNewAccess);
        }

        if (!Objects.equals(declared.of(next.key()), before)) {
            agenda.report(workload);
        }
    }

    /** Its entries stay, and become orphans. */
    void forget(WorkloadKey key) {
        Declaration declaration = declared.of(key);
        if (declaration != null && !declaration.isOfOrphans()) {
            Workload workload = parts.workloads().get(key);
            deletions.forget(workload);
            declared.forget(key);
            workload.backoff().clear();
            endRollout(workload);
            List.copyOf(workload.allocations()).forEach(allocation -> wants.set(workload, allocation, null));
            workload.allocations().forEach(agenda::decide);
            agenda.report(workload);
        }
    }

    void removeOrphans(WorkloadKey key) {
        if (parts.workloads().find(key) != null && declared.of(key) == null) {
            declare(Declaration.standalone(key, Desired.NOTHING));
        }
    }

    void probed(Input.Probed result) {
        AllocationKey allocation = new AllocationKey(result.workload(), result.allocation());
        parts.tags().record(allocation, result.checkId(), result.verdict()).forEach(agenda::decide);
        if (parts.probes().record(allocation, result.checkId(), result.verdict())) {
            agenda.decide(allocation);
            if (!parts.workloads()
                    .get(result.workload())
                    .report()
                    .readingsOf(allocation.name())
                    .isEmpty()) {
                // The restart rule must hear of a pass, however brief.
                deciding.decideNow(allocation);
            }
        }
    }

    private void declareAllocations(Workload workload, Declaration next) {
        endRollout(workload);
        Set<String> gone = next.complete() ? new LinkedHashSet<>(workload.names()) : new TreeSet<>(next.gone());
        for (Resolved resolved : next.desired().allocations()) {
            gone.remove(resolved.allocation().name());
            wants.set(workload, workload.add(resolved.allocation().name()), resolved);
        }
        gone.stream()
                .map(workload::find)
                .filter(Objects::nonNull)
                .toList()
                .forEach(allocation -> wants.set(workload, allocation, null));
    }

    private void declareEdit(Workload workload, Declaration next, Edit edit, boolean isNewVersion) {
        Rollout known = workload.rollout();
        boolean begins = known == null || isNewVersion;
        if (begins) {
            endRollout(workload);
        }
        Rollout rollout = known == null || begins ? new Rollout(edit.terms()) : known;
        workload.setRollout(rollout);
        List<AllocationKey> named =
                rollout.declare(next, edit).stream().map(workload::add).toList();
        for (AllocationKey allocation : begins ? List.copyOf(workload.allocations()) : named) {
            wants.tryOut(workload, allocation);
            if (!rollout.has(allocation.name())) {
                agenda.decide(allocation);
            }
        }
        wants.reconsider(workload);
    }

    /** What the trials have probed is no longer needed, and what the takeover removes is still part of the edit. */
    private void endRollout(Workload workload) {
        Rollout rollout = workload.rollout();
        if (rollout != null) {
            workload.allocations().stream()
                    .filter(one -> rollout.isOnTrial(one.name()))
                    .forEach(agenda::decide);
            workload.setRollout(null);
            workload.progress().awaitAll();
            wants.reconsider(workload);
        }
    }

    /** What failed before may work now, and all that is left to do is part of this edit. */
    private void startAgain(Workload workload, boolean concernsAll) {
        agenda.decide(workload, workload.backoff().clear());
        workload.progress().awaitAll();
        for (AllocationKey allocation : workload.allocations()) {
            if (concernsAll
                    || parts.queue().workOf(allocation) != null
                    || workload.progress().isPending(allocation.name())) {
                workload.progress().setCause(allocation.name(), Cause.EDIT);
                agenda.decide(allocation);
            }
        }
        workload.progress().edited(parts.step().now());
    }
}
