package dev.allocsync.source;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The caches of Services, their slices and the nodes, each listed once it is needed. It guards who refers to which
 * Service, so that a change wakes only those it concerns.
 */
public final class Services implements AutoCloseable {
    final PrunedCache<Service, CachedService> services =
            new PrunedCache<>(Service::new, CachedService::of, this::serviceChanged, this::accessChanged);
    final PrunedCache<EndpointSlice, List<SliceEndpoint>> slices =
            new PrunedCache<>(EndpointSlice::new, SliceEndpoint::in, this::sliceChanged, this::accessChanged);
    final PrunedCache<Node, String> nodeAddresses = new PrunedCache<>(
            Node::new,
            Services::addressOf,
            (none, before, after) -> allSources().forEach(ServiceSource::nodeChanged),
            this::accessChanged);

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Consumer<WorkloadKey> wake;
    private final Map<String, Set<ServiceSource>> sources = new ConcurrentHashMap<>();
    private final List<BiConsumer<String, String>> listeners = new CopyOnWriteArrayList<>();

    Services(KubernetesClient client, Namespaces namespaces, Consumer<WorkloadKey> wake) {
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

    AllocationSource open(WorkloadKey key, ServiceRef reference) {
        // It is noted before anything is read, so that no change falls between the two.
        ServiceSource source = new ServiceSource(this, key.namespace(), reference, () -> wake.accept(key));
        sources.computeIfAbsent(key.namespace(), unused -> ConcurrentHashMap.newKeySet())
                .add(source);
        String scope = namespaces.scopeOf(key.namespace());
        listServices(scope);
        CompletableFuture<Void> unused = slices.start(
                scope, () -> Namespaces.select(client.discovery().v1().endpointSlices(), scope));
        if (source.needsNodes()) {
            unused = nodeAddresses.start(Namespaces.CLUSTER, client::nodes);
        }
        return source;
    }

    void forget(String namespace, ServiceSource source) {
        requireNonNull(sources.get(namespace)).remove(source);
    }

    /** Why the caches cannot be believed. A missing right comes before a list that is under way. */
    Optional<Problem> problemIn(String namespace, boolean withNodes) {
        return Stream.of(
                        services.problemIn(namespace, "serviceRef"),
                        slices.problemIn(namespace, "serviceRef"),
                        nodeAddresses
                                .problemIn(Namespaces.CLUSTER, "serviceRef")
                                .filter(problem -> withNodes))
                .flatMap(Optional::stream)
                .min(comparing(Problem::reason));
    }

    @Override
    public void close() {
        Stream.of(services, slices, nodeAddresses).forEach(PrunedCache::close);
    }

    private void listServices(String scope) {
        CompletableFuture<Void> unused = services.start(scope, () -> Namespaces.select(client.services(), scope));
    }

    /** Its first external IP, else its first internal one; empty if it has neither. */
    private static String addressOf(Node node) {
        List<NodeAddress> addresses =
                node.getStatus() == null ? List.of() : node.getStatus().getAddresses();
        return Stream.of("ExternalIP", "InternalIP")
                .flatMap(type -> addresses.stream().filter(one -> type.equals(one.getType())))
                .map(NodeAddress::getAddress)
                .findFirst()
                .orElse("");
    }

    private void serviceChanged(String namespace, @Nullable CachedService before, @Nullable CachedService after) {
        String name = (after != null ? after : requireNonNull(before)).name();
        referringTo(namespace, name).forEach(ServiceSource::serviceChanged);
        listeners.forEach(listener -> listener.accept(namespace, name));
    }

    private void sliceChanged(
            String namespace, @Nullable List<SliceEndpoint> before, @Nullable List<SliceEndpoint> after) {
        Stream.of(before, after)
                .filter(Objects::nonNull)
                .flatMap(endpoints -> endpoints.stream().limit(1))
                .forEach(any ->
                        referringTo(namespace, any.service()).forEach(source -> source.sliceChanged(any.slice())));
    }

    private void accessChanged() {
        allSources().forEach(ServiceSource::wake);
    }

    private Stream<ServiceSource> allSources() {
        return sources.values().stream().flatMap(Set::stream);
    }

    private Stream<ServiceSource> referringTo(String namespace, String service) {
        return sources.getOrDefault(namespace, Set.of()).stream().filter(source -> source.refersTo(service));
    }
}
