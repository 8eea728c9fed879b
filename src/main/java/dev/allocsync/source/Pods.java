package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.api.Selector;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes allocations of Pods. It guards who selects what, so that a Pod's change wakes only those it concerns. */
public final class Pods implements AutoCloseable {
    final PrunedCache<Pod, CachedPod> cache = new PrunedCache<>(Pod::new, CachedPod::of, this::changed, this::wakeAll);
    private final Map<String, Set<PodSource>> sources = new ConcurrentHashMap<>();
    private final Consumer<WorkloadKey> wake;
    private final Multiset<String> addressesOnOwnNode = ConcurrentHashMultiset.create();
    private volatile String ownNode = "";

    Pods(Consumer<WorkloadKey> wake) {
        this.wake = wake;
    }

    CompletableFuture<Void> start(KubernetesClient client, Namespaces namespaces) {
        return cache.start(namespaces, scope -> Namespaces.select(client.pods(), scope));
    }

    public Optional<CachedPod> get(String namespace, String name) {
        return cache.get(namespace, name);
    }

    /** Also those that are no allocation. */
    public Stream<CachedPod> matching(String namespace, @Nullable Selector selector) {
        return cache.in(namespace).stream().filter(pod -> pod.matches(selector));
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

    AllocationSource open(WorkloadKey key, WorkloadSpec spec) {
        // It is noted before the Pods are read, so that no change falls between the two.
        PodSource source = new PodSource(key, spec);
        sources.computeIfAbsent(key.namespace(), unused -> ConcurrentHashMap.newKeySet())
                .add(source);
        return source;
    }

    @Override
    public void close() {
        cache.close();
    }

    private void changed(String namespace, @Nullable CachedPod before, @Nullable CachedPod after) {
        addressesOnOwnNode.addAll(addressesOnOwnNode(after));
        addressesOnOwnNode(before).forEach(addressesOnOwnNode::remove);
        for (PodSource source : sources.getOrDefault(namespace, Set.of())) {
            source.allocationOf(after).or(() -> source.allocationOf(before)).ifPresent(allocation -> {
                source.noteChange(allocation.name());
                wake.accept(source.key);
            });
        }
    }

    private List<String> addressesOnOwnNode(@Nullable CachedPod pod) {
        Allocation allocation = pod == null ? null : pod.allocation();
        return allocation == null || ownNode.isEmpty() || !allocation.node().equals(ownNode)
                ? List.of()
                : Stream.of(allocation.host(), allocation.driver())
                        .filter(Objects::nonNull)
                        .map(network -> Hosts.canonical(network.address()))
                        .toList();
    }

    private void wakeAll() {
        sources.values().forEach(inNamespace -> inNamespace.forEach(source -> wake.accept(source.key)));
    }

    /** The Pods that one workload selects. It guards the names of those that have changed since it was read. */
    private final class PodSource implements AllocationSource {
        private final WorkloadKey key;
        private final WorkloadSpec spec;
        private Set<String> changed = new TreeSet<>();

        PodSource(WorkloadKey key, WorkloadSpec spec) {
            this.key = key;
            this.spec = spec;
        }

        @Override
        public Found read(boolean all) {
            Set<String> names = takeChanges();
            Optional<Problem> problem = cache.problemIn(key.namespace(), "podSelector");
            if (problem.isPresent()) {
                return Found.unknown(problem.get());
            }
            if (all) {
                return Found.all(
                        cache.in(key.namespace()).stream()
                                .flatMap(pod -> allocationOf(pod).stream())
                                .toList(),
                        null);
            }
            List<Allocation> allocations = new ArrayList<>();
            Set<String> gone = new HashSet<>();
            for (String name : names) {
                get(key.namespace(), name)
                        .flatMap(this::allocationOf)
                        .ifPresentOrElse(allocations::add, () -> gone.add(name));
            }
            return Found.changes(allocations, gone);
        }

        @Override
        public void close() {
            requireNonNull(sources.get(key.namespace())).remove(this);
        }

        Optional<Allocation> allocationOf(@Nullable CachedPod pod) {
            if (pod == null || pod.allocation() == null || !pod.matches(spec.podSelector())) {
                return Optional.empty();
            }
            return Optional.of(
                    pod.matches(spec.canarySelector()) ? pod.allocation().asCanary() : pod.allocation());
        }

        synchronized void noteChange(String name) {
            changed.add(name);
        }

        private synchronized Set<String> takeChanges() {
            Set<String> taken = changed;
            changed = new TreeSet<>();
            return taken;
        }
    }
}
