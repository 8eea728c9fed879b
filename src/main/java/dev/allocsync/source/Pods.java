package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.Selector;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes allocations of Pods. It guards who selects what, so that a Pod's change wakes only those it concerns. */
public final class Pods implements AutoCloseable {
    private final PrunedCache<Pod, PodView> mirror = new PrunedCache<>(Pod::new, PodView::of, this::changed);
    private final Map<String, Map<WorkloadKey, Selection>> selections = new ConcurrentHashMap<>();
    private final Consumer<WorkloadKey> wake;

    /** One workload's selectors, and what they last gave. */
    private static final class Selection {
        final WorkloadSpec spec;
        final AtomicBoolean outdated = new AtomicBoolean(true);
        volatile List<Allocation> allocations = List.of();

        Selection(WorkloadSpec spec) {
            this.spec = spec;
        }

        boolean selects(@Nullable PodView pod) {
            return pod != null && pod.allocation() != null && Selectors.matches(spec.podSelector(), pod.labels());
        }
    }

    Pods(Consumer<WorkloadKey> wake) {
        this.wake = wake;
    }

    CompletableFuture<Void> start(KubernetesClient client, Namespaces namespaces) {
        return mirror.start(namespaces.scopesOf(client.pods()));
    }

    public Optional<PodView> get(String namespace, String name) {
        return mirror.get(namespace, name);
    }

    /** Also those that are no allocation. */
    public Stream<PodView> matching(String namespace, @Nullable Selector selector) {
        return mirror.in(namespace).stream().filter(pod -> Selectors.matches(selector, pod.labels()));
    }

    List<Allocation> selectedBy(WorkloadKey key, WorkloadSpec spec) {
        // The selection is noted before the Pods are read, so that no change falls between the two.
        Selection selection = selections
                .computeIfAbsent(key.namespace(), unused -> new ConcurrentHashMap<>())
                .compute(
                        key, (unused, known) -> known != null && known.spec.equals(spec) ? known : new Selection(spec));
        if (selection.outdated.getAndSet(false)) {
            selection.allocations = mirror.in(key.namespace()).stream()
                    .filter(selection::selects)
                    .map(pod -> requireNonNull(pod.allocation()))
                    .map(allocation -> Selectors.matches(spec.canarySelector(), allocation.labels())
                            ? allocation.asCanary()
                            : allocation)
                    .toList();
        }
        return selection.allocations;
    }

    void forget(WorkloadKey key) {
        Optional.ofNullable(selections.get(key.namespace())).ifPresent(inNamespace -> inNamespace.remove(key));
    }

    @Override
    public void close() {
        mirror.close();
    }

    private void changed(String namespace, @Nullable PodView before, @Nullable PodView after) {
        selections.getOrDefault(namespace, Map.of()).forEach((key, selection) -> {
            if (selection.selects(before) || selection.selects(after)) {
                selection.outdated.set(true);
                wake.accept(key);
            }
        });
    }
}
