package dev.allocsync.cli.kubernetes;

import dev.allocsync.model.Traffic;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.SortedMap;
import java.util.TreeMap;

/** Reads with the user's rights which Nodes are drained, which the operator may not be allowed to see. */
public final class DrainedNodes {
    private DrainedNodes() {}

    /** Each one's reason, by its name. Empty if the user may not list Nodes. */
    public static SortedMap<String, String> in(KubernetesClient client) {
        return Operators.ifAllowed(() -> {
                    SortedMap<String, String> reasons = new TreeMap<>();
                    Pages.forEach(client.nodes(), node -> {
                        String reason = Traffic.annotatedIn(node.getMetadata().getAnnotations())
                                .maintenance();
                        if (!reason.isEmpty()) {
                            reasons.put(node.getMetadata().getName(), reason);
                        }
                    });
                    return reasons;
                })
                .orElseGet(TreeMap::new);
    }
}
