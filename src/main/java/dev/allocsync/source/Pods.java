package dev.allocsync.source;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.Multimap;
import com.google.common.collect.Multiset;
import dev.allocsync.api.Selector;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Network;
import dev.allocsync.model.Source;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cache of the Pods. It guards who selects what, so that a Pod's change wakes only those it concerns. */
public final class Pods implements AutoCloseable {
    final PrunedCache<Pod, CachedPod> cache =
            new PrunedCache<>(Pod::new, (pod, named) -> CachedPod.of(pod, named), this::changed, this::wakeAll);

    private final KubernetesClient client;
    private final Nodes nodes;
    private final PrunedCache.Listener<CachedPod> listener;
    private final Runnable onAccessChange;
    private final Map<String, Set<PodSource>> sources = new ConcurrentHashMap<>();
    private final Consumer<WorkloadKey> wake;
    private final Multiset<String> addressesOnOwnNode = ConcurrentHashMultiset.create();
    private volatile String ownNode = "";
    private volatile BiConsumer<String, String> onGated = (namespace, name) -> {};

    /** @param listener like {@code onAccessChange}, for what reads Pods without selecting them */
    Pods(
            KubernetesClient client,
            Nodes nodes,
            Consumer<WorkloadKey> wake,
            PrunedCache.Listener<CachedPod> listener,
            Runnable onAccessChange) {
        this.client = client;
        this.nodes = nodes;
        this.listener = listener;
        this.onAccessChange = onAccessChange;
        this.wake = wake;
    }

    CompletableFuture<Void> start(Namespaces namespaces) {
        return cache.start(namespaces, scope -> Namespaces.select(client.pods(), scope));
    }

    public Optional<CachedPod> get(String namespace, String name) {
        return cache.get(namespace, name);
    }

    /** Also those that are no allocation. */
    public Stream<CachedPod> matching(String namespace, Selector selector) {
        return cache.in(namespace).stream().filter(pod -> pod.matches(selector));
    }

    /** Tells the namespace and name of each Pod that waits at the readiness gate, now and whenever such a Pod changes. */
    public void followGates(BiConsumer<String, String> follower) {
        onGated = follower;
        cache.forEachName((namespace, name) -> get(namespace, name).ifPresent(pod -> tellIfGated(namespace, pod)));
    }

    /** The running Pods, as {@code namespace/name}, by each IP that is not their node's. It goes through all Pods. */
    public Multimap<String, String> byOwnIp() {
        Multimap<String, String> found = HashMultimap.create();
        cache.forEachName((namespace, name) -> cache.get(namespace, name).map(CachedPod::allocation).stream()
                .flatMap(allocation -> Stream.ofNullable(allocation.driver())
                        .flatMap(Network::addresses)
                        .filter(ip -> allocation.host().addresses().noneMatch(ip::equals)))
                .forEach(ip -> found.put(Hosts.canonical(ip), namespace + "/" + name)));
        return found;
    }

    /** False while the Pods may not be read, so that what is known of them may be stale. */
    public boolean isCurrent(String namespace) {
        return cache.isCurrent(namespace);
    }

    /** Tells whether an address is that of a Pod on the node. Call it before the Pods are listed. */
    public Predicate<String> addressesOn(String node) {
        ownNode = node;
        return addressesOnOwnNode::contains;
    }

    AllocationSource open(WorkloadKey key, Source.Pods spec, Variables variables) {
        String namespace = key.namespace();
        Set<PodSource> neighbours = sources.computeIfAbsent(namespace, unused -> ConcurrentHashMap.newKeySet());
        PodSource source =
                new PodSource(cache, nodes, namespace, spec, variables, () -> wake.accept(key), neighbours::remove);
        // It is noted before the Pods are read, so that no change falls between the two.
        neighbours.add(source);
        return source;
    }

    @Override
    public void close() {
        cache.close();
    }

    private void changed(String namespace, @Nullable CachedPod before, @Nullable CachedPod after) {
        addressesOnOwnNode.addAll(addressesOnOwnNode(after));
        addressesOnOwnNode(before).forEach(addressesOnOwnNode::remove);
        sources.getOrDefault(namespace, Set.of()).forEach(source -> source.podChanged(before, after));
        listener.changed(namespace, before, after);
        tellIfGated(namespace, after);
    }

    private void tellIfGated(String namespace, @Nullable CachedPod pod) {
        if (pod != null && pod.awaitsGate()) {
            onGated.accept(namespace, pod.name());
        }
    }

    private List<String> addressesOnOwnNode(@Nullable CachedPod pod) {
        Allocation allocation = pod == null ? null : pod.allocation();
        return allocation == null || ownNode.isEmpty() || !allocation.node().equals(ownNode)
                ? List.of()
                : Stream.of(allocation.host(), allocation.driver())
                        .filter(Objects::nonNull)
                        .flatMap(Network::addresses)
                        .map(Hosts::canonical)
                        .toList();
    }

    private void wakeAll() {
        sources.values().forEach(inNamespace -> inNamespace.forEach(PodSource::wake));
        onAccessChange.run();
    }
}
