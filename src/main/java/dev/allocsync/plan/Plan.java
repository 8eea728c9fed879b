package dev.allocsync.plan;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.util.List;
import java.util.function.Predicate;

/**
 * What to change for one allocation. A change of health holds on its own, so it need not wait for the rest. The
 * removals come after the registrations, so that nothing goes before its successor is in.
 *
 * @param held entries that the spec does not give, kept because their successors are lacking
 * @param conflicts instances whose ID is taken by an entry that is not ours
 * @param blocked instances that are to be registered, but may not be now
 * @param isWhole whether Consul will have every instance of the allocation once the registrations are done
 */
public record Plan(
        List<Change.SetHealth> health,
        List<Change.Register> registrations,
        List<Change.Deregister> removals,
        List<Entry> held,
        List<Instance> conflicts,
        List<Instance> blocked,
        boolean isWhole) {
    public static final Plan NOTHING = new Plan(List.of(), List.of(), List.of(), List.of(), List.of(), List.of(), true);

    public boolean hasEdits() {
        return !registrations.isEmpty() || !removals.isEmpty();
    }

    public boolean isEmpty() {
        return health.isEmpty() && !hasEdits();
    }

    /** Without the changes of health and the removals that must wait. The planner itself leaves registrations out. */
    public Plan without(Predicate<Change> waits) {
        return Iterables.any(Iterables.<Change>concat(health, removals), waits::test)
                ? new Plan(
                        health.stream().filter(waits.negate()).toList(),
                        registrations,
                        removals.stream().filter(waits.negate()).toList(),
                        held,
                        conflicts,
                        blocked,
                        isWhole)
                : this;
    }

    public static Plan ofHealth(List<Change.SetHealth> health) {
        return new Plan(health, List.of(), List.of(), List.of(), List.of(), List.of(), true);
    }

    public Plan withRegistrations(List<Change.Register> others) {
        return new Plan(health, others, removals, held, conflicts, blocked, isWhole);
    }

    public List<Problem> problems() {
        return Lists.transform(
                conflicts,
                instance -> new Problem(
                        Reason.CONFLICT,
                        instance.field() + ": Consul has an entry with the ID " + instance.id()
                                + " that lacks this install's mark " + Marks.CLUSTER + "; deregister it"));
    }
}
