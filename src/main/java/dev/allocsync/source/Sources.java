package dev.allocsync.source;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gives each workload its allocations, and wakes it when they may have changed. */
public final class Sources implements AutoCloseable {
    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Pods pods;
    private final Services services;

    /**
     * @param problem why none can be registered; the allocations then only keep what they have
     * @param known false while a cache is filling or forbidden: Consul must then be left as it is
     */
    public record Found(
            List<Allocation> allocations, @Nullable Problem problem, boolean known) {
        Found(List<Allocation> allocations, @Nullable Problem problem) {
            this(allocations, problem, true);
        }

        public Desired resolveWith(Resolver resolver) {
            return problem == null ? resolver.resolve(allocations) : resolver.hold(allocations, problem);
        }

        static Found unknown(Problem why) {
            return new Found(List.of(), why, false);
        }
    }

    public Sources(KubernetesClient client, Namespaces namespaces, Consumer<WorkloadKey> wake) {
        this.client = client;
        this.namespaces = namespaces;
        this.pods = new Pods(wake);
        this.services = new Services(client, namespaces, wake);
    }

    /** Nothing may be asked before this completes: a cache that is still filling would look like Pods that are gone. */
    public CompletableFuture<Void> start() {
        return pods.start(client, namespaces);
    }

    public Pods pods() {
        return pods;
    }

    public Services services() {
        return services;
    }

    public Found allocationsOf(WorkloadKey key, WorkloadSpec spec) {
        if (spec.podSelector() != null) {
            services.forget(key);
            return new Found(pods.selectedBy(key, spec), null);
        }
        ServiceRef reference = spec.serviceRef();
        if (reference != null) {
            pods.forget(key);
            return services.referredBy(key, reference);
        }
        forget(key);
        return new Found(Allocation.listedIn(spec), null);
    }

    public void forget(WorkloadKey key) {
        pods.forget(key);
        services.forget(key);
    }

    @Override
    public void close() {
        pods.close();
        services.close();
    }
}
