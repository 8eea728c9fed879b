package dev.allocsync.cli.status;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Availability;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Text;
import dev.allocsync.resolve.Resolver;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Judges what Consul lists of one workload by the rules of the condition {@code Healthy}. */
final class HealthRules {
    private HealthRules() {}

    /** Why the condition cannot be true; empty if it can. */
    static String objectionTo(List<ListedInstance> listed, List<Resolver> specs) {
        List<ListedInstance> undrained = listed.stream()
                .filter(one -> one.checks().stream().noneMatch(check -> InstanceRows.isDrain(one.entry(), check)))
                .toList();
        long failing = undrained.stream()
                .filter(one -> one.checks().stream().anyMatch(check -> !accepts(specs, one.entry(), check)))
                .count();
        if (failing > 0) {
            return failing + " of its instances " + (failing == 1 ? "does" : "do") + " not pass in Consul";
        }
        Map<String, Availability> services = new TreeMap<>();
        for (ListedInstance one : undrained) {
            Health health =
                    one.checks().stream().map(ListedInstance.Check::health).reduce(Health.PASSING, Health::worst);
            services.merge(one.entry().definition().name(), Availability.of(health, false), Availability::plus);
        }
        return Maps.filterValues(services, Availability::isDown).keySet().stream()
                .findFirst()
                .map(name -> Text.oneLine(name) + " has no passing instance in Consul")
                .orElse("");
    }

    private static boolean accepts(List<Resolver> specs, Entry entry, ListedInstance.Check check) {
        return Marks.isOurCheck(entry.id(), check.id())
                ? check.health() == Health.PASSING
                        || specs.stream()
                                .anyMatch(spec ->
                                        spec.mayAccept(entry.definition().name(), check.name(), check.health()))
                : check.health() != Health.CRITICAL;
    }
}
