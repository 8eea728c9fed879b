package dev.allocsync.source;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Node;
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
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes allocations of Services. It guards who refers to which, so that a change wakes only those it concerns. */
public final class Services implements AutoCloseable {
    private static final String CLUSTER = "";

    private final Namespaces namespaces;
    private final Consumer<WorkloadKey> wake;
    private final LazyCache<Service, ServiceView> services;
    private final LazyCache<EndpointSlice, SliceView> slices;
    private final LazyCache<Node, NodeView> nodes;
    private final Map<String, Map<WorkloadKey, ServiceRef>> references = new ConcurrentHashMap<>();
    private final List<BiConsumer<String, String>> listeners = new CopyOnWriteArrayList<>();

    Services(KubernetesClient client, Namespaces namespaces, Consumer<WorkloadKey> wake) {
        this.namespaces = namespaces;
        this.wake = wake;
        Runnable wakeAll = () -> wakeEverywhere(reference -> true);
        services = new LazyCache<>(
                "services",
                new PrunedCache<>(Service::new, ServiceView::of, this::serviceChanged),
                scope -> scope.equals(CLUSTER)
                        ? client.services().inAnyNamespace()
                        : client.services().inNamespace(scope),
                wakeAll);
        slices = new LazyCache<>(
                "endpointslices",
                new PrunedCache<>(EndpointSlice::new, SliceView::of, this::sliceChanged),
                scope -> scope.equals(CLUSTER)
                        ? client.discovery().v1().endpointSlices().inAnyNamespace()
                        : client.discovery().v1().endpointSlices().inNamespace(scope),
                wakeAll);
        nodes = new LazyCache<>(
                "nodes",
                new PrunedCache<>(
                        Node::new, NodeView::of, (none, before, after) -> wakeEverywhere(Services::needsNodes)),
                scope -> client.nodes(),
                wakeAll);
    }

    /** Starts listing the namespace's Services if need be, and tells whether {@link #get} can be believed. */
    public boolean isListed(String namespace) {
        return services.gapIn(scopeOf(namespace)).isEmpty();
    }

    /** Lists the Services of every watched namespace, and tells the namespace and name of each that is new, changed or gone. */
    public void follow(BiConsumer<String, String> listener) {
        listeners.add(listener);
        (namespaces.isAll() ? Set.of(CLUSTER) : namespaces.listed()).forEach(services::gapIn);
        services.mirror.forEachName(listener);
    }

    public Optional<ServiceView> get(String namespace, String name) {
        return services.mirror.get(namespace, name);
    }

    Sources.Found referredBy(WorkloadKey key, ServiceRef reference) {
        // The reference is noted before anything is read, so that no change falls between the two.
        references
                .computeIfAbsent(key.namespace(), unused -> new ConcurrentHashMap<>())
                .put(key, reference);
        String scope = scopeOf(key.namespace());
        Optional<Problem> gap = Stream.of(
                        services.gapIn(scope),
                        slices.gapIn(scope),
                        needsNodes(reference) ? nodes.gapIn(CLUSTER) : Optional.<Problem>empty())
                .flatMap(Optional::stream)
                .min(comparing(Problem::reason));
        if (gap.isPresent()) {
            return Sources.Found.unknown(gap.get());
        }
        ServiceView service = get(key.namespace(), reference.name()).orElse(null);
        String subject = "serviceRef.name: Service " + Text.quote(reference.name());
        if (service == null) {
            return new Sources.Found(
                    List.of(),
                    new Problem(
                            Reason.SERVICE_NOT_FOUND,
                            subject + " does not exist in this namespace; create it, or correct the name"));
        }
        if (service.isImported()) {
            return new Sources.Found(
                    List.of(),
                    new Problem(
                            Reason.CONFLICT,
                            subject + " is an upstream, imported from Consul, and is never exported; name another"));
        }
        List<SliceView.Member> members = slices.mirror.in(key.namespace()).stream()
                .filter(slice -> slice.service().equals(service.name()))
                .flatMap(slice -> slice.members().stream())
                .toList();
        return new Exposure(service, members)
                .as(
                        requireNonNullElse(reference.expose(), ServiceRef.Expose.ENDPOINTS),
                        name -> nodes.mirror.get(CLUSTER, name));
    }

    void forget(WorkloadKey key) {
        Optional.ofNullable(references.get(key.namespace())).ifPresent(inNamespace -> inNamespace.remove(key));
    }

    @Override
    public void close() {
        Stream.of(services, slices, nodes).forEach(one -> one.mirror.close());
    }

    private String scopeOf(String namespace) {
        return namespaces.isAll() ? CLUSTER : namespace;
    }

    private static boolean needsNodes(ServiceRef reference) {
        return reference.expose() == ServiceRef.Expose.NODE_PORT;
    }

    private void serviceChanged(String namespace, @Nullable ServiceView before, @Nullable ServiceView after) {
        String name = (after != null ? after : requireNonNull(before)).name();
        wakeIn(namespace, reference -> reference.name().equals(name));
        listeners.forEach(listener -> listener.accept(namespace, name));
    }

    private void sliceChanged(String namespace, @Nullable SliceView before, @Nullable SliceView after) {
        List<String> owners = Stream.of(before, after)
                .filter(Objects::nonNull)
                .map(SliceView::service)
                .toList();
        wakeIn(namespace, reference -> owners.contains(reference.name()));
    }

    private void wakeEverywhere(Predicate<ServiceRef> concerned) {
        references.keySet().forEach(namespace -> wakeIn(namespace, concerned));
    }

    private void wakeIn(String namespace, Predicate<ServiceRef> concerned) {
        references.getOrDefault(namespace, Map.of()).forEach((key, reference) -> {
            if (concerned.test(reference)) {
                wake.accept(key);
            }
        });
    }
}
