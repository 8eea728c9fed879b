package dev.allocsync.source;

import static java.util.stream.Collectors.toUnmodifiableMap;

import com.google.common.collect.Sets;
import dev.allocsync.api.IngressRef;
import dev.allocsync.model.Text;
import dev.allocsync.model.Unconfirmed;
import dev.allocsync.model.Variables;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** Makes allocations of one Ingress's addresses or hosts. They are few, so each read gives them all. */
final class IngressSource implements AllocationSource {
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
        Map<String, Backends.Ports> addresses = new LinkedHashMap<>();
        Map<String, Unconfirmed> news = new HashMap<>();
        if (reference.expose() == IngressRef.Expose.HOST) {
            SortedSet<Integer> served = new TreeSet<>();
            ingress.addresses().forEach(address -> served.addAll(address.ports()));
            hosts.stream()
                    .filter(HostPatterns::isWhole)
                    .forEach(host -> addresses.put(host, portsOf(served, ingress.hasTlsFor(host))));
            if (addresses.isEmpty()) {
                return none("expose", "has no rule with a host, wildcards aside; use expose: loadBalancer");
            }
        } else {
            boolean hasTls = reference.service().isEmpty()
                    ? ingress.hasTlsFor("")
                    : hosts.stream().anyMatch(ingress::hasTlsFor);
            boolean isLost = ingress.addresses().isEmpty();
            for (CachedIngress.Address address :
                    isLost ? services.ingresses().lastAddresses.of(namespace, ingress.name()) : ingress.addresses()) {
                addresses.putIfAbsent(address.host(), portsOf(address.ports(), hasTls));
                if (isLost) {
                    news.put(
                            address.host(),
                            Unconfirmed.addressLostBy("ingressRef.expose: Ingress " + Text.quote(ingress.name())));
                }
            }
            if (addresses.isEmpty()) {
                return none("expose", "has no address in its status yet; see that an Ingress controller serves it");
            }
        }
        Backends backends = new Backends(services, reader, "ingressRef");
        rules.stream()
                .filter(rule -> !rule.service().isEmpty())
                .forEach(rule -> backends.addOfIngress(namespace, rule));
        return backends.behind(
                addresses, news, ingress.labels(), variables.valuesFrom("", Map.of(), Map.of(), ingress.annotations()));
    }

    /**
     * The status does not say what a port speaks. Beside 80 or 443, other ports are the controller's own.
     *
     * @param served the ports in the status; empty if it lists none
     */
    private static Backends.Ports portsOf(SortedSet<Integer> served, boolean hasTls) {
        Set<Integer> usual = Sets.intersection(served, Set.of(80, 443));
        Set<Integer> numbers =
                served.isEmpty() ? (hasTls ? Set.of(80, 443) : Set.of(80)) : usual.isEmpty() ? served : usual;
        Map<String, Integer> byLabel = numbers.stream()
                .collect(toUnmodifiableMap(port -> port % 1000 == 443 ? "https" : "http", port -> port, Math::min));
        return new Backends.Ports(
                byLabel, !byLabel.containsKey("http") || (hasTls && byLabel.containsKey("https")) ? "https" : "http");
    }

    private Found none(String field, String cause) {
        return Found.none("ingressRef." + field, "Ingress " + Text.quote(reference.name()) + " " + cause);
    }
}
