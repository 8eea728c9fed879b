package dev.allocsync.source;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Feature;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Gives each workload its allocations, and wakes it when they may have changed. */
public final class Sources implements AutoCloseable {
    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Pods pods;
    private final Services services;

    public Sources(KubernetesClient client, Namespaces namespaces, Set<Feature> features, Consumer<WorkloadKey> wake) {
        this.client = client;
        this.namespaces = namespaces;
        this.pods = new Pods(wake);
        this.services = new Services(client, namespaces, wake);
    }

    /** Completes once the Pods of each namespace are listed, or turn out to be forbidden. */
    public CompletableFuture<Void> start() {
        return pods.start(client, namespaces);
    }

    public Pods pods() {
        return pods;
    }

    public Services services() {
        return services;
    }

    /** The caller closes it once that version of the spec is of no more use. */
    public AllocationSource open(WorkloadKey key, WorkloadSpec spec) {
        if (spec.podSelector() != null) {
            return pods.open(key, spec);
        }
        ServiceRef reference = spec.serviceRef();
        return reference != null ? services.open(key, reference) : listedIn(spec);
    }

    private static AllocationSource listedIn(WorkloadSpec spec) {
        return all -> all
                ? AllocationSource.Found.all(Allocation.listedIn(spec), null)
                : AllocationSource.Found.unchanged(null);
    }

    @Override
    public void close() {
        pods.close();
        services.close();
    }
}
