package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cache of the Ingresses, listed once it is needed. It guards who is told of a change. */
public final class Ingresses {
    final PrunedCache<Ingress, CachedIngress> cache;
    final LastKnown<CachedIngress.Address> lastAddresses;

    private final KubernetesClient client;
    private final Namespaces namespaces;
    private final Dependents dependents;
    private final List<BiConsumer<String, String>> listeners = new CopyOnWriteArrayList<>();

    Ingresses(KubernetesClient client, Namespaces namespaces, Dependents dependents, Executor later) {
        lastAddresses = new LastKnown<>(later, (namespace, name) -> dependents.changed(Ingress.class, namespace, name));
        this.client = client;
        this.namespaces = namespaces;
        this.dependents = dependents;
        cache = new PrunedCache<>(
                Ingress::new, (ingress, named) -> CachedIngress.of(ingress, named), this::changed, dependents::wakeAll);
    }

    /** Starts listing the namespace's Ingresses if need be, and tells whether {@link #in} can be believed. */
    public boolean isListed(String namespace) {
        list(namespace);
        return cache.isCurrent(namespace);
    }

    /** In the order of their names. */
    public Collection<CachedIngress> in(String namespace) {
        return cache.in(namespace);
    }

    /** From now on, tells the namespace and name of each Service behind an Ingress that is new, changed or gone. */
    public void followBackends(BiConsumer<String, String> listener) {
        listeners.add(listener);
    }

    void list(String namespace) {
        String scope = namespaces.scopeOf(namespace);
        cache.follow(scope, () -> Namespaces.select(client.network().v1().ingresses(), scope));
    }

    private void changed(String namespace, @Nullable CachedIngress before, @Nullable CachedIngress after) {
        String name = (after != null ? after : requireNonNull(before)).name();
        lastAddresses.note(
                namespace,
                name,
                after == null ? List.of() : after.addresses(),
                after != null && after.addresses().isEmpty());
        dependents.changed(Ingress.class, namespace, name);
        Stream.of(before, after)
                .filter(Objects::nonNull)
                .flatMap(ingress -> ingress.rules().stream())
                .map(CachedIngress.Rule::service)
                .filter(service -> !service.isEmpty())
                .distinct()
                .forEach(service -> listeners.forEach(listener -> listener.accept(namespace, service)));
    }
}
