package dev.allocsync.source;

import static java.util.stream.Collectors.toUnmodifiableMap;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Variables;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What is kept of a Node. */
record CachedNode(String name, Map<String, String> labels, List<String> external, List<String> internal) {
    /** Stands for one that is not known. */
    static final CachedNode UNKNOWN = new CachedNode("", Map.of(), List.of(), List.of());

    static CachedNode of(Node node) {
        return new CachedNode(
                node.getMetadata().getName(),
                // The nodes of one pool have dozens of equal labels.
                node.getMetadata().getLabels().entrySet().stream()
                        .collect(toUnmodifiableMap(
                                label -> label.getKey().intern(),
                                label -> label.getValue().intern())),
                addressesOf(node, "ExternalIP"),
                addressesOf(node, "InternalIP"));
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
