package dev.allocsync.source;

import static java.util.stream.Collectors.toUnmodifiableMap;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Traffic;
import dev.allocsync.model.Unconfirmed;
import dev.allocsync.model.Variables;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What is kept of a Node.
 *
 * @param isLost whether it has the condition {@code Ready}, and that is not true
 * @param isLeaving whether load balancers are to leave it out, or an autoscaler is about to remove it
 * @param maintenance why it is drained; empty if it is not
 */
record CachedNode(
        String name,
        Map<String, String> labels,
        List<String> external,
        List<String> internal,
        boolean isLost,
        boolean isLeaving,
        String maintenance) {
    private static final String EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";

    /** Those of the Cluster Autoscaler, and of Karpenter from and before its version 1. */
    private static final Set<String> REMOVAL_TAINTS =
            Set.of("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption");

    /** Stands for one that is not known. */
    static final CachedNode UNKNOWN = new CachedNode("", Map.of(), List.of(), List.of(), false, false, "");

    static CachedNode of(Node node) {
        return new CachedNode(
                node.getMetadata().getName(),
                // The nodes of one pool have dozens of equal labels.
                node.getMetadata().getLabels().entrySet().stream()
                        .collect(toUnmodifiableMap(
                                label -> label.getKey().intern(),
                                label -> label.getValue().intern())),
                addressesOf(node, "ExternalIP"),
                addressesOf(node, "InternalIP"),
                Stream.ofNullable(node.getStatus())
                        .flatMap(status -> status.getConditions().stream())
                        .anyMatch(one -> "Ready".equals(one.getType()) && !"True".equals(one.getStatus())),
                !node.getMetadata().getLabels().getOrDefault(EXCLUDED, "false").equals("false")
                        || Stream.ofNullable(node.getSpec())
                                .flatMap(spec -> spec.getTaints().stream())
                                .anyMatch(taint -> REMOVAL_TAINTS.contains(taint.getKey())),
                Traffic.annotatedIn(node.getMetadata().getAnnotations()).maintenance());
    }

    /** An allocation on this node, with the node's drain and with the news of its loss. */
    Allocation hosting(Allocation allocation) {
        Allocation drained = allocation.drained(maintenance);
        return isLost ? drained.with(Unconfirmed.NODE_LOST) : drained;
    }

    String zone() {
        return labels.getOrDefault(Variables.ZONE_LABEL, "");
    }

    /** Those of that kind, the best first. */
    Stream<String> addresses(ServiceRef.NodeAddress kind) {
        return switch (kind) {
            case EXTERNAL_FIRST -> Stream.concat(external.stream(), internal.stream());
            case EXTERNAL -> external.stream();
            case INTERNAL -> internal.stream();
        };
    }

    /** For {@link dev.allocsync.model.Allocation#nodeAddresses}. */
    List<String> ips() {
        return Stream.concat(internal.stream(), external.stream())
                .filter(Hosts::isIp)
                .map(Hosts::canonical)
                .distinct()
                .toList();
    }

    private static List<String> addressesOf(Node node, String type) {
        return Stream.ofNullable(node.getStatus())
                .flatMap(status -> status.getAddresses().stream())
                .filter(address -> type.equals(address.getType()))
                .map(NodeAddress::getAddress)
                .toList();
    }
}
