package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toCollection;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressBackend;
import io.fabric8.kubernetes.api.model.networking.v1.IngressLoadBalancerIngress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressPortStatus;
import io.fabric8.kubernetes.api.model.networking.v1.IngressRule;
import io.fabric8.kubernetes.api.model.networking.v1.IngressSpec;
import io.fabric8.kubernetes.api.model.networking.v1.IngressTLS;
import io.fabric8.kubernetes.api.model.networking.v1.ServiceBackendPort;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of an Ingress.
 *
 * @param certificates the hosts of each item of its {@code tls}; one with none is for all
 * @param addresses those in its status
 */
public record CachedIngress(
        String name,
        Map<String, String> labels,
        Map<String, String> annotations,
        List<Rule> rules,
        List<List<String>> certificates,
        List<Address> addresses) {

    /** @param ports those that it serves over TCP; empty if the status does not tell */
    public record Address(String host, SortedSet<Integer> ports) {}

    /**
     * One path of a rule. The default backend has neither host nor path.
     *
     * @param service empty if the backend is no Service
     * @param port the name or the number of that Service's port; empty if it names none
     */
    public record Rule(String host, String path, String service, String port) {}

    public static CachedIngress of(Ingress ingress) {
        return of(ingress, Annotations.ALL);
    }

    static CachedIngress of(Ingress ingress, Predicate<String> named) {
        IngressSpec spec = requireNonNullElse(ingress.getSpec(), new IngressSpec());
        return new CachedIngress(
                ingress.getMetadata().getName(),
                Map.copyOf(ingress.getMetadata().getLabels()),
                Annotations.of(ingress, named),
                Stream.concat(
                                spec.getRules().stream().flatMap(CachedIngress::pathsOf),
                                Stream.ofNullable(spec.getDefaultBackend()).map(backend -> ruleOf("", "", backend)))
                        .toList(),
                spec.getTls().stream()
                        .map(IngressTLS::getHosts)
                        .map(List::copyOf)
                        .toList(),
                Stream.ofNullable(ingress.getStatus())
                        .flatMap(status -> Stream.ofNullable(status.getLoadBalancer()))
                        .flatMap(balancer -> balancer.getIngress().stream())
                        .flatMap(CachedIngress::addressOf)
                        .distinct()
                        .toList());
    }

    /** Whether a rule sends the path {@code /} to the Service, if need be at a host without a wildcard. */
    public boolean isRootOf(String service, boolean needsHost) {
        return rulesFor(service).stream().anyMatch(rule -> !needsHost || HostPatterns.isWhole(rule.host()));
    }

    /** Those that send the path {@code /} to the Service; all if its name is empty. */
    List<Rule> rulesFor(String service) {
        return rules.stream()
                .filter(rule -> service.isEmpty()
                        || (rule.service().equals(service) && rule.path().equals("/")))
                .toList();
    }

    /** @param host empty for any */
    boolean hasTlsFor(String host) {
        return certificates.stream()
                .anyMatch(hosts -> host.isEmpty()
                        || hosts.isEmpty()
                        || hosts.stream().anyMatch(pattern -> HostPatterns.certifies(pattern, host)));
    }

    private static Stream<Rule> pathsOf(IngressRule rule) {
        String host = Strings.nullToEmpty(rule.getHost());
        return rule.getHttp() == null
                ? Stream.of(ruleOf(host, "", null))
                : rule.getHttp().getPaths().stream()
                        .map(path -> ruleOf(host, Strings.nullToEmpty(path.getPath()), path.getBackend()));
    }

    private static Rule ruleOf(String host, String path, @Nullable IngressBackend backend) {
        if (backend == null || backend.getService() == null) {
            return new Rule(host, path, "", "");
        }
        ServiceBackendPort port = requireNonNullElse(backend.getService().getPort(), new ServiceBackendPort());
        return new Rule(
                host,
                path,
                Strings.nullToEmpty(backend.getService().getName()),
                Objects.toString(port.getNumber(), Strings.nullToEmpty(port.getName())));
    }

    /** None if it lists ports, and no request could succeed on any. */
    private static Stream<Address> addressOf(IngressLoadBalancerIngress one) {
        String host = Strings.isNullOrEmpty(one.getIp()) ? Strings.nullToEmpty(one.getHostname()) : one.getIp();
        SortedSet<Integer> ports = one.getPorts().stream()
                .filter(port -> requireNonNullElse(port.getProtocol(), "TCP").equals("TCP")
                        && Strings.isNullOrEmpty(port.getError()))
                .map(IngressPortStatus::getPort)
                .collect(toCollection(TreeSet::new));
        return host.isEmpty() || (ports.isEmpty() && !one.getPorts().isEmpty())
                ? Stream.empty()
                : Stream.of(new Address(host, ports));
    }
}
