package dev.allocsync.cli.importer.consul;

import com.google.common.collect.Sets;
import dev.allocsync.cli.files.UnreadableFile;
import java.util.Set;

/**
 * The catalog node that a service is on.
 *
 * @param wanAddress what other datacenters see, where they translate addresses
 * @param meta the keys of its meta
 */
record Node(String name, String datacenter, String address, String wanAddress, Set<String> meta) {
    /** An agent's own files and answers do not name its node. */
    static final Node UNKNOWN = new Node("", "", "", "", Set.of());

    static Node of(Fields node) throws UnreadableFile {
        return new Node(
                node.text("Node"),
                node.text("Datacenter"),
                node.text("Address"),
                node.textMap("TaggedAddresses").getOrDefault("wan", ""),
                Sets.union(
                        node.textMap("Meta").keySet(), node.textMap("NodeMeta").keySet()));
    }

    boolean isPingedByEsm() {
        return meta.contains("external-probe");
    }

    boolean mayBe(Node other) {
        return name.isEmpty() || other.name().isEmpty() || name.equals(other.name());
    }
}
