package dev.allocsync.consul;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A new check starts with the status that its forebear had when the agent was last read, but its write may wait behind
 * many others. This notices a forebear that has recovered meanwhile, so that the new check does not take it out again.
 */
final class Recoveries {
    private final ConsulClient client;
    private final SetMultimap<Place, String> illChecks = HashMultimap.create();

    private record Place(WorkloadKey workload, String allocation, String address, int port) {
        static Place of(Entry entry) {
            return new Place(
                    entry.workload(),
                    entry.allocation(),
                    entry.definition().address(),
                    entry.definition().port());
        }
    }

    Recoveries(ConsulClient client) {
        this.client = client;
    }

    /** @param entries all of them, with the health that the agent has just given */
    void note(List<Entry> entries) {
        illChecks.clear();
        for (Entry entry : entries) {
            entry.checks().stream()
                    .filter(check -> check.status() != Health.PASSING)
                    .forEach(check -> illChecks.put(Place.of(entry), check.id()));
        }
    }

    /** Whether the change must be planned again. Each recovery is told once. */
    boolean outdate(Change change) throws ConsulFailure {
        if (!(change instanceof Change.Register) || change.entry().ownHealth() == Health.PASSING) {
            return false;
        }
        Set<String> ill = illChecks.get(Place.of(change.entry()));
        if (ill.isEmpty()) {
            return false;
        }
        String filter = ill.stream()
                .map(id -> "CheckID == " + Json.literal(id))
                .collect(joining(" or ", "Status == \"passing\" and (", ")"));
        return ill.removeAll(client.list(
                        "/v1/agent/checks", Map.of("filter", filter), new TypeReference<Map<String, CheckJson>>() {})
                .orElse(Map.of())
                .keySet());
    }
}
