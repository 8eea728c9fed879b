package dev.allocsync.plan;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Resolved;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Plans a whole workload at once against one reading of Consul, as a preview does. */
public final class WorkloadPlanner {
    private WorkloadPlanner() {}

    /**
     * @param marked the owned entries with the workload's mark
     * @param byId every entry, owned or not
     * @param observe adds what else is known to one allocation's entries
     */
    public static List<Plan> plan(
            Desired desired,
            Collection<Entry> marked,
            ListMultimap<String, Entry> byId,
            Function<List<Entry>, Observed> observe) {
        Set<String> wanted = desired.instances().map(Instance::id).collect(toSet());
        ListMultimap<String, Entry> unwanted = LinkedListMultimap.create();
        marked.stream()
                .filter(entry -> !wanted.contains(entry.id()))
                .forEach(entry -> unwanted.put(entry.allocation(), entry));
        List<Plan> plans = new ArrayList<>();
        for (Resolved resolved : desired.allocations()) {
            List<Entry> entries =
                    new ArrayList<>(unwanted.removeAll(resolved.allocation().name()));
            resolved.instances().forEach(instance -> entries.addAll(byId.get(instance.id())));
            plans.add(Planner.plan(resolved, observe.apply(entries)));
        }
        plans.add(Planner.planGone(List.copyOf(unwanted.values())));
        return plans;
    }
}
