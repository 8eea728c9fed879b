package dev.allocsync.upstream;

import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Namespaces;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * What upstreams have in Kubernetes. Every write names the version that it was planned on, so a cache that lags causes a
 * retry and never a wrong write.
 */
record Imported(ImportedServices services, ImportedSlices slices) {
    /** @param onChange must not block */
    Imported(KubernetesClient client, Consumer<WorkloadKey> onChange, Runnable onAccessChange) {
        this(
                new ImportedServices(client, onChange, onAccessChange),
                new ImportedSlices(client, onChange, onAccessChange));
    }

    CompletableFuture<Void> start(Namespaces namespaces) {
        return CompletableFuture.allOf(services.start(namespaces), slices.start(namespaces));
    }

    /** Why the caches cannot be believed. */
    Optional<Problem> problemIn(String namespace) {
        return services.problemIn(namespace).or(() -> slices.problemIn(namespace));
    }

    boolean hasAnyOf(Owner owner) {
        return services.hasAnyOf(owner) || slices.hasAnyOf(owner);
    }

    /** Removes the workload's Services and slices, but for those of these Services. */
    void retain(Owner owner, Set<String> names) {
        slices.retain(owner, names);
        services.retain(owner, names);
    }

    void removeAll(Owner owner) {
        slices.removeAll(owner);
        services.removeAll(owner);
    }
}
