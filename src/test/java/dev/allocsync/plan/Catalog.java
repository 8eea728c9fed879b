package dev.allocsync.plan;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Verdict;
import dev.allocsync.resolve.Specs;
import dev.allocsync.sim.FakeConsul;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Plans against one node of the fake Consul. */
final class Catalog {
    private static final String NODE = "allocsync-c1";

    private final FakeConsul consul = new FakeConsul();
    final Map<String, Verdict> verdicts = new HashMap<>();
    Predicate<Instance> blocked = instance -> false;
    Predicate<Entry> leaving = entry -> false;
    boolean isAgent;
    Set<String> edited = Set.of();

    /** The plans of all allocations as one. */
    Plan plan(Desired desired) {
        List<Entry> own = entries().stream()
                .filter(entry -> entry.isOwnedBy("c1") && entry.workload().equals(Specs.KEY))
                .toList();
        List<Plan> plans = WorkloadPlanner.plan(
                desired,
                own,
                Multimaps.index(entries(), Entry::id),
                some -> new Observed(
                        "c1",
                        some,
                        verdicts,
                        SetTags.NONE,
                        "",
                        desired.instances().filter(blocked).map(Instance::id).collect(toSet()),
                        some.stream().filter(leaving).map(Entry::id).collect(toSet()),
                        isAgent
                                ? new Observed.Agents(Set.of(NODE), "", Set.of(), Set.of(), edited)
                                : Observed.Agents.NONE));
        return new Plan(
                all(plans, Plan::health),
                all(plans, Plan::registrations),
                all(plans, Plan::removals),
                all(plans, Plan::held),
                all(plans, Plan::conflicts),
                all(plans, Plan::blocked),
                plans.stream().allMatch(Plan::isWhole));
    }

    void sync(Desired desired) {
        Plan plan = plan(desired);
        consul.apply(
                ImmutableList.copyOf(Iterables.concat(plan.health(), plan.registrations(), plan.removals())), NODE);
    }

    /** Gives every check the status that this says for its name. */
    void setHealth(Function<String, Health> byName) {
        change(entry -> entry.withChecks(entry.checks().stream()
                .map(check -> check.withStatus(byName.apply(check.name()), ""))
                .toList()));
    }

    List<Entry> entries() {
        return consul.entries();
    }

    /** Like the next, behind the operator's back. */
    void put(Entry entry) {
        consul.put(entry.at(NODE));
    }

    void change(UnaryOperator<Entry> how) {
        entries().forEach(entry -> put(how.apply(entry)));
    }

    /** With its checks in the order of their names, where Consul's is that of their IDs. */
    Entry only() {
        Entry entry = Iterables.getOnlyElement(entries());
        return entry.withChecks(ImmutableList.sortedCopyOf(comparing(Entry.CheckState::name), entry.checks()));
    }

    private static <T> List<T> all(List<Plan> plans, Function<Plan, List<T>> part) {
        return plans.stream().map(part).flatMap(List::stream).toList();
    }
}
