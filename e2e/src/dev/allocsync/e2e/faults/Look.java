package dev.allocsync.e2e.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Range;
import dev.allocsync.e2e.rig.Json;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/**
 * The user's instances at one moment.
 *
 * @param when from the request to its answer, which holds that moment
 */
record Look(Range<Instant> when, ListMultimap<Subject, Copy> copies) {
    /**
     * An instance on one node. One that moves or is renamed has two copies for a while.
     *
     * @param life the newest among the tags of its checks, each of which keeps those that it was written with
     * @param passes by its own checks
     * @param nodePasses by the checks of its node
     */
    record Copy(
            String node,
            String service,
            int life,
            List<String> checks,
            boolean passes,
            boolean nodePasses,
            boolean isOnAgent) {}

    /** @param checks every check of every node, as Consul lists them */
    static Look of(Range<Instant> when, List<JsonNode> checks) {
        Set<String> agents = nodesOf(checks.stream().filter(Look::isOfSerf).toList());
        Set<String> failing = nodesOf(checks.stream()
                .filter(check -> check.path("ServiceID").asText().isEmpty() && !passes(check))
                .toList());
        ImmutableListMultimap.Builder<Subject, Copy> copies = ImmutableListMultimap.builder();
        for (List<JsonNode> own : checks.stream()
                .collect(groupingBy(check -> List.of(check.path("Node"), check.path("ServiceID"))))
                .values()) {
            JsonNode first = own.get(0);
            String node = first.path("Node").asText();
            Subject.of(first.path("ServiceID").asText())
                    .ifPresent(subject -> copies.put(
                            subject,
                            new Copy(
                                    node,
                                    first.path("ServiceName").asText(),
                                    own.stream()
                                            .flatMap(check -> Json.strings(check.path("ServiceTags")).stream())
                                            .mapToInt(App.Member::lifeIn)
                                            .max()
                                            .orElse(0),
                                    own.stream().map(Look::describe).toList(),
                                    own.stream().allMatch(Look::passes),
                                    !failing.contains(node),
                                    agents.contains(node))));
        }
        return new Look(when, copies.build());
    }

    /** The nodes whose agents Consul takes for dead. */
    static Set<String> failedAgents(List<JsonNode> checks) {
        return nodesOf(checks.stream()
                .filter(check -> isOfSerf(check) && !passes(check))
                .toList());
    }

    private static Set<String> nodesOf(List<JsonNode> checks) {
        return checks.stream().map(check -> check.path("Node").asText()).collect(toSet());
    }

    private static boolean isOfSerf(JsonNode check) {
        return check.path("CheckID").asText().equals("serfHealth");
    }

    private static boolean passes(JsonNode check) {
        return check.path("Status").asText().equals("passing");
    }

    private static String describe(JsonNode check) {
        return check.path("CheckID").asText() + " " + check.path("Status").asText()
                + (passes(check) ? "" : " " + check.path("Output"));
    }
}
