package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.model.Marks;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A service on the node of a consul-k8s syncer, which deletes every other instance with this name and this tag. */
public record SyncedService(String node, String name, String tag) {
    private record Listing(@Nullable List<Listed> services) {}

    private record Listed(String service, @Nullable List<String> tags) {}

    public static List<SyncedService> read(ConsulClient client) throws ConsulFailure {
        Set<SyncedService> found = new LinkedHashSet<>();
        for (NodeJson node : client.list(
                        "/v1/catalog/nodes",
                        Map.of("node-meta", Marks.SOURCE + ":kubernetes"),
                        new TypeReference<List<NodeJson>>() {})
                .orElse(List.of())) {
            if (!node.metaOrNone().containsKey(Marks.CLUSTER)
                    && !node.metaOrNone().containsKey("synthetic-node")) {
                found.addAll(on(node.node(), client));
            }
        }
        return List.copyOf(found);
    }

    /** The syncer puts its own tag first. */
    private static List<SyncedService> on(String node, ConsulClient client) throws ConsulFailure {
        return client
                .list(
                        "/v1/catalog/node-services/" + ConsulClient.segment(node),
                        Map.of(),
                        new TypeReference<Listing>() {})
                .map(Listing::services)
                .orElse(List.of())
                .stream()
                .flatMap(one -> requireNonNullElse(one.tags(), List.<String>of()).stream()
                        .limit(1)
                        .map(tag -> new SyncedService(node, one.service(), tag)))
                .toList();
    }
}
