package dev.allocsync.consul.agent;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.Sets;
import dev.allocsync.consul.BlockingQuery;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Follows all agents through the catalog, with three blocking queries however many there are. Checks that pass are the
 * many, so it asks only for the others. It guards the last answer for each status.
 */
final class MemberWatch {
    private static final double HEALTH_QUERIES_PER_SECOND = 4;
    private static final double NODE_QUERIES_PER_SECOND = 1;
    private static final String OURS_OR_A_NODES =
            "ServiceID == \"\" or ServiceID matches " + Json.literal("^" + Marks.ID_PREFIX);

    private final ConsulClient client;
    private final Registry.Watcher watcher;
    private final Map<Health, Set<Seen>> lastAnswers = new EnumMap<>(Health.class);

    private record Seen(
            String node,
            @JsonProperty("ServiceID") String serviceId,
            @JsonProperty("CheckID") String checkId,
            long modifyIndex) {}

    MemberWatch(ConsulClient client, Registry.Watcher watcher) {
        this.client = client;
        this.watcher = watcher;
    }

    /** A failure is left to the next resync to meet and report. */
    void start() {
        for (Health status : List.of(Health.WARNING, Health.CRITICAL)) {
            new BlockingQuery(
                            client,
                            "/v1/health/state/" + status.word(),
                            Map.of("filter", OURS_OR_A_NODES),
                            HEALTH_QUERIES_PER_SECOND,
                            reply -> take(
                                    status,
                                    Json.read(reply, new TypeReference<Set<Seen>>() {})
                                            .orElse(Set.of())),
                            failure -> {})
                    .start();
        }
        // The filter matches nothing: only the index is of interest.
        new BlockingQuery(
                        client,
                        "/v1/catalog/nodes",
                        Map.of("filter", "Node == \"\""),
                        NODE_QUERIES_PER_SECOND,
                        reply -> watcher.membersChanged(),
                        failure -> {})
                .start();
    }

    private synchronized void take(Health status, Set<Seen> answer) {
        Set<Seen> changes =
                Sets.symmetricDifference(requireNonNullElse(lastAnswers.put(status, answer), Set.of()), answer);
        if (changes.stream().anyMatch(check -> check.checkId().equals("serfHealth"))) {
            watcher.membersChanged();
        }
        changes.stream().map(Seen::node).distinct().forEach(watcher::healthChanged);
        watcher.failing(lastAnswers.values().stream()
                .flatMap(Set::stream)
                .map(Seen::serviceId)
                .collect(toSet()));
    }
}
