package dev.allocsync.cli.check;

import static dev.allocsync.consul.AclRule.Level.READ;
import static dev.allocsync.consul.AclRule.Level.WRITE;
import static dev.allocsync.consul.AclRule.Resource.NODE;
import static dev.allocsync.consul.AclRule.Resource.SERVICE;

import com.google.common.collect.Streams;
import dev.allocsync.cli.settings.Mode;
import dev.allocsync.consul.AclRule;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The smallest ACL policies of an install.
 *
 * @param clusterId without one, the rules cover the catalog nodes of every install
 * @param spreads whether it may have several catalog nodes
 */
record Policy(Mode mode, Optional<String> clusterId, boolean spreads, boolean registersSelf, List<String> peers) {
    private static final String NODE_PREFIX = "allocsync-";

    /** The names of services, whole or by their start. */
    record Names(Collection<String> whole, Collection<String> prefixes) {
        static final Names NONE = new Names(List.of(), List.of());
        static final Names ALL = new Names(List.of(), List.of(""));

        boolean isEmpty() {
            return whole.isEmpty() && prefixes.isEmpty();
        }

        Stream<AclRule> rules(AclRule.Level level) {
            return Stream.concat(
                    prefixes.stream().map(prefix -> SERVICE.startingWith(prefix, level)),
                    whole.stream().map(name -> SERVICE.named(name, level)));
        }
    }

    List<AclRule> operator(Names services, Names upstreams) {
        return AclRule.smallest(Streams.concat(
                services.rules(WRITE),
                registersSelf ? Stream.of(SERVICE.named("allocsync", WRITE)) : Stream.empty(),
                upstreams.rules(READ),
                ownNodes(WRITE),
                peers.stream()
                        .filter(peer -> !clusterId.equals(Optional.of(peer)))
                        .flatMap(peer -> nodesOf(peer, true, WRITE)),
                mode == Mode.CATALOG && upstreams.isEmpty() ? Stream.empty() : Stream.of(NODE.startingWith("", READ))));
    }

    /** Consul hides an instance from a token that may not read its node. */
    List<AclRule> consumer(Names services) {
        return AclRule.smallest(Stream.concat(
                services.rules(READ), mode == Mode.CATALOG ? ownNodes(READ) : Stream.of(NODE.startingWith("", READ))));
    }

    private Stream<AclRule> ownNodes(AclRule.Level level) {
        return mode.hasCatalogNodes()
                ? clusterId
                        .map(id -> nodesOf(id, spreads, level))
                        .orElse(Stream.of(NODE.startingWith(NODE_PREFIX, level)))
                : Stream.empty();
    }

    /** Two rules, since the prefix of the id "east" alone would cover "east-2" too. */
    static Stream<AclRule> nodesOf(String id, boolean spreads, AclRule.Level level) {
        return Stream.of(NODE.named(NODE_PREFIX + id, level), NODE.startingWith(NODE_PREFIX + id + ".", level))
                .limit(spreads ? 2 : 1);
    }
}
