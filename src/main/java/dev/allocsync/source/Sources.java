package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Source;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Gives each workload its allocations, and wakes it when they may have changed. */
public final class Sources implements AutoCloseable {
    final Nodes nodes;
    final Routes routes;

    private final Namespaces namespaces;
    private final Set<Feature> features;
    private final Consumer<WorkloadKey> wake;
    private final Dependents dependents = new Dependents();
    private final Services services;
    private final Pods pods;

    public Sources(KubernetesClient client, Namespaces namespaces, Set<Feature> features, Consumer<WorkloadKey> wake) {
        this(client, namespaces, features, wake, LastKnown.AFTER_FIVE_MINUTES);
    }

    /** @param later ends the time for which a lost address or a lagging status is borne with */
    Sources(
            KubernetesClient client,
            Namespaces namespaces,
            Set<Feature> features,
            Consumer<WorkloadKey> wake,
            Executor later) {
        this.namespaces = namespaces;
        this.features = features;
        this.wake = wake;
        nodes = new Nodes(client);
        routes = new Routes(client, namespaces, dependents, later);
        services = new Services(client, namespaces, nodes, dependents, wake, later);
        pods = new Pods(client, nodes, wake, services::podChanged, services::accessChanged);
    }

    /** Completes once the nodes and the Pods of each namespace are listed, or turn out to be forbidden. */
    public CompletableFuture<Void> start() {
        CompletableFuture<Void> ofPods = pods.start(namespaces);
        return namespaces.isAll() || !nodes.areForbidden() ? CompletableFuture.allOf(ofPods, nodes.start()) : ofPods;
    }

    public Pods pods() {
        return pods;
    }

    public Services services() {
        return services;
    }

    /** The caller closes it once that version of the spec is of no more use. */
    public AllocationSource open(WorkloadKey key, WorkloadSpec spec, Variables variables) {
        Source source = Source.of(spec);
        Optional<Problem> refusal = source.refusalUnder(features);
        if (refusal.isPresent()) {
            return all -> AllocationSource.Found.unknown(refusal.get());
        }
        AllocationSource opened = source.match(new Source.ByKind<>(
                listed -> all -> all
                        ? AllocationSource.Found.all(Allocation.listedIn(spec), null)
                        : AllocationSource.Found.unchanged(null),
                selected -> pods.open(key, selected, variables),
                service -> services.open(key, service.reference(), variables, pods),
                ingress -> new IngressSource(services, readerFor(key), key.namespace(), ingress.reference(), variables),
                route -> new RouteSource(
                        routes, services, readerFor(key), key.namespace(), route.reference(), variables)));
        Set<String> keys = variables.annotations();
        if (keys.isEmpty()) {
            return opened;
        }
        String namespace = key.namespace();
        Runnable onCached = () -> wake.accept(key);
        return source.match(new Source.ByKind<>(
                listed -> opened,
                selected -> pods.cache
                        .keep(namespace, keys, pod -> pod.matches(selected.selector()), onCached)
                        .before(opened),
                service -> services.services
                        .keep(
                                namespace,
                                keys,
                                one -> one.name().equals(service.reference().name()),
                                onCached)
                        .before(opened),
                ingress -> services.ingresses()
                        .cache
                        .keep(
                                namespace,
                                keys,
                                one -> one.name().equals(ingress.reference().name()),
                                onCached)
                        .before(opened),
                route -> routes.of(route.reference())
                        .cache
                        .keep(
                                namespace,
                                keys,
                                one -> one.name().equals(route.reference().name()),
                                onCached)
                        .before(opened)));
    }

    /** What a workload with that source has to do with a Pod of its namespace, as far as the caches tell. */
    public Claim claimOf(Source source, String namespace, CachedPod pod) {
        return source.match(new Source.ByKind<>(
                listed -> Claim.NONE,
                selected -> pod.matches(selected.selector()) ? Claim.REGISTERS : Claim.NONE,
                service -> claimThrough(
                        Stream.of(service.reference().name()),
                        requireNonNullElse(service.reference().expose(), ServiceRef.Expose.ENDPOINTS)
                                        == ServiceRef.Expose.ENDPOINTS
                                ? Claim.REGISTERS
                                : Claim.IN_FRONT,
                        namespace,
                        pod),
                ingress -> claimThrough(
                        services
                                .ingresses()
                                .cache
                                .get(namespace, ingress.reference().name())
                                .stream()
                                .flatMap(found ->
                                        found.rulesFor(ingress.reference().service()).stream())
                                .map(CachedIngress.Rule::service),
                        Claim.IN_FRONT,
                        namespace,
                        pod),
                route -> claimThrough(
                        routes
                                .of(route.reference())
                                .cache
                                .get(namespace, route.reference().name())
                                .stream()
                                .flatMap(found -> found.backends().stream())
                                .filter(backend -> backend.namespace().equals(namespace))
                                .map(CachedRoute.Backend::name),
                        Claim.IN_FRONT,
                        namespace,
                        pod)));
    }

    private Claim claimThrough(Stream<String> serviceNames, Claim claim, String namespace, CachedPod pod) {
        return serviceNames.anyMatch(name -> services.isListed(namespace)
                        && services.get(namespace, name)
                                .filter(service -> pod.matches(service.selector()))
                                .isPresent())
                ? claim
                : Claim.NONE;
    }

    @Override
    public void close() {
        pods.close();
        services.close();
        nodes.close();
        routes.close();
    }

    private Dependents.Reader readerFor(WorkloadKey key) {
        return dependents.new Reader(() -> wake.accept(key));
    }
}
