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
import dev.allocsync.model.Unconfirmed;
import dev.allocsync.model.Variables;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes allocations of one route's Gateways or host names. They are few, so each read gives them all. */
final class RouteSource implements AllocationSource {
    private final Routes routes;
    private final Routes.Kind<?, CachedRoute, CachedRoute.Parent> kind;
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
                .or(() -> kind.cache.get(namespace, reference.name()).map(route -> new Addresses(route).all()))
                .orElseGet(() -> Found.none(
                        "routeRef.name",
                        subject() + " does not exist in this namespace; create it, or correct the name or kind"));
    }

    @Override
    public void close() {
        reader.forgetAll();
    }

    /** Gathers the addresses of the route's parents, during one read. */
    private final class Addresses {
        private final CachedRoute route;
        private final ListenerPorts ports = new ListenerPorts(routes.loadBalancers, services, reader);
        private final ListMultimap<String, CachedGateway.Listener> listeners = LinkedListMultimap.create();

        /** By address, of those that only second-hand news speaks against. */
        private final Map<String, Unconfirmed> news = new HashMap<>();

        private final List<Problem> gaps = new ArrayList<>();

        Addresses(CachedRoute route) {
            this.route = route;
        }

        /** A parent that gives no address is a notice while another gives one. */
        Found all() {
            List<String> causes = new ArrayList<>();
            for (CachedRoute.Parent parent : route.parents()) {
                (parent.accepts() ? add(parent.reference(), null) : Optional.of(whyNot(parent)))
                        .ifPresent(cause -> causes.add(parent.reference() + " " + cause));
            }
            List<CachedRoute.Parent> earlier = kind.last.of(namespace, route.name()).stream()
                    .filter(route::mayStillHave)
                    .toList();
            for (CachedRoute.Parent parent : earlier) {
                var unused = add(
                        parent.reference(),
                        new Unconfirmed(
                                Unconfirmed.Kind.STATUS,
                                "routeRef: the status of " + subject() + " has no verdict on its parentRefs yet"));
            }
            if (!gaps.isEmpty()) {
                return Found.unknown(gaps.get(0));
            }
            if (listeners.isEmpty()) {
                return Found.none(
                        "routeRef",
                        causes.isEmpty() ? subject() + " has no Gateway among its parentRefs" : causes.get(0));
            }
            Optional<Problem> awaited = ports.awaited();
            if (awaited.isPresent()) {
                return Found.unknown(awaited.get());
            }
            boolean granted =
                    Stream.concat(route.accepting().stream(), earlier.stream()).anyMatch(CachedRoute.Parent::resolved);
            Found found = backendsOf(route, granted)
                    .behind(
                            Maps.transformValues(listeners.asMap(), RouteSource::portsOf),
                            news,
                            route.labels(),
                            variables.valuesFrom("", Map.of(), Map.of(), route.annotations()));
            return found.withNotices(Streams.concat(
                            causes.stream().map(cause -> "routeRef: " + cause),
                            ports.notices(),
                            found.notices().stream())
                    .toList());
        }

        private String whyNot(CachedRoute.Parent parent) {
            return "has not accepted " + subject() + "; it says "
                    + parent.refusal().map(Text::quote).orElse("nothing yet");
        }

        /** Adds the parent's listeners that take the route, by address, or says why there is none. */
        private Optional<String> add(CachedRoute.Reference parent, @Nullable Unconfirmed lag) {
            if (parent.kind().equals("Gateway")) {
                return find(routes.gateways, parent.namespace(), parent.name())
                        .map(gateway -> add(parent, gateway.listeners(), parent.namespace(), gateway, lag))
                        .orElse(Optional.of("does not exist"));
            }
            CachedListenerSet set =
                    find(routes.listenerSets, parent.namespace(), parent.name()).orElse(null);
            if (set == null) {
                return Optional.of("does not exist");
            }
            return find(routes.gateways, set.gatewayNamespace(), set.gateway())
                    .map(gateway -> add(parent, set.listeners(), set.gatewayNamespace(), gateway, lag))
                    .orElse(Optional.of("belongs to a Gateway that does not exist"));
        }

        private Optional<String> add(
                CachedRoute.Reference parent,
                List<CachedGateway.Listener> offered,
                String gatewayNamespace,
                CachedGateway found,
                @Nullable Unconfirmed lag) {
            boolean byHost = reference.expose() == IngressRef.Expose.HOST;
            boolean isLost = found.addresses().isEmpty();
            CachedGateway gateway = isLost ? found.at(routes.gateways.last.of(gatewayNamespace, found.name())) : found;
            Unconfirmed against = isLost && !byHost
                    ? Unconfirmed.addressLostBy(
                            "routeRef: Gateway " + Text.quote(gatewayNamespace + "/" + found.name()))
                    : lag;
            List<CachedGateway.Listener> taking = offered.stream()
                    .filter(listener -> takes(listener, parent, route))
                    .map(listener -> listener.on(ports.of(gatewayNamespace, gateway, listener)))
                    .toList();
            if (taking.isEmpty()) {
                return Optional.of("has no working HTTP or HTTPS listener that takes " + subject());
            }
            int before = listeners.size();
            for (CachedGateway.Listener listener : taking) {
                (byHost ? hostsOn(listener, route).filter(HostPatterns::isWhole) : gateway.addresses().stream())
                        .forEach(address -> put(address, listener, against));
            }
            return listeners.size() > before
                    ? Optional.empty()
                    : Optional.of(
                            byHost
                                    ? "serves " + subject()
                                            + " at no host name, wildcards aside; use expose: loadBalancer"
                                    : "has no address in its status yet");
        }

        private void put(String address, CachedGateway.Listener listener, @Nullable Unconfirmed against) {
            if (against == null) {
                news.remove(address);
            } else if (!listeners.containsKey(address)) {
                news.put(address, against);
            }
            listeners.put(address, listener);
        }

        private <V> Optional<V> find(Routes.Kind<?, V, ?> among, String in, String name) {
            among.follow(reader, in, name).ifPresent(gaps::add);
            return among.cache.get(in, name);
        }
    }

    private boolean takes(CachedGateway.Listener listener, CachedRoute.Reference parent, CachedRoute route) {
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

    /** @param granted whether a Gateway has found that the route may use its Services of other namespaces */
    private Backends backendsOf(CachedRoute route, boolean granted) {
        Backends backends = new Backends(services, reader, "routeRef");
        route.backends().stream()
                .filter(CachedRoute.Backend::getsTraffic)
                .filter(backend ->
                        backend.namespace().equals(namespace) || (granted && routes.watches(backend.namespace())))
                .forEach(backend -> backends.addOfRoute(backend));
        return backends;
    }

    private String subject() {
        return kind.name() + " " + Text.quote(reference.name());
    }
}
