package dev.allocsync.sync.machine;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Successors;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.decide.AllocationView;
import dev.allocsync.sync.decide.Circumstances;
import dev.allocsync.sync.decide.Decider;
import dev.allocsync.sync.decide.Decision;
import dev.allocsync.sync.write.Work;
import java.util.List;
import org.slf4j.event.Level;

/** Decides on each allocation of the agenda, and hands the decision to the parts that act on it. */
final class Deciding {
    private static final Problem FAULT =
            new Problem(Reason.INTERNAL_ERROR, "the operator failed on this workload; see its log");

    private final Parts parts;
    private final Agenda agenda;
    private final Views views;

    Deciding(Parts parts, Agenda agenda, Views views) {
        this.parts = parts;
        this.agenda = agenda;
        this.views = views;
    }

    void decideWhatChanged() {
        Circumstances circumstances = views.circumstances();
        while (agenda.hasUndecided()) {
            agenda.takeUndecided().forEach(allocation -> decide(allocation, circumstances));
        }
    }

    /** Decides on one allocation ahead of the others. */
    void decideNow(AllocationKey allocation) {
        decide(allocation, views.circumstances());
    }

    private void decide(AllocationKey key, Circumstances circumstances) {
        Workload workload = parts.workloads().find(key.workload());
        // The workload's own key, so that the parts share one.
        AllocationKey allocation = workload == null ? null : workload.find(key.name());
        if (workload == null || allocation == null) {
            return;
        }
        try {
            AllocationView view = prepare(workload, allocation, circumstances);
            actOn(workload, allocation, view, Decider.decide(view));
            agenda.decided(allocation);
        } catch (RuntimeException fault) {
            // One allocation must not hold up the others.
            parts.step()
                    .emit(new Effect.Log(
                            Level.ERROR,
                            workload.key(),
                            "Cannot plan an allocation; trying again at the next resync",
                            fault));
            agenda.decideInNextResync(allocation);
            agenda.decide(workload, workload.replacements().follow(allocation.name(), Successors.LACKING));
            parts.queue().remove(allocation);
            workload.backoff().await(allocation.name(), List.of());
            workload.report().notAssessed(allocation.name(), parts.declared().of(allocation), FAULT);
        }
        if (parts.declared().of(allocation) == null
                && parts.cache().markedFor(allocation).isEmpty()
                && !parts.writes().isBusy(allocation)) {
            agenda.decide(workload, workload.replacements().forget(allocation.name()));
            workload.forget(allocation.name());
            parts.probes().forget(allocation);
            parts.tags().forget(allocation).forEach(agenda::decide);
            parts.placement().forget(allocation);
            parts.cache().forget(allocation);
        }
        agenda.report(workload);
    }

    /** Starts and stops the lookups and probes that the allocation needs, and returns its view with those. */
    private AllocationView prepare(Workload workload, AllocationKey allocation, Circumstances circumstances) {
        Resolved declared = parts.declared().of(allocation);
        parts.members().assign(allocation, declared);
        if (declared != null) {
            parts.hosts().follow(allocation, declared);
        }
        AllocationView view = views.of(workload, allocation, circumstances);
        Resolved desired = view.desired();
        boolean hasOtherProbes = parts.probes()
                .follow(allocation, desired == null ? List.of() : desired.instances(), view.entriesInService());
        parts.tags()
                .follow(
                        allocation,
                        desired == null ? List.of() : desired.instances(),
                        view.entriesInService(),
                        parts.writes().isBusy(allocation))
                .forEach(agenda::decide);
        return hasOtherProbes || !view.setTags().equals(parts.tags().of(allocation))
                ? views.of(workload, allocation, circumstances)
                : view;
    }

    private void actOn(Workload workload, AllocationKey allocation, AllocationView view, Decision decision) {
        String name = allocation.name();
        Plan placed =
                parts.placement().place(allocation, decision.plan(), view.entries(), view.home(), view.agentMark());
        workload.backoff().await(name, decision.failedWrites());
        workload.progress().follow(name, decision, placed);
        parts.queue()
                .set(
                        allocation,
                        new Work(
                                placed,
                                decision.editUrgency(),
                                parts.declared().accessOf(workload.key()),
                                workload.progress().causeOf(name)));
        for (Decision.AwaitedRead read : decision.awaitedReads()) {
            agenda.decideAfterRead(read.location(), allocation);
            if (read.isUrgent()) {
                parts.locations().get(read.location()).hurry();
            }
        }
        agenda.decide(workload, workload.replacements().follow(name, views.asSuccessor(decision, placed)));
        workload.report().assessed(name, decision.assessment(), decision.readings());
    }
}
