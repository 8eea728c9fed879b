package dev.allocsync.consul;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Owner;
import java.util.List;
import java.util.Map;

/** A catalog node of some install, as the list of nodes shows it. */
public record InstallNode(String clusterId, NodeJson node) {
    /** Those that the token sees, of every install. */
    public static List<InstallNode> list(ConsulClient client) throws ConsulFailure {
        return client
                .list(
                        "/v1/catalog/nodes",
                        Map.of("filter", "Node matches \"^allocsync-\""),
                        new TypeReference<List<NodeJson>>() {})
                .orElse(List.of())
                .stream()
                .filter(node -> node.metaOrNone().containsKey(Marks.CLUSTER))
                .map(node -> new InstallNode(node.metaOrNone().getOrDefault(Marks.CLUSTER, ""), node))
                .toList();
    }

    /** Whether it records that its install may have further nodes. */
    public boolean maySpread() {
        return node.metaOrNone().containsKey(Marks.SPREAD);
    }

    /** Whether it names the Lease of a leader. */
    public boolean hasOwner() {
        return Owner.in(node.metaOrNone()) != null;
    }
}
