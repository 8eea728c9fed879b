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
import dev.allocsync.sync.decide.ProbeNeeds;
import dev.allocsync.sync.write.Work;
import java.util.List;
import java.util.Map;
import org.slf4j.event.Level;

/** Decides on each allocation of the agenda, and hands the decision to the parts that act on it. */
final class Deciding {
    private static final Problem FAULT =
            new Problem(Reason.INTERNAL_ERROR, "the operator failed on this workload; see its log");

    private final Parts parts;
    private final Agenda agenda;
    private final Views views;
    private final Wants wants;

    Deciding(Parts parts, Agenda agenda, Views views, Wants wants) {
        this.parts = parts;
        this.agenda = agenda;
        this.views = views;
        this.wants = wants;
    }

    void decideWhatChanged() {
        Circumstances circumstances = views.circumstances();
        do {
            // The trials come first, since they say what each allocation asks.
            agenda.undecided().forEach(this::tryOut);
            wants.advance();
            agenda.takeUndecided().forEach(allocation -> decide(allocation, circumstances));
        } while (agenda.hasUndecided());
    }

    /** Decides on one allocation ahead of the others. */
    void decideNow(AllocationKey allocation) {
        decide(allocation, views.circumstances());
    }

    private void tryOut(AllocationKey key) {
        Workload workload = parts.workloads().find(key.workload());
        AllocationKey allocation = workload == null || workload.rollout() == null ? null : workload.find(key.name());
        if (workload != null && allocation != null) {
            wants.tryOut(workload, allocation);
        }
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
            workload.decided(allocation.name(), Successors.LACKING);
            parts.queue().remove(allocation);
            parts.batching().follow(allocation, Plan.NOTHING, Map.of(), false);
            workload.backoff().await(allocation.name(), List.of());
            workload.report().notAssessed(allocation.name(), parts.declared().of(allocation), FAULT);
        }
        if (parts.declared().of(allocation) == null
                && workload.trialOf(allocation.name()) == null
                && parts.cache().markedFor(allocation).isEmpty()
                && !parts.writes().isBusy(allocation)) {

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
        boolean hasOtherProbes = parts.probes().follow(allocation, ProbeNeeds.of(view));
        parts.tags()
                .follow(
                        allocation,
                        desired == null ? List.of() : desired.instances(),
                        desired == null ? List.of() : view.entries(),
                        parts.writes().isBusy(allocation))
                .forEach(agenda::decide);
        if (hasOtherProbes && view.trial() != null) {
            // Its trial goes by the probes too.
            agenda.decide(allocation);
        }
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
        parts.batching().follow(allocation, placed, decision.presences(), view.isForAgent());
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
        workload.decided(name, decision.asSuccessor());
        workload.report().assessed(name, decision.assessment(), decision.readings());
    }
}
