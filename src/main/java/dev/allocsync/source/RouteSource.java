package dev.allocsync.source;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toUnmodifiableMap;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import dev.allocsync.api.IngressRef;
import dev.allocsync.api.RouteRef;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Text;
import dev.allocsync.model.Variables;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Makes allocations of one route's Gateways or host names. They are few, so each read gives them all. */
final class RouteSource implements AllocationSource {
    private final Routes routes;
    private final Routes.Kind<?, CachedRoute> kind;
    private final Services services;
    private final Dependents.Reader reader;
    private final String namespace;
    private final RouteRef reference;
    private final Variables variables;

    RouteSource(
            Routes routes,
            Services services,
            Dependents.Reader reader,
            String namespace,
            RouteRef reference,
            Variables variables) {
        this.routes = routes;
        this.kind = routes.of(reference);
        this.services = services;
        this.reader = reader;
        this.namespace = namespace;
        this.reference = reference;
        this.variables = variables;
    }

    @Override
    public Found read(boolean all) {
        reader.forgetAll();
        return kind.follow(reader, namespace, reference.name())
                .map(Found::unknown)
                .or(() -> kind.cache.get(namespace, reference.name()).map(this::allOf))
                .orElseGet(() -> Found.none(
                        "routeRef.name",
                        subject() + " does not exist in this namespace; create it, or correct the name or kind"));
    }

    @Override
    public void close() {
        reader.forgetAll();
    }

    /** A parent that gives no address is a notice while another gives one. */
    private Found allOf(CachedRoute route) {
        ListMultimap<String, CachedGateway.Listener> listeners = LinkedListMultimap.create();
        List<String> causes = new ArrayList<>();
        ListenerPorts ports = new ListenerPorts(routes.loadBalancers, services, reader);
        for (CachedRoute.Parent parent : route.parents()) {
            Optional<Problem> gap = parent.refusal() == null
                    ? routes.gateways.follow(reader, parent.namespace(), parent.name())
                    : Optional.empty();
            if (gap.isPresent()) {
                return Found.unknown(gap.get());
            }
            addListeners(route, parent, ports, listeners)
                    .ifPresent(cause -> causes.add(
                            "Gateway " + Text.quote(parent.namespace() + "/" + parent.name()) + " " + cause));
        }
        if (listeners.isEmpty()) {
            return Found.none(
                    "routeRef", causes.isEmpty() ? subject() + " has no Gateway among its parentRefs" : causes.get(0));
        }
        Optional<Problem> awaited = ports.awaited();
        if (awaited.isPresent()) {
            return Found.unknown(awaited.get());
        }
        Found found = backendsOf(route)
                .behind(
                        Maps.transformValues(listeners.asMap(), RouteSource::portsOf),
                        route.labels(),
                        variables.valuesFrom("", Map.of(), Map.of(), route.annotations()));
        return found.withNotices(Streams.concat(
                        causes.stream().map(cause -> "routeRef: " + cause), ports.notices(), found.notices().stream())
                .toList());
    }

    /** Adds the parent's listeners that take the route, by address, or says why there is none. */
    private Optional<String> addListeners(
            CachedRoute route,
            CachedRoute.Parent parent,
            ListenerPorts ports,
            ListMultimap<String, CachedGateway.Listener> byAddress) {
        if (parent.refusal() != null) {
            return Optional.of("has not accepted " + subject() + "; it says " + parent.refusal());
        }
        CachedGateway gateway =
                routes.gateways.cache.get(parent.namespace(), parent.name()).orElse(null);
        if (gateway == null) {
            return Optional.of("does not exist");
        }
        List<CachedGateway.Listener> taking = gateway.listeners().stream()
                .filter(listener -> takes(listener, parent, route))
                .map(listener -> listener.on(ports.of(parent.namespace(), gateway, listener)))
                .toList();
        if (taking.isEmpty()) {
            return Optional.of("has no HTTP or HTTPS listener that takes " + subject());
        }
        boolean byHost = reference.expose() == IngressRef.Expose.HOST;
        int before = byAddress.size();
        for (CachedGateway.Listener listener : taking) {
            (byHost ? hostsOn(listener, route).filter(HostPatterns::isWhole) : gateway.addresses().stream())
                    .forEach(address -> byAddress.put(address, listener));
        }
        return byAddress.size() > before
                ? Optional.empty()
                : Optional.of(
                        byHost
                                ? "serves " + subject() + " at no host name, wildcards aside; use expose: loadBalancer"
                                : "has no address in its status yet");
    }

    private boolean takes(CachedGateway.Listener listener, CachedRoute.Parent parent, CachedRoute route) {
        return (parent.section().isEmpty() || parent.section().equals(listener.name()))
                && (parent.port() == 0 || parent.port() == listener.port())
                && (listener.kinds().isEmpty() || listener.kinds().contains(kind.name()))
                && (listener.shared() || parent.namespace().equals(namespace))
                && hostsOn(listener, route).findAny().isPresent();
    }

    /** What the listener and the route have in common: of each pair that overlaps, the narrower. */
    private static Stream<String> hostsOn(CachedGateway.Listener listener, CachedRoute route) {
        return (route.hosts().isEmpty() ? Stream.of("") : route.hosts().stream())
                .filter(host ->
                        HostPatterns.covers(listener.host(), host) || HostPatterns.covers(host, listener.host()))
                .map(host -> HostPatterns.covers(listener.host(), host) ? host : listener.host());
    }

    private static Backends.Ports portsOf(Collection<CachedGateway.Listener> listeners) {
        return new Backends.Ports(
                listeners.stream()
                        .collect(toUnmodifiableMap(
                                CachedGateway.Listener::name, CachedGateway.Listener::port, Math::min)),
                Collections.min(listeners, comparing(listener -> !listener.tls()))
                        .name());
    }

    /** A Service of another namespace counts only once a Gateway has found that the route may use it. */
    private Backends backendsOf(CachedRoute route) {
        boolean granted = route.parents().stream().anyMatch(parent -> parent.refusal() == null && parent.resolved());
        Backends backends = new Backends(services, reader, "routeRef");
        route.backends().stream()
                .filter(backend ->
                        backend.namespace().equals(namespace) || (granted && routes.watches(backend.namespace())))
                .forEach(backend -> backends.add(backend.namespace(), backend.name()));
        return backends;
    }

    private String subject() {
        return kind.name() + " " + Text.quote(reference.name());
    }
}
