package dev.allocsync.plan;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Verdict;
import dev.allocsync.resolve.Specs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;

/** Entries to plan against, which take a plan as Consul would. */
final class Catalog {
    final Map<String, Entry> entries = new TreeMap<>();
    final Map<String, Verdict> verdicts = new HashMap<>();
    Predicate<Instance> blocked = instance -> false;
    Predicate<Entry> leaving = entry -> false;

    /** The plans of all allocations as one. */
    Plan plan(Desired desired) {
        List<Entry> own = entries.values().stream()
                .filter(entry -> entry.isOwnedBy("c1") && entry.workload().equals(Specs.KEY))
                .toList();
        List<Plan> plans = WorkloadPlanner.plan(
                desired,
                own,
                Multimaps.index(entries.values(), Entry::id),
                some -> new Observed(
                        "c1",
                        some,
                        verdicts,
                        "",
                        desired.instances().filter(blocked).map(Instance::id).collect(toSet()),
                        some.stream().filter(leaving).map(Entry::id).collect(toSet()),
                        Observed.Agents.NONE));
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
        Iterables.<Change>concat(plan.health(), plan.registrations())
                .forEach(change -> entries.put(change.entry().id(), change.entry()));
        plan.removals().forEach(change -> entries.remove(change.entry().id()));
    }

    /** Gives every check the status that this says for its name. */
    void setHealth(Function<String, Health> byName) {
        entries.replaceAll((id, entry) -> entry.withChecks(entry.checks().stream()
                .map(check -> check.withStatus(byName.apply(check.name()), ""))
                .toList()));
    }

    Entry only() {
        return Iterables.getOnlyElement(entries.values());
    }

    private static <T> List<T> all(List<Plan> plans, Function<Plan, List<T>> part) {
        return plans.stream().map(part).flatMap(List::stream).toList();
    }
}
