package dev.allocsync.controller.annotations;

import com.google.common.collect.Maps;
import dev.allocsync.controller.Events;
import dev.allocsync.controller.Workloads;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Services;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import dev.allocsync.threads.WorkloadLog;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Gives each synced Service a workload of its name. It guards which names are due for a look, on a thread of its own. */
public final class AnnotatedServices {
    private static final Logger LOG = LoggerFactory.getLogger(AnnotatedServices.class);
    private static final Duration LOOK_AGAIN = Duration.ofMillis(500);

    private final Services services;
    private final Workloads workloads;
    private final OwnedWorkloads owned;
    private final BooleanSupplier mayWrite;
    private final boolean followsIngresses;
    private final Set<WorkloadKey> due = ConcurrentHashMap.newKeySet();
    private final Map<WorkloadKey, Pause> retries = new HashMap<>();
    private final SerialTask looks = new SerialTask(Daemons.pool("annotations", 1), this::lookAtDue);

    public AnnotatedServices(
            KubernetesClient client,
            Install install,
            SyncOptions options,
            Services services,
            Workloads workloads,
            Events events,
            BooleanSupplier mayWrite,
            MeterRegistry meters) {
        this.services = services;
        this.workloads = workloads;
        this.owned = new OwnedWorkloads(client, new AnnotationParser(install, options), events);
        this.mayWrite = mayWrite;
        this.followsIngresses = options.ingress();
        if (install.features().contains(Feature.ANNOTATIONS)) {
            Gauge.builder("allocsync.refused.services", owned::refusedCount)
                    .description("Services that are to be synced, but cannot be registered as they ask")
                    .register(meters);
        }
    }

    /** For the leader. It looks at every Service and workload now, and at each again when either changes. */
    public void start() {
        if (followsIngresses) {
            services.ingresses().followBackends((namespace, name) -> lookAt(new WorkloadKey(namespace, name)));
        }
        services.follow((namespace, name) -> lookAt(new WorkloadKey(namespace, name)));
        workloads.follow(this::lookAt);
    }

    private void lookAt(WorkloadKey key) {
        due.add(key);
        looks.ask();
    }

    /** A change is looked at at once, also while an earlier failure of that name waits for its retry. */
    private Optional<Duration> lookAtDue() {
        due.addAll(Maps.filterValues(retries, Pause::isOver).keySet());
        for (WorkloadKey key : List.copyOf(due)) {
            // Until the Services are listed, each would seem to be gone, and likewise its Ingress.
            if (services.isListed(key.namespace())
                    && (!followsIngresses || services.ingresses().isListed(key.namespace()))
                    && mayWrite.getAsBoolean()) {
                due.remove(key);
                look(key);
            }
        }
        return due.isEmpty()
                ? retries.values().stream().map(Pause::remaining).min(Duration::compareTo)
                : Optional.of(LOOK_AGAIN);
    }

    private void look(WorkloadKey key) {
        try (MDC.MDCCloseable unused = WorkloadLog.enter(key)) {
            owned.reconcile(
                    key,
                    services.get(key.namespace(), key.name()).orElse(null),
                    services.ingresses().in(key.namespace()),
                    workloads.get(key).orElse(null));
            retries.remove(key);
        } catch (RuntimeException failure) {
            int count = retries.computeIfAbsent(key, first -> new Pause(Backoff.LONGEST))
                    .backOff();
            boolean cacheWasBehind = failure instanceof KubernetesClientException refusal && refusal.getCode() == 409;
            if (!cacheWasBehind && Backoff.isWorthLogging(count)) {
                LOG.warn("Cannot write the workload of Service {}: {}", key, Text.causeOf(failure));
            }
        }
    }
}
