package dev.allocsync.plan;

import com.google.common.collect.Iterables;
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

    Plan plan(Desired desired) {
        List<Entry> own = entries.values().stream()
                .filter(entry -> entry.isOwnedBy("c1") && entry.workload().equals(Specs.KEY))
                .toList();
        return Planner.plan(desired, new Observed("c1", own, entries::get, verdicts::get, "", blocked));
    }

    Plan sync(Desired desired) {
        Plan plan = plan(desired);
        plan.writes().forEach(change -> entries.put(change.entry().id(), change.entry()));
        plan.removals().forEach(change -> entries.remove(change.entry().id()));
        return plan;
    }

    /** Gives every check the status that this says for its name. */
    void setHealth(Function<String, Health> byName) {
        entries.replaceAll((id, entry) -> entry.withChecks(entry.checks().stream()
                .map(check -> new Entry.CheckState(check.id(), check.name(), byName.apply(check.name()), ""))
                .toList()));
    }

    Entry only() {
        return Iterables.getOnlyElement(entries.values());
    }
}
