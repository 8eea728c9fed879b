package dev.allocsync.sync.machine;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Resolved;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Cause;
import dev.allocsync.sync.decide.Trial;
import dev.allocsync.sync.decide.Trials;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Sets what each allocation asks of Consul. While an edit rolls out, its trial chooses between the two specs. */
final class Wants {
    private final Parts parts;
    private final Agenda agenda;
    private final Views views;

    /** The workloads with a rollout whose conclusions may have changed. */
    private final Set<Workload> changed = new LinkedHashSet<>();

    Wants(Parts parts, Agenda agenda, Views views) {
        this.parts = parts;
        this.agenda = agenda;
        this.views = views;
    }

    /** Returns whether that is news. */
    boolean set(Workload workload, AllocationKey allocation, @Nullable Resolved desired) {
        if (Objects.equals(parts.declared().of(allocation), desired)) {
            return false;
        }
        List<Entry> own = parts.cache().markedFor(allocation);
        for (String id : parts.declared().want(allocation, desired)) {
            for (Entry entry : parts.cache().withId(id)) {
                // Another allocation's marks are on an entry that this one takes over, or gives back.
                if (!own.contains(entry)) {
                    agenda.decideForMarks(entry);
                }
            }
        }
        agenda.decide(allocation);
        workload.progress().setCause(allocation.name(), Cause.EDIT);
        workload.progress().edited(parts.step().now());
        return true;
    }

    /** Tries the allocation, if an edit of its workload is rolling out. */
    void tryOut(Workload workload, AllocationKey allocation) {
        Rollout rollout = workload.rollout();
        if (rollout == null) {
            return;
        }
        Trial before = rollout.trialOf(allocation.name());
        boolean wasOnTrial = rollout.isOnTrial(allocation.name());
        Trial trial = rollout.has(allocation.name()) ? Trials.of(views.forTrial(workload, rollout, allocation)) : null;
        rollout.tried(allocation.name(), trial);
        if (set(workload, allocation, trial == null ? null : trial.desired())) {
            workload.progress().awaitAll();
        }
        changed.add(workload);
        if (!Objects.equals(before, trial)) {
            if (wasOnTrial
                    || rollout.isOnTrial(allocation.name())
                    || (before == null && rollout.changes(allocation.name()))) {
                agenda.decide(allocation);
            }
        }
    }

    /** For a workload whose rollout has begun, has ended or has other terms. */
    void reconsider(Workload workload) {
        changed.add(workload);
    }

    /** Lets each rollout draw its conclusions, which may change what its allocations ask. */
    void advance() {
        for (Workload workload : List.copyOf(changed)) {
            Rollout rollout = workload.rollout();
            while (rollout != null && rollout.advance(parts.locations().isComplete())) {
                workload.allocations().forEach(allocation -> tryOut(workload, allocation));
            }
            if (workload.setEditWaiting(rollout != null && !rollout.isAccepted())) {
                workload.allocations().forEach(agenda::decide);
            }
            agenda.report(workload);
        }
        changed.clear();
    }
}
