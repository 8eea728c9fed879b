package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import dev.allocsync.model.Problem;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * The Services that have a load balancer, by its addresses, which it guards. It is apart from {@link Services}, since
 * it also reads the namespaces of Gateways, from which nothing may be registered.
 */
final class LoadBalancers {
    final PrunedCache<Service, List<CachedLoadBalancer>> cache;

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Dependents dependents;
    private final SetMultimap<String, CachedLoadBalancer> byAddress = HashMultimap.create();

    LoadBalancers(KubernetesClient client, Namespaces namespaces, Dependents dependents, Executor later) {
        this.client = client;
        this.namespaces = namespaces;
        this.dependents = dependents;
        cache = new PrunedCache<>(
                Service::new,
                CachedLoadBalancer::of,
                (namespace, before, after) -> {
                    if (before != null && after != null && after.isEmpty()) {
                        // Its Gateway loses the address too, and stays there for a while, at the same ports.
                        later.execute(() -> forget(before));
                    } else {
                        changed(requireNonNullElse(before, List.of()), requireNonNullElse(after, List.of()));
                    }
                },
                dependents::wakeAll);
    }

    /** Lists the watched namespaces and that of a Gateway if need be, and says why any of them cannot be believed. */
    Stream<Problem> follow(String gatewayNamespace) {
        Set<String> scopes = Sets.union(namespaces.scopes(), Set.of(namespaces.scopeOf(gatewayNamespace)));
        scopes.forEach(scope -> cache.follow(scope, () -> Namespaces.select(client.services(), scope)));
        return scopes.stream().flatMap(scope -> cache.problemIn(scope, "routeRef").stream());
    }

    List<CachedLoadBalancer> at(Dependents.Reader reader, String address) {
        reader.dependOn(CachedLoadBalancer.class, "", address);
        synchronized (byAddress) {
            List<CachedLoadBalancer> current =
                    byAddress.get(address).stream().filter(this::isCurrent).toList();
            return current.isEmpty() ? List.copyOf(byAddress.get(address)) : current;
        }
    }

    private void forget(List<CachedLoadBalancer> lost) {
        synchronized (byAddress) {
            lost.stream()
                    .filter(one -> !isCurrent(one))
                    .forEach(one -> one.addresses().forEach(address -> byAddress.remove(address, one)));
        }
    }

    private boolean isCurrent(CachedLoadBalancer one) {
        return cache.get(one.namespace(), one.name()).orElse(List.of()).contains(one);
    }

    private void changed(List<CachedLoadBalancer> before, List<CachedLoadBalancer> after) {
        synchronized (byAddress) {
            before.forEach(one -> one.addresses().forEach(address -> byAddress.remove(address, one)));
            after.forEach(one -> one.addresses().forEach(address -> byAddress.put(address, one)));
        }
        Stream.concat(before.stream(), after.stream())
                .flatMap(one -> one.addresses().stream())
                .forEach(address -> dependents.changed(CachedLoadBalancer.class, "", address));
    }
}
