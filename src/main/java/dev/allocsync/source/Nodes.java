package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import dev.allocsync.model.Problem;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The cache of the nodes, listed once it is needed. It guards who is told of a change. */
final class Nodes implements AutoCloseable {
    private final Set<Listener> listeners = ConcurrentHashMap.newKeySet();
    final PrunedCache<Node, CachedNode> cache =
            new PrunedCache<>(Node::new, CachedNode::of, this::changed, this::accessChanged);
    private final KubernetesClient client;

    interface Listener {
        /** One that is new or gone is {@link CachedNode#UNKNOWN} on the other side. */
        void nodeChanged(CachedNode before, CachedNode after);

        void wake();
    }

    Nodes(KubernetesClient client) {
        this.client = client;
    }

    /** Completes once they are listed, or turn out to be forbidden. */
    CompletableFuture<Void> start() {
        return cache.start(Namespaces.CLUSTER, client::nodes);
    }

    /** @param needed whether to list the nodes for its sake */
    void add(Listener listener, boolean needed) {
        listeners.add(listener);
        if (needed) {
            cache.follow(Namespaces.CLUSTER, client::nodes);
        }
    }

    void remove(Listener listener) {
        listeners.remove(listener);
    }

    CachedNode get(String name) {
        return cache.get(Namespaces.CLUSTER, name).orElse(CachedNode.UNKNOWN);
    }

    boolean exists(String name) {
        return cache.get(Namespaces.CLUSTER, name).isPresent();
    }

    Optional<Problem> problem(String field) {
        return cache.problemIn(Namespaces.CLUSTER, field);
    }

    @Override
    public void close() {
        cache.close();
    }

    private void changed(String none, @Nullable CachedNode before, @Nullable CachedNode after) {
        listeners.forEach(listener -> listener.nodeChanged(
                requireNonNullElse(before, CachedNode.UNKNOWN), requireNonNullElse(after, CachedNode.UNKNOWN)));
    }

    private void accessChanged() {
        listeners.forEach(Listener::wake);
    }
}
