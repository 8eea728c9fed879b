package dev.allocsync.source;

import com.google.common.collect.Maps;
import dev.allocsync.api.IngressRef;
import dev.allocsync.model.Text;
import dev.allocsync.model.Variables;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import java.util.List;
import java.util.Map;

/** Makes allocations of one Ingress's addresses or hosts. They are few, so each read gives them all. */
final class IngressSource implements AllocationSource {
    private static final Backends.Ports PLAIN = new Backends.Ports(Map.of("http", 80), "http");
    private static final Backends.Ports WITH_TLS = new Backends.Ports(Map.of("http", 80, "https", 443), "https");

    private final Services services;
    private final Dependents.Reader reader;
    private final String namespace;
    private final IngressRef reference;
    private final Variables variables;

    IngressSource(
            Services services, Dependents.Reader reader, String namespace, IngressRef reference, Variables variables) {
        this.services = services;
        this.reader = reader;
        this.namespace = namespace;
        this.reference = reference;
        this.variables = variables;
    }

    @Override
    public Found read(boolean all) {
        reader.forgetAll();
        reader.dependOn(Ingress.class, namespace, reference.name());
        Ingresses ingresses = services.ingresses();
        ingresses.list(namespace);
        return ingresses
                .cache
                .problemIn(namespace, "ingressRef")
                .map(Found::unknown)
                .or(() -> ingresses.cache.get(namespace, reference.name()).map(this::allOf))
                .orElseGet(() -> none("name", "does not exist in this namespace; create it, or correct the name"));
    }

    @Override
    public void close() {
        reader.forgetAll();
    }

    private Found allOf(CachedIngress ingress) {
        List<CachedIngress.Rule> rules = ingress.rulesFor(reference.service());
        if (rules.isEmpty() && !reference.service().isEmpty()) {
            return none("service", "has no rule that sends the path / to Service " + Text.quote(reference.service()));
        }
        List<String> hosts =
                rules.stream().map(CachedIngress.Rule::host).distinct().toList();
        Map<String, Backends.Ports> addresses;
        if (reference.expose() == IngressRef.Expose.HOST) {
            addresses = Maps.toMap(
                    hosts.stream().filter(HostPatterns::isWhole).toList(),
                    host -> ingress.hasTlsFor(host) ? WITH_TLS : PLAIN);
            if (addresses.isEmpty()) {
                return none("expose", "has no rule with a host, wildcards aside; use expose: loadBalancer");
            }
        } else {
            boolean hasTls = reference.service().isEmpty()
                    ? ingress.hasTlsFor("")
                    : hosts.stream().anyMatch(ingress::hasTlsFor);
            addresses = Maps.toMap(ingress.addresses(), address -> hasTls ? WITH_TLS : PLAIN);
            if (addresses.isEmpty()) {
                return none("expose", "has no address in its status yet; see that an Ingress controller serves it");
            }
        }
        Backends backends = new Backends(services, reader, "ingressRef");
        rules.stream()
                .map(CachedIngress.Rule::service)
                .filter(service -> !service.isEmpty())
                .distinct()
                .forEach(service -> backends.add(namespace, service));
        return backends.behind(
                addresses, ingress.labels(), variables.valuesFrom("", Map.of(), Map.of(), ingress.annotations()));
    }

    private Found none(String field, String cause) {
        return Found.none("ingressRef." + field, "Ingress " + Text.quote(reference.name()) + " " + cause);
    }
}
