package dev.allocsync.source;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the port at which each listener of a Gateway is reached, during one read. That is the listener's own, unless
 * the load balancer at the Gateway's address does not serve it and forwards another to it, as Traefik's does.
 */
final class ListenerPorts {
    private final LoadBalancers loadBalancers;
    private final Services services;
    private final Dependents.Reader reader;
    private final List<Problem> gaps = new ArrayList<>();
    private final List<String> doubts = new ArrayList<>();

    ListenerPorts(LoadBalancers loadBalancers, Services services, Dependents.Reader reader) {
        this.loadBalancers = loadBalancers;
        this.services = services;
        this.reader = reader;
    }

    /** @param namespace the Gateway's */
    int of(String namespace, CachedGateway gateway, CachedGateway.Listener listener) {
        loadBalancers.follow(namespace).forEach(gaps::add);
        List<CachedLoadBalancer> before = gateway.addresses().stream()
                .flatMap(address -> loadBalancers.at(reader, address).stream())
                .toList();
        if (before.isEmpty()
                || before.stream().flatMap(one -> one.ports().stream()).anyMatch(p -> p.number() == listener.port())) {
            return listener.port();
        }
        Optional<Integer> forwarded = before.stream()
                .flatMap(one -> one.ports().stream()
                        .filter(port -> targetsOf(one, port).anyMatch(target -> target == listener.port())))
                .map(CachedLoadBalancer.Port::number)
                .min(Integer::compare);
        if (forwarded.isEmpty()) {
            doubts.add("routeRef: no port of the load balancer of Gateway "
                    + Text.quote(namespace + "/" + gateway.name()) + " leads to its listener "
                    + Text.quote(listener.name()) + " on port " + listener.port());
        }
        return forwarded.orElse(listener.port());
    }

    /** A list that is under way, and may yet change an answer. */
    Optional<Problem> awaited() {
        return gaps.stream().filter(gap -> gap.reason() == Reason.PROGRESSING).findFirst();
    }

    /** A missing right stops nothing, since most Gateways are reached at their listeners' ports. */
    Stream<String> notices() {
        return Stream.concat(
                        gaps.stream()
                                .map(gap -> gap.message() + ", to see which ports a Gateway's load balancer serves"),
                        doubts.stream())
                .limit(1);
    }

    private Stream<Integer> targetsOf(CachedLoadBalancer service, CachedLoadBalancer.Port port) {
        if (port.target() != 0) {
            return Stream.of(port.target());
        }
        reader.dependOn(EndpointSlice.class, service.namespace(), service.name());
        services.listSlices(service.namespace());
        services.slices.problemIn(service.namespace(), "routeRef").ifPresent(gaps::add);
        return services.slicesOf(service.namespace(), service.name())
                .flatMap(slice -> Stream.ofNullable(slice.get(0).ports().get(port.name())));
    }
}
