package dev.allocsync.annotations;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.controller.Events;
import dev.allocsync.controller.Workloads;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Services;
import dev.allocsync.sync.Backoff;
import dev.allocsync.sync.WorkloadLog;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Gives each synced Service a workload of its name. It guards which names are due for a look, on a thread of its own. */
public final class AnnotatedServices {
    private static final Logger LOG = LoggerFactory.getLogger(AnnotatedServices.class);

    private final Services services;
    private final Workloads workloads;
    private final OwnedWorkloads owned;
    private final BooleanSupplier mayWrite;
    private final Set<WorkloadKey> due = ConcurrentHashMap.newKeySet();
    private final Multiset<WorkloadKey> failures = HashMultiset.create();
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(Daemons.named("annotations"));

    public AnnotatedServices(
            KubernetesClient client,
            Install install,
            SyncOptions options,
            Services services,
            Workloads workloads,
            Events events,
            BooleanSupplier mayWrite) {
        this.services = services;
        this.workloads = workloads;
        this.owned = new OwnedWorkloads(client, new Translation(install, options), events);
        this.mayWrite = mayWrite;
    }

    /** For the leader. It looks at every Service and workload now, and at each again when either changes. */
    public void start() {
        services.follow((namespace, name) -> lookAt(new WorkloadKey(namespace, name), Duration.ZERO));
        workloads.follow(key -> lookAt(key, Duration.ZERO));
    }

    private void lookAt(WorkloadKey key, Duration delay) {
        if (due.add(key)) {
            var unused = thread.schedule(() -> look(key), delay.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    private void look(WorkloadKey key) {
        due.remove(key);
        // Until the Services are listed, each would seem to be gone.
        if (!services.isListed(key.namespace()) || !mayWrite.getAsBoolean()) {
            lookAt(key, Duration.ofMillis(500));
            return;
        }
        try (MDC.MDCCloseable unused = WorkloadLog.enter(key)) {
            owned.reconcile(
                    key,
                    services.get(key.namespace(), key.name()).orElse(null),
                    workloads.get(key).orElse(null));
            failures.setCount(key, 0);
        } catch (RuntimeException failure) {
            int count = failures.add(key, 1) + 1;
            boolean cacheWasBehind = failure instanceof KubernetesClientException refusal && refusal.getCode() == 409;
            if (!cacheWasBehind && Backoff.isWorthLogging(count)) {
                LOG.warn("Cannot write the workload of Service {}: {}", key, Text.causeOf(failure));
            }
            lookAt(key, Backoff.after(count, Backoff.LONGEST));
        }
    }
}
