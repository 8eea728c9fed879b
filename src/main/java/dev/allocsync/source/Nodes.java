package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.CacheBuilder;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The cache of the nodes, where they may be read. A node's change wakes only the sources that have read it. */
final class Nodes implements AutoCloseable {
    final PrunedCache<Node, CachedNode> cache;

    private final KubernetesClient client;
    private final Dependents dependents = new Dependents();

    /** Those that were lost when last seen. Their Pods outlive their deletion by a minute or so, with a stale status. */
    private final Map<String, CachedNode> lost = CacheBuilder.newBuilder()
            .expireAfterAccess(Duration.ofMinutes(10))
            .<String, CachedNode>build()
            .asMap();

    Nodes(KubernetesClient client) {
        this.client = client;
        cache = new PrunedCache<>(Node::new, CachedNode::of, this::changed, dependents::wakeAll);
    }

    /** Completes once they are listed, or turn out to be forbidden. */
    CompletableFuture<Void> start() {
        return cache.start(Namespaces.CLUSTER, client::nodes);
    }

    /** An informer would ask again for ever, where most installs that list their namespaces have no such right. */
    boolean areForbidden() {
        try {
            client.nodes().list(new ListOptionsBuilder().withLimit(1L).build());
            return false;
        } catch (KubernetesClientException failure) {
            return PrunedCache.isForbidden(failure);
        }
    }

    /** @param onChange called when a node that it has read changes, or the right to read them */
    Dependents.Reader newReader(Runnable onChange) {
        return dependents.new Reader(onChange);
    }

    /** Starts listing them if need be, and says why they cannot be believed. */
    Optional<Problem> require(Dependents.Reader reader, String field) {
        reader.dependOn(Node.class, Namespaces.CLUSTER, "");
        cache.follow(Namespaces.CLUSTER, client::nodes);
        return cache.problemIn(Namespaces.CLUSTER, field);
    }

    /** Whether {@link #require} names a missing right, which no waiting mends. */
    static boolean isDenial(Problem problem) {
        return problem.reason() == Reason.PERMISSION_DENIED;
    }

    /** {@link CachedNode#UNKNOWN} for one that does not exist, and while the nodes are not read. */
    CachedNode get(Dependents.Reader reader, String name) {
        if (name.isEmpty()) {
            return CachedNode.UNKNOWN;
        }
        reader.dependOn(Node.class, Namespaces.CLUSTER, name);
        return cache.get(Namespaces.CLUSTER, name).orElseGet(() -> lost.getOrDefault(name, CachedNode.UNKNOWN));
    }

    @Override
    public void close() {
        cache.close();
    }

    private void changed(String none, @Nullable CachedNode before, @Nullable CachedNode after) {
        CachedNode last = after != null ? after : requireNonNull(before);
        lost.compute(last.name(), (same, old) -> last.isLost() ? last : null);
        dependents.changed(Node.class, Namespaces.CLUSTER, last.name());
    }
}
