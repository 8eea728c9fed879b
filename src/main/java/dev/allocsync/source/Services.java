package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The caches of Services and their slices, each listed once it is needed. It guards who refers to which
 * Service, so that a change wakes only those it concerns.
 */
public final class Services implements AutoCloseable {
    final PrunedCache<Service, CachedService> services = new PrunedCache<>(
            Service::new,
            (service, named) -> CachedService.of(service, named),
            this::serviceChanged,
            this::accessChanged);
    final PrunedCache<EndpointSlice, List<SliceEndpoint>> slices =
            new PrunedCache<>(EndpointSlice::new, SliceEndpoint::in, this::sliceChanged, this::accessChanged);

    final LastKnown<String> lastOutside;

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Nodes nodes;
    private final Dependents dependents;
    private final Ingresses ingresses;
    private final Consumer<WorkloadKey> wake;
    private final Map<String, Set<ServiceSource>> sources = new ConcurrentHashMap<>();
    private final List<BiConsumer<String, String>> listeners = new CopyOnWriteArrayList<>();

    Services(
            KubernetesClient client,
            Namespaces namespaces,
            Nodes nodes,
            Dependents dependents,
            Consumer<WorkloadKey> wake,
            Executor later) {
        lastOutside = new LastKnown<>(
                later, (namespace, name) -> referringTo(namespace, name).forEach(ServiceSource::serviceChanged));
        this.nodes = nodes;
        this.dependents = dependents;
        this.ingresses = new Ingresses(client, namespaces, dependents, later);
        this.client = client;
        this.namespaces = namespaces;
        this.wake = wake;
    }

    /** Starts listing the namespace's Services if need be, and tells whether {@link #get} can be believed. */
    public boolean isListed(String namespace) {
        listServices(namespaces.scopeOf(namespace));
        return services.isCurrent(namespace);
    }

    /** Lists the Services of every watched namespace, and tells the namespace and name of each that is new, changed or gone. */
    public void follow(BiConsumer<String, String> listener) {
        listeners.add(listener);
        namespaces.scopes().forEach(this::listServices);
        services.forEachName(listener);
    }

    public Optional<CachedService> get(String namespace, String name) {
        return services.get(namespace, name);
    }

    /** The Ingresses in front of them. */
    public Ingresses ingresses() {
        return ingresses;
    }

    AllocationSource open(WorkloadKey key, ServiceRef reference, Variables variables, Pods pods) {
        // It is noted before anything is read, so that no change falls between the two.
        ServiceSource source =
                new ServiceSource(this, pods, nodes, key.namespace(), reference, variables, () -> wake.accept(key));
        sources.computeIfAbsent(key.namespace(), unused -> ConcurrentHashMap.newKeySet())
                .add(source);

        listServices(namespaces.scopeOf(key.namespace()));
        listSlices(key.namespace());
        return source;
    }

    void forget(String namespace, ServiceSource source) {
        requireNonNull(sources.get(namespace)).remove(source);
    }

    void listSlices(String namespace) {
        String scope = namespaces.scopeOf(namespace);
        slices.follow(scope, () -> Namespaces.select(client.discovery().v1().endpointSlices(), scope));
    }

    /** The endpoints of each of its slices that has any. */
    Stream<List<SliceEndpoint>> slicesOf(String namespace, String service) {
        return slices.in(namespace).stream()
                .filter(endpoints ->
                        !endpoints.isEmpty() && endpoints.get(0).service().equals(service));
    }

    /** A Pod that is gone keeps its drain and its labels for the moment until its endpoint goes too. */
    void podChanged(String namespace, @Nullable CachedPod before, @Nullable CachedPod after) {
        if (after != null
                && (before == null
                        || !before.traffic().equals(after.traffic())
                        || !before.labels().equals(after.labels())
                        || !before.nodeAddresses().equals(after.nodeAddresses())
                        || !before.gates().equals(after.gates())
                        || !Objects.equals(before.allocation(), after.allocation()))) {
            sources.getOrDefault(namespace, Set.of()).forEach(source -> source.podChanged(after.name()));
        }
    }

    @Override
    public void close() {
        Stream.of(services, slices, ingresses.cache).forEach(PrunedCache::close);
    }

    private void listServices(String scope) {
        services.follow(scope, () -> Namespaces.select(client.services(), scope));
    }

    private void serviceChanged(String namespace, @Nullable CachedService before, @Nullable CachedService after) {
        String name = (after != null ? after : requireNonNull(before)).name();
        lastOutside.note(
                namespace,
                name,
                after == null ? List.of() : after.outside(),
                after != null && after.awaitsLoadBalancer());
        referringTo(namespace, name).forEach(ServiceSource::serviceChanged);
        dependents.changed(Service.class, namespace, name);
        listeners.forEach(listener -> listener.accept(namespace, name));
    }

    private void sliceChanged(
            String namespace, @Nullable List<SliceEndpoint> before, @Nullable List<SliceEndpoint> after) {
        Stream.of(before, after)
                .filter(Objects::nonNull)
                .flatMap(endpoints -> endpoints.stream().limit(1))
                .forEach(any -> {
                    referringTo(namespace, any.service()).forEach(source -> source.sliceChanged(any.slice()));
                    dependents.changed(EndpointSlice.class, namespace, any.service());
                });
    }

    void accessChanged() {
        sources.values().forEach(inNamespace -> inNamespace.forEach(ServiceSource::wake));
        dependents.wakeAll();
    }

    private Stream<ServiceSource> referringTo(String namespace, String service) {
        return sources.getOrDefault(namespace, Set.of()).stream().filter(source -> source.refersTo(service));
    }
}
