package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import dev.allocsync.api.RouteRef;
import dev.allocsync.model.Problem;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.GRPCRoute;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.Gateway;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.HTTPRoute;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The caches of the Gateway API. Each is listed once it is needed, so that a cluster need not have its CRDs. */
final class Routes implements AutoCloseable {
    final Kind<Gateway, CachedGateway> gateways;
    final Kind<HTTPRoute, CachedRoute> http;
    final Kind<GRPCRoute, CachedRoute> grpc;
    final LoadBalancers loadBalancers;

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Dependents dependents;

    /** One kind's cache, which tells its readers of a change. */
    final class Kind<R extends HasMetadata, V> {
        final PrunedCache<R, V> cache;
        private final Class<R> type;

        private Kind(Class<R> type, Supplier<R> blank, Function<R, V> prune, Function<V, String> nameOf) {
            this.type = type;
            cache = new PrunedCache<>(
                    blank,
                    prune,
                    (namespace, before, after) -> dependents.changed(
                            type, namespace, nameOf.apply(after != null ? after : requireNonNull(before))),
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

    Routes(KubernetesClient client, Namespaces namespaces, Dependents dependents) {
        this.client = client;
        this.namespaces = namespaces;
        this.dependents = dependents;
        gateways = new Kind<>(Gateway.class, Gateway::new, CachedGateway::of, CachedGateway::name);
        http = new Kind<>(HTTPRoute.class, HTTPRoute::new, CachedRoute::of, CachedRoute::name);
        grpc = new Kind<>(GRPCRoute.class, GRPCRoute::new, CachedRoute::of, CachedRoute::name);
        loadBalancers = new LoadBalancers(client, namespaces, dependents);
    }

    Kind<?, CachedRoute> of(RouteRef reference) {
        return reference.kind() == RouteRef.Kind.GRPC_ROUTE ? grpc : http;
    }

    boolean watches(String namespace) {
        return namespaces.watches(namespace);
    }

    @Override
    public void close() {
        Stream.of(gateways.cache, http.cache, grpc.cache, loadBalancers.cache).forEach(PrunedCache::close);
    }
}
