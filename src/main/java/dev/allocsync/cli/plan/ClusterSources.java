package dev.allocsync.cli.plan;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.Sources;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/** Finds allocations in a cluster as the operator does. It connects only once a workload needs it. */
public final class ClusterSources implements Live.Cluster, AutoCloseable {
    private static final long PATIENCE_SECONDS = 60;

    private final Supplier<KubernetesClient> client;
    private final Set<Feature> features;
    private final Map<String, Sources> byNamespace = new HashMap<>();

    private final Semaphore news = new Semaphore(0);

    public ClusterSources(Supplier<KubernetesClient> client, Set<Feature> features) {
        this.client = client;
        this.features = features;
    }

    /** @throws KubernetesClientException if the cluster does not tell */
    @Override
    public Desired resolve(WorkloadKey key, WorkloadSpec spec, Resolver resolver) {
        try (AllocationSource source =
                byNamespace.computeIfAbsent(key.namespace(), this::start).open(key, spec, resolver.variables())) {
            return awaitKnown(source).resolveWith(resolver);
        }
    }

    private AllocationSource.Found awaitKnown(AllocationSource source) {
        AllocationSource.Found found = source.read(true);
        while (!found.known()) {
            Problem why = requireNonNull(found.problem());
            if (why.reason() != Reason.PROGRESSING
                    || !Uninterruptibles.tryAcquireUninterruptibly(news, PATIENCE_SECONDS, TimeUnit.SECONDS)) {
                throw new KubernetesClientException(
                        why.reason() == Reason.PROGRESSING ? "timed out " + why.message() : why.message());
            }
            found = source.read(true);
        }
        return found;
    }

    @Override
    public void close() {
        byNamespace.values().forEach(Sources::close);
    }

    private Sources start(String namespace) {
        // The sources would keep trying a cluster that does not answer.
        client.get()
                .pods()
                .inNamespace(namespace)
                .list(new ListOptionsBuilder().withLimit(1L).build());
        Sources sources =
                new Sources(client.get(), new Namespaces(Set.of(namespace)), features, changed -> news.release());
        try {
            Uninterruptibles.getUninterruptibly(sources.start(), PATIENCE_SECONDS, TimeUnit.SECONDS);
            return sources;
        } catch (ExecutionException | TimeoutException e) {
            sources.close();
            throw new KubernetesClientException(
                    "cannot list and watch the Pods, Services and EndpointSlices of " + namespace);
        }
    }
}
