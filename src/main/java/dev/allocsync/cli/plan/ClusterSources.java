package dev.allocsync.cli.plan;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Source;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.Sources;
import dev.allocsync.source.StoredSpec;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.Config;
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
    private final Install install;
    private final Map<String, Sources> byNamespace = new HashMap<>();

    private final Semaphore news = new Semaphore(0);

    public ClusterSources(Supplier<KubernetesClient> client, Install install) {
        this.client = client;
        this.install = install;
    }

    /** @throws KubernetesClientException if the cluster does not tell */
    @Override
    public Desired resolve(WorkloadKey key, WorkloadSpec spec, Resolver resolver) {
        try (AllocationSource source =
                byNamespace.computeIfAbsent(key.namespace(), this::start).open(key, spec, resolver.variables())) {
            return awaitKnown(source).resolveWith(resolver);
        }
    }

    /** A preview of a list needs no cluster, so this does not insist on one. */
    @Override
    public Desired applied(WorkloadKey key) {
        try {
            Config config = client.get().getConfiguration();
            ConsulWorkload workload = config.getCurrentContext() == null && config.getAutoOAuthToken() == null
                    ? null
                    : client.get()
                            .resources(ConsulWorkload.class)
                            .inNamespace(key.namespace())
                            .withName(key.name())
                            .get();
            if (workload == null) {
                return Desired.NOTHING;
            }
            WorkloadSpec spec = StoredSpec.appliedIn(workload);
            Resolver resolver = new Resolver(install, key, spec);
            return Source.of(spec).needsCluster()
                    ? resolve(key, spec, resolver)
                    : resolver.resolve(Allocation.listedIn(spec));
        } catch (KubernetesClientException | BadSetting unreadable) {
            return Desired.NOTHING;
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
        Sources sources = new Sources(
                client.get(), new Namespaces(Set.of(namespace)), install.features(), changed -> news.release());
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
