package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.RouteRef;
import dev.allocsync.model.Problem;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.GRPCRoute;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.Gateway;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.HTTPRoute;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The caches of the Gateway API. Each is listed once it is needed, so that a cluster need not have its CRDs. */
final class Routes implements AutoCloseable {
    final Kind<Gateway, CachedGateway, String> gateways;
    final Kind<ListenerSet, CachedListenerSet, String> listenerSets;
    final Kind<HTTPRoute, CachedRoute, CachedRoute.Parent> http;
    final Kind<GRPCRoute, CachedRoute, CachedRoute.Parent> grpc;
    final LoadBalancers loadBalancers;

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Dependents dependents;
    private final Executor later;

    /** Tells what is last known of an object what its status gives now. */
    private interface Noting<V, T> {
        void note(LastKnown<T> last, String namespace, V object, boolean isNew);
    }

    /**
     * One kind's cache, which tells its readers of a change.
     *
     * @param <T> what its status gives
     */
    final class Kind<R extends HasMetadata, V, T> {
        final LastKnown<T> last;
        final PrunedCache<R, V> cache;
        private final Class<R> type;

        private Kind(
                Class<R> type,
                Supplier<R> blank,
                BiFunction<R, Predicate<String>, V> prune,
                Function<V, String> nameOf,
                Noting<V, T> noting) {
            last = new LastKnown<>(later, (namespace, name) -> dependents.changed(type, namespace, name));
            this.type = type;
            cache = new PrunedCache<>(
                    blank,
                    prune,
                    (namespace, before, after) -> {
                        String name = nameOf.apply(after != null ? after : requireNonNull(before));
                        if (after == null) {
                            last.note(namespace, name, List.of(), false);
                        } else {
                            noting.note(last, namespace, after, before == null);
                        }
                        dependents.changed(type, namespace, name);
                    },
                    dependents::wakeAll);
        }

        String name() {
            return HasMetadata.getKind(type);
        }

        /** Has the reader woken when that object changes, and says why the cache cannot be believed about it. */
        Optional<Problem> follow(Dependents.Reader reader, String namespace, String name) {
            reader.dependOn(type, namespace, name);
            String scope = namespaces.scopeOf(namespace);
            cache.follow(scope, () -> Namespaces.select(client.resources(type), scope));
            return cache.problemIn(namespace, "routeRef");
        }
    }

    Routes(KubernetesClient client, Namespaces namespaces, Dependents dependents, Executor later) {
        this.later = later;
        this.client = client;
        this.namespaces = namespaces;
        this.dependents = dependents;
        gateways = new Kind<>(
                Gateway.class,
                Gateway::new,
                (gateway, named) -> CachedGateway.of(gateway),
                CachedGateway::name,
                (last, namespace, gateway, isNew) -> last.note(
                        namespace,
                        gateway.name(),
                        gateway.addresses(),
                        gateway.addresses().isEmpty()));
        listenerSets = new Kind<>(
                ListenerSet.class,
                ListenerSet::new,
                (set, named) -> CachedListenerSet.of(set),
                CachedListenerSet::name,
                (last, namespace, set, isNew) -> {});
        http = new Kind<>(HTTPRoute.class, HTTPRoute::new, CachedRoute::of, CachedRoute::name, Routes::noteParents);
        grpc = new Kind<>(GRPCRoute.class, GRPCRoute::new, CachedRoute::of, CachedRoute::name, Routes::noteParents);
        loadBalancers = new LoadBalancers(client, namespaces, dependents, later);
    }

    Kind<?, CachedRoute, CachedRoute.Parent> of(RouteRef reference) {
        return reference.kind() == RouteRef.Kind.GRPC_ROUTE ? grpc : http;
    }

    private static void noteParents(
            LastKnown<CachedRoute.Parent> last, String namespace, CachedRoute route, boolean isNew) {
        if (isNew) {
            // After a restart, only the status tells what the route had before.
            last.note(namespace, route.name(), route.onceAccepted(), false);
        }
        last.note(namespace, route.name(), route.accepting(), route.awaitsVerdict());
    }

    boolean watches(String namespace) {
        return namespaces.watches(namespace);
    }

    @Override
    public void close() {
        Stream.of(gateways.cache, listenerSets.cache, http.cache, grpc.cache, loadBalancers.cache)
                .forEach(PrunedCache::close);
    }
}
