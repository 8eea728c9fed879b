package dev.allocsync.sync.machine;

import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.Input;
import dev.allocsync.sync.desired.DeclaredWorkloads;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Takes in what the workloads ask for, and what the probes find. */
final class DesiredInputs {
    private final Parts parts;
    private final DeclaredWorkloads declared;
    private final Agenda agenda;
    private final Deciding deciding;
    private final Pairing pairing;
    private final Deletions deletions;

    DesiredInputs(Parts parts, Agenda agenda, Deciding deciding, Pairing pairing, Deletions deletions) {
        this.parts = parts;
        this.declared = parts.declared();
        this.agenda = agenda;
        this.deciding = deciding;
        this.pairing = pairing;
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
        declareAllocations(workload, next, isNewVersion);
        if (isNewVersion || isNewAccess) {
            startAgain(workload, before == null || isNewAccess);
        }
        if (before == null) {
            workload.replacements().declaredFirst();
        }
        if (isNewVersion) {
            pairing.edited(workload);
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
            List.copyOf(workload.allocations()).forEach(allocation -> want(allocation, null));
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

    private void declareAllocations(Workload workload, Declaration next, boolean isNewVersion) {
        Set<String> gone = next.complete() ? new LinkedHashSet<>(workload.names()) : new TreeSet<>(next.gone());
        for (Resolved resolved : next.desired().allocations()) {
            gone.remove(resolved.allocation().name());
            edit(workload, workload.add(resolved.allocation().name()), resolved, isNewVersion);
        }
        gone.stream()
                .map(workload::find)
                .filter(Objects::nonNull)
                .toList()
                .forEach(allocation -> edit(workload, allocation, null, isNewVersion));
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

    private void edit(Workload workload, AllocationKey allocation, @Nullable Resolved desired, boolean isNewVersion) {
        Resolved before = declared.of(allocation);
        if (!Objects.equals(before, desired)) {
            agenda.decide(
                    workload,
                    noteReplacement(workload.replacements(), allocation.name(), before, desired, isNewVersion));
            want(allocation, desired);
            workload.progress().setCause(allocation.name(), Cause.EDIT);
            workload.progress().edited(parts.step().now());
        }
    }

    /** Pods that come and go by themselves, within one version, replace nothing. */
    private static Collection<String> noteReplacement(
            Replacements replacements,
            String name,
            @Nullable Resolved before,
            @Nullable Resolved after,
            boolean isNewVersion) {
        if (before == null && after != null) {
            return isNewVersion
                    ? replacements.add(name, after.allocation().origin().isListed())
                    : replacements.forget(name);
        }
        return before != null && after == null && isNewVersion
                ? replacements.remove(name, before.allocation().origin().isListed())
                : List.of();
    }

    private void want(AllocationKey allocation, @Nullable Resolved desired) {
        List<Entry> own = parts.cache().markedFor(allocation);
        for (String id : declared.want(allocation, desired)) {
            for (Entry entry : parts.cache().withId(id)) {
                // Another allocation's marks are on an entry that this one takes over, or gives back.
                if (!own.contains(entry)) {
                    agenda.decideForMarks(entry);
                }
            }
        }
        agenda.decide(allocation);
    }
}
