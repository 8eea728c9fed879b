package dev.allocsync.sync;

import static java.util.Comparator.comparing;

import dev.allocsync.model.Desired;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The part of one workload's plan that a round carries out.
 *
 * @param removals made only once this turn's writes are in
 */
record Turn(Tracked tracked, List<Change> writes, List<Change> removals) {
    /** @param budget how many writes it takes at most, and how many removals */
    static Turn of(Tracked tracked, Desired desired, Plan plan, int budget, long now) {
        Predicate<Change> isDue = change -> !tracked.setbacks.blocks(change, now);
        List<Change> writes = healthFirst(plan.writes().stream().filter(isDue));
        // An instance stays for as long as its successor may be among the registrations that must wait.
        boolean leavesRegistrations = writes.stream().skip(budget).anyMatch(Change.Register.class::isInstance);
        List<Change.Deregister> removals =
                leavesRegistrations ? plan.removalsWithoutSuccessor(desired) : plan.removals();
        return new Turn(
                tracked,
                writes.subList(0, Math.min(budget, writes.size())),
                removals.stream()
                        .<Change>map(removal -> removal)
                        .filter(isDue)
                        .limit(budget)
                        .toList());
    }

    int size() {
        return writes.size() + removals.size();
    }

    private static List<Change> healthFirst(Stream<Change> writes) {
        return writes.sorted(comparing(Change.Register.class::isInstance)).toList();
    }
}
