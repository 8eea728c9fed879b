package dev.allocsync.source;

import static java.util.stream.Collectors.toSet;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Network;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.Unconfirmed;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The Services behind an Ingress or a route during one read, whose endpoints decide whether it is ready. */
final class Backends {
    private final Services services;
    private final Dependents.Reader reader;
    private final String field;
    private final Set<Target> targets = new HashSet<>();
    private final List<String> notices = new ArrayList<>();
    private final List<SliceEndpoint> endpoints = new ArrayList<>();
    private Optional<Problem> gap = Optional.empty();

    /** @param usual the label of the default one */
    record Ports(Map<String, Integer> byLabel, String usual) {}

    /** @param port the name or the number of one of the Service's; empty for any */
    private record Target(String namespace, String service, String port) {}

    Backends(Services services, Dependents.Reader reader, String field) {
        this.services = services;
        this.reader = reader;
        this.field = field;
    }

    /** Its namespace must be watched. A Gateway answers 500 for a port that the Service lacks. */
    void addOfRoute(CachedRoute.Backend backend) {
        add(
                new Target(
                        backend.namespace(),
                        backend.name(),
                        backend.port() == 0 ? "" : Integer.toString(backend.port())),
                false);
    }

    /** A port that the Service lacks may work: ingress-nginx takes a target port, and AWS's ALB {@code use-annotation}. */
    void addOfIngress(String namespace, CachedIngress.Rule rule) {
        add(new Target(namespace, rule.service(), rule.port()), true);
    }

    private void add(Target target, boolean takesUnknownPort) {
        if (!targets.add(target)) {
            return;
        }
        String namespace = target.namespace();
        reader.dependOn(EndpointSlice.class, namespace, target.service());
        reader.dependOn(Service.class, namespace, target.service());
        services.listSlices(namespace);
        // Asked first: a list that ends in between would vouch for objects that were read before it.
        boolean knowsPorts = services.isListed(namespace);
        gap = gap.or(() -> services.slices.problemIn(namespace, field));
        if (!knowsPorts) {
            // Without the right to read Services, every endpoint counts.
            gap = gap.or(() -> services.services
                    .problemIn(namespace, field)
                    .filter(problem -> problem.reason() == Reason.PROGRESSING));
        }
        List<SliceEndpoint> all = services.slicesOf(namespace, target.service())
                .flatMap(List::stream)
                .toList();
        List<CachedService.Port> ports = services.get(namespace, target.service())
                .map(CachedService::ports)
                .orElse(List.of());
        Set<String> labels = ports.stream()
                .filter(port ->
                        target.port().equals(port.name()) || target.port().equals(Integer.toString(port.number())))
                .map(CachedService.Port::name)
                .collect(toSet());
        if (ports.isEmpty() || target.port().isEmpty() || (labels.isEmpty() && takesUnknownPort)) {
            endpoints.addAll(all);
        } else if (labels.isEmpty()) {
            notices.add(field + ": Service " + Text.quote(target.service()) + " has no port " + target.port()
                    + ", so its endpoints do not count");
        } else {
            addServing(target, all, labels, ports);
        }
    }

    /** A port whose target is a name is missing where no Pod has that name. */
    private void addServing(
            Target target, List<SliceEndpoint> all, Set<String> labels, List<CachedService.Port> ports) {
        Set<String> known = ports.stream().map(CachedService.Port::name).collect(toSet());
        // A slice with a label that the Service lacks is from before an edit, and is about to be rewritten.
        List<SliceEndpoint> serving = all.stream()
                .filter(one -> !Collections.disjoint(one.ports().keySet(), labels)
                        || !known.containsAll(one.ports().keySet()))
                .toList();
        endpoints.addAll(serving);
        if (serving.isEmpty() && !all.isEmpty()) {
            notices.add(field + ": no endpoint of Service " + Text.quote(target.service()) + " has its port "
                    + target.port() + "; see that the Pods have the port that its targetPort names");
        }
    }

    /**
     * The allocations at these addresses, unless the endpoints cannot be read now.
     *
     * @param news by address, for those that are unconfirmed
     */
    AllocationSource.Found behind(
            Map<String, Ports> addresses,
            Map<String, Unconfirmed> news,
            Map<String, String> labels,
            Map<String, String> variables) {
        if (gap.isPresent()) {
            return AllocationSource.Found.unknown(gap.get());
        }
        List<Allocation> allocations = new ArrayList<>();
        addresses.forEach((address, ports) -> allocations.add(Allocation.builder(
                        address,
                        new Network(address, ports.byLabel(), ""),
                        SliceEndpoint.originOf(endpoints, ports.usual(), Set.of()))
                .labels(labels)
                .unconfirmed(news.get(address))
                .build()
                .withVariables(variables)));
        return AllocationSource.Found.all(allocations, null)
                .withNotices(
                        endpoints.isEmpty() && notices.isEmpty()
                                ? List.of(
                                        field + ": no Service behind it has an endpoint, so it does not count as ready")
                                : notices.stream().limit(1).toList());
    }
}
