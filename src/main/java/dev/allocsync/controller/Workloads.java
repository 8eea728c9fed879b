package dev.allocsync.controller;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Namespaces;
import dev.allocsync.threads.Backoff;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.Cloner;
import io.javaoperatorsdk.operator.api.monitoring.Metrics;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.processing.Controller;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.controller.ControllerEventSource;
import io.javaoperatorsdk.operator.processing.event.source.controller.ResourceAction;
import io.javaoperatorsdk.operator.processing.event.source.inbound.SimpleInboundEventSource;
import io.javaoperatorsdk.operator.processing.retry.GenericRetry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The workload resources: watched by every replica, reconciled by the leader. */
public final class Workloads {
    private static final int THREADS = 8;

    /** The SDK holds a page twice while it decodes it, and a workload may have a megabyte. */
    private static final long PAGE = 25;

    private final Operator operator;
    private final Namespaces namespaces;
    private final List<Consumer<WorkloadKey>> listeners = new CopyOnWriteArrayList<>();
    private final SimpleInboundEventSource<ConsulWorkload> wakeups = new SimpleInboundEventSource<>("wakeups");
    private volatile @Nullable Controller<ConsulWorkload> controller;

    /** @param onLostWatch called if the watch ends for good, after which the cache would go stale */
    public Workloads(KubernetesClient client, Namespaces namespaces, Consumer<Throwable> onLostWatch) {
        this.namespaces = namespaces;
        operator = new Operator(overrider -> overrider
                .withKubernetesClient(client)
                .withCloseClientOnStop(false)
                .withConcurrentReconciliationThreads(THREADS)
                .withResourceCloner(new MetadataCloner())
                .withMetrics(new NameReuse())
                // It keeps trying to fill the cache. After the timeout the SDK would go on with an empty one.
                .withStopOnInformerErrorDuringStartup(false)
                .withCacheSyncTimeout(Duration.ofDays(36_500))
                .withInformerStoppedHandler(
                        (informer, failure) -> Optional.ofNullable(failure).ifPresent(onLostWatch)));
    }

    /** Returns once the cache is filled. */
    public void watch(Reconciler<ConsulWorkload> reconciler) {
        Controller<ConsulWorkload> registered =
                (Controller<ConsulWorkload>) operator.register(reconciler, overrider -> {
                    overrider
                            .withName("allocsync")
                            // This leaves the finalizer to the reconciler.
                            .withTriggerReconcilerOnAllEvents(true)
                            .withGenerationAware(false)
                            .withInformerListLimit(PAGE)
                            .withGenericFilter(this::announce)
                            .withRetry(new GenericRetry()
                                    .withoutMaxAttempts()
                                    .setInitialInterval(200)
                                    .setIntervalMultiplier(2)
                                    .setMaxInterval(Backoff.LONGEST.toMillis()));
                    if (!namespaces.isAll()) {
                        overrider.settingNamespaces(namespaces.listed());
                    }
                });
        registered.getEventSourceManager().registerEventSource(wakeups);
        registered.start(false);
        controller = registered;
    }

    public void startReconciling() {
        requireNonNull(controller).startEventProcessing();
    }

    /** Has a workload reconciled for a cause outside its resource: a Pod's change, or news from Consul. */
    public void wake(WorkloadKey key) {
        wakeups.propagateEvent(new ResourceID(key.name(), key.namespace()));
    }

    public Optional<ConsulWorkload> get(WorkloadKey key) {
        return namespaces.watches(key.namespace())
                ? cache().get(new ResourceID(key.name(), key.namespace()))
                : Optional.empty();
    }

    /** Tells of every workload now, and of each again when it is created, changed or gone. The listener must not block. */
    public void follow(Consumer<WorkloadKey> listener) {
        listeners.add(listener);
        cache().list().map(WorkloadKey::of).forEach(listener);
    }

    /** A filter is the SDK's only way to hear of every change. It lets all through. */
    private boolean announce(ConsulWorkload workload) {
        listeners.forEach(listener -> listener.accept(WorkloadKey.of(workload)));
        return true;
    }

    public boolean exists(WorkloadKey key) {
        return get(key).isPresent();
    }

    public Stream<ConsulWorkload> all() {
        return cache().list();
    }

    public Stream<ConsulWorkload> in(String namespace) {
        return cache().list(namespace);
    }

    private ControllerEventSource<ConsulWorkload> cache() {
        return requireNonNull(controller).getEventSourceManager().getControllerEventSource();
    }

    /**
     * Once it has reconciled a deletion, the SDK forgets the name. With it go the events of a new workload that has taken
     * the name meanwhile, and it then ignores every wake-up for that one. Only its metrics are told of that moment.
     */
    private final class NameReuse implements Metrics {
        @Override
        public void cleanupDoneFor(ResourceID id, Map<String, Object> unused) {
            // While the cache is being filled, nothing is reconciled and no event is lost.
            if (controller != null) {
                cache().get(id)
                        .ifPresent(successor -> cache().eventReceived(ResourceAction.ADDED, successor, null, null));
            }
        }
    }

    /** The SDK copies a resource for each reconcile. Only the metadata can be changed, so the rest is shared. */
    private static final class MetadataCloner implements Cloner {
        @Override
        @SuppressWarnings("unchecked")
        public <R extends HasMetadata> R clone(R resource) {
            ConsulWorkload original = (ConsulWorkload) resource;
            ConsulWorkload copy = new ConsulWorkload();
            copy.setMetadata(original.getMetadata().edit().build());
            copy.setSpec(original.getSpec());
            copy.setStatus(original.getStatus());
            return (R) copy;
        }
    }
}
