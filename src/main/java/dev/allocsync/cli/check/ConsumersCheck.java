package dev.allocsync.cli.check;

import static java.util.stream.Collectors.toSet;

import dev.allocsync.consul.AclRule;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.ConsumerClient;
import dev.allocsync.consul.Inspection;
import dev.allocsync.consul.ListedInstance;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Compares what a consumer sees with what is registered. Consul hides an instance without an error.
 *
 * @param settings with the consumer's token
 * @param rules asks under that token
 */
record ConsumersCheck(ConsulSettings settings, Duration timeout, Inspection rules) {
    /** @param policy what consumers need, which counts while nothing is registered to try it on */
    Finding of(List<ListedInstance> registered, List<AclRule> policy) throws ConsulFailure, IOException {
        String who =
                rules.hasToken() ? "the consumer's token" : "a request without a token, as DNS makes it by default,";
        List<ListedInstance> hidden = hidden(registered);
        List<AclRule> lacking = registered.isEmpty() ? rules.lacking(policy) : rulesToSee(hidden, policy);
        if (lacking.isEmpty()) {
            return Finding.ok(who
                    + (registered.isEmpty() ? " has the rules; nothing is registered yet" : " sees every instance"));
        }
        String message = who
                + (registered.isEmpty()
                        ? " will miss instances"
                        : " sees " + (registered.size() - hidden.size()) + " of "
                                + Finding.count(registered.size(), "instance"));
        return (rules.hasToken()
                        ? Finding.failed(message, "Add to its policy:")
                        : Finding.warning(message, "Try a consumer's token with --consumer-token-file. It needs:"))
                .withCures(lacking.stream().map(AclRule::toString));
    }

    private List<ListedInstance> hidden(List<ListedInstance> registered) throws ConsulFailure, IOException {
        Set<ConsumerClient.Place> seen = new HashSet<>();
        try (ConsumerClient consumer = new ConsumerClient(settings, timeout)) {
            for (String service : registered.stream()
                    .map(one -> one.entry().definition().name())
                    .collect(toSet())) {
                seen.addAll(consumer.instancesOf(service));
            }
        }
        return registered.stream()
                .filter(one -> !seen.contains(new ConsumerClient.Place(
                        one.entry().location(), one.entry().id())))
                .toList();
    }

    /** None for an instance that has only gone since it was listed. */
    private List<AclRule> rulesToSee(List<ListedInstance> hidden, List<AclRule> policy) throws ConsulFailure {
        List<AclRule> exact = rules.lacking(hidden.stream()
                .flatMap(one -> Stream.of(
                        AclRule.Resource.SERVICE.named(one.entry().definition().name(), AclRule.Level.READ),
                        AclRule.Resource.NODE.named(one.entry().location(), AclRule.Level.READ)))
                .distinct()
                .toList());
        // A rule of the policy also covers the next node.
        Stream<AclRule> wider =
                rules.lacking(policy).stream().filter(rule -> exact.stream().anyMatch(rule::includes));
        return AclRule.smallest(Stream.concat(wider, exact.stream()));
    }
}
