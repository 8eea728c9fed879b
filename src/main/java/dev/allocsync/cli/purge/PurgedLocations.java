package dev.allocsync.cli.purge;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads and removes entries wherever an install may have them, calling each agent that is alive and has some. */
final class PurgedLocations {
    /** An agent confirms a batch with a filter that names each instance. */
    private static final int BATCH = 32;

    private final Registry registry;
    private final ConsulClient consul;
    private final boolean sparesAgents;

    /** @param sparesAgents whether what is on the members is left alone */
    PurgedLocations(Registry registry, ConsulClient consul, boolean sparesAgents) {
        this.registry = registry;
        this.consul = consul;
        this.sparesAgents = sparesAgents;
    }

    /** It never writes, so an empty answer may mean that the token sees nothing. */
    List<Entry> peek() throws ConsulFailure {
        Set<String> spared = sparesAgents ? members().keySet() : Set.of();
        return registry.peek().stream()
                .filter(entry -> !spared.contains(entry.location()))
                .toList();
    }

    /** Unlike a peek, this fails for a token that is shown nothing. */
    List<Entry> read() throws ConsulFailure {
        Layout layout = registry.survey();
        List<Entry> entries = new ArrayList<>();
        for (String location : Iterables.concat(
                layout.locations(),
                sparesAgents ? List.<String>of() : Lists.transform(layout.members(), Member::name))) {
            entries.addAll(registry.at(location).read());
        }
        return entries;
    }

    /** Returns how many are gone, and adds a line to {@code failures} for each workload that keeps some. */
    int remove(List<Entry> entries, Set<String> failures) throws ConsulFailure {
        Map<String, Member> members = members();
        int removed = 0;
        for (List<Entry> there :
                Multimaps.asMap(Multimaps.index(entries, Entry::location)).values()) {
            Member member = members.get(there.get(0).location());
            // An agent that is alive would put back what is only removed from the catalog.
            Member agent = member != null && member.state() == Member.State.ALIVE ? member : null;
            for (Location.Outcome outcome : removeAt(there, agent)) {
                ConsulFailure failure = outcome.failure();
                if (failure == null) {
                    removed++;
                } else if (failure.isOutage() && agent == null) {
                    throw failure;
                } else {
                    failures.add(outcome.change().entry().workload() + " keeps instances: "
                            + (agent == null ? failure : failure.from(agent)).getMessage());
                }
            }
        }
        return removed;
    }

    void retire() throws ConsulFailure {
        registry.retire();
    }

    /** It stops at an outage. */
    private List<Location.Outcome> removeAt(List<Entry> entries, @Nullable Member agent) {
        Location location = agent == null ? registry.at(entries.get(0).location()) : registry.agentOf(agent);
        List<Location.Outcome> outcomes = new ArrayList<>();
        for (List<Entry> batch : Lists.partition(entries, BATCH)) {
            // They were read from the catalog, so the agent itself may lack them.
            outcomes.addAll(location.write(
                    Lists.transform(batch, entry -> new Change.Deregister(agent == null ? entry : entry.unsettled())),
                    consul.operatorToken()));
            if (outcomes.stream()
                    .anyMatch(outcome ->
                            outcome.failure() != null && outcome.failure().isOutage())) {
                break;
            }
        }
        return outcomes;
    }

    private Map<String, Member> members() throws ConsulFailure {
        return Maps.uniqueIndex(registry.members(), Member::name);
    }
}
