package dev.allocsync.sync.machine;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.Lists;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.decide.AllocationView;
import dev.allocsync.sync.decide.Circumstances;
import dev.allocsync.sync.decide.Decider;
import dev.allocsync.sync.decide.Decision;
import dev.allocsync.sync.decide.Trials;
import dev.allocsync.sync.write.Work;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What holds after every step: each count equals its sum, and no allocation would get another decision if it were decided
 * on afresh. The second shows a change that nobody put on the agenda. Checking takes time in proportion to all that is
 * known, so only tests do it.
 */
final class Invariants {
    private final Parts parts;
    private final Agenda agenda;
    private final Views views;

    Invariants(Parts parts, Agenda agenda, Views views) {
        this.parts = parts;
        this.agenda = agenda;
        this.views = views;
    }

    void checkCounts() {
        parts.declared().checkInvariants();
        parts.probes().checkInvariants();
        parts.tags().checkInvariants();
        parts.locations().checkInvariants();
        parts.members().checkInvariants();
        parts.cache().checkInvariants();
        parts.placement().checkInvariants();
        parts.reads().checkInvariants();
        parts.queue().checkInvariants();
        parts.writes().checkInvariants();
        parts.batching().checkInvariants();
        parts.workloads().all().forEach(Workload::checkInvariants);
    }

    void checkDecisions() {
        Circumstances circumstances = views.circumstances();
        for (Workload workload : parts.workloads().all()) {
            for (AllocationKey allocation : workload.allocations()) {
                if (!agenda.isFaulty(allocation)) {
                    check(workload, allocation, views.of(workload, allocation, circumstances));
                }
            }
        }
    }

    private void check(Workload workload, AllocationKey allocation, AllocationView view) {
        String name = allocation.name();
        Decision afresh = Decider.decide(view);
        Work work = parts.queue().workOf(allocation);
        Plan plan = parts.queue().planOf(allocation);
        same(
                allocation,
                "member",
                parts.members().agentOf(allocation),
                parts.members().agentFor(parts.declared().of(allocation)));
        same(allocation, "health", plan.health(), afresh.plan().health());
        same(allocation, "removals", plan.removals(), afresh.plan().removals());
        same(allocation, "registrations", unplaced(plan), unplaced(afresh.plan()));
        same(allocation, "assessment", workload.report().assessmentOf(name), afresh.assessment());
        same(allocation, "readings", workload.report().readingsOf(name), afresh.readings());
        same(allocation, "failed writes", workload.backoff().awaitedBy(name), Set.copyOf(afresh.failedWrites()));
        if (!parts.writes().isBusy(allocation)) {
            // The end of its write has it decided on again.
            same(allocation, "urgency", work == null ? null : work.editUrgency(), afresh.editUrgency());
            same(allocation, "pending", workload.progress().isPending(name), afresh.isPending());
        }
        for (Change.Register change : plan.registrations()) {
            String location = change.entry().location();
            verify(
                    parts.locations().find(location) != null,
                    "%s is to be written to %s, which is gone",
                    allocation,
                    location);
        }
        Rollout rollout = workload.rollout();
        if (rollout != null && rollout.has(name)) {
            same(allocation, "trial", rollout.trialOf(name), Trials.of(views.forTrial(workload, rollout, allocation)));
        }
    }

    private static List<Change.Register> unplaced(Plan plan) {
        return Lists.transform(plan.registrations(), change -> change.onAgent("", ""));
    }

    private static void same(AllocationKey allocation, String what, @Nullable Object kept, @Nullable Object afresh) {
        verify(Objects.equals(kept, afresh), "%s has the %s %s, and would get %s", allocation, what, kept, afresh);
    }
}
