package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import dev.allocsync.api.Selector;
import dev.allocsync.model.Hosts;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.fabric8.kubernetes.api.model.ServiceStatus;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of a Service.
 *
 * @param selector null if it has none, so that someone else writes its slices
 * @param families its IP families, the primary one first
 * @param clusterIps empty if it is headless
 * @param externalName empty unless it has that type
 * @param outside its load balancer's addresses and its external IPs
 */
public record CachedService(
        String name,
        String uid,
        boolean deleting,
        Map<String, String> labels,
        Map<String, String> annotations,
        String type,
        @Nullable Selector selector,
        List<String> families,
        List<String> clusterIps,
        String externalName,
        List<String> outside,
        boolean hasExternalIps,
        List<Port> ports) {
    public static final String ANNOTATION_PREFIX = "consul.hashicorp.com/";

    /** Marks what was imported from Consul. To export it would feed Consul its own instances. */
    static final String UPSTREAM = "allocsync.dev/upstream";

    /** @param nodePort 0 if it has none */
    public record Port(String name, int number, int nodePort) {}

    /** Whether it is one of those that turn a Service into a workload. */
    public static boolean isOurAnnotation(String key) {
        return key.startsWith(ANNOTATION_PREFIX + "service-") || key.startsWith("allocsync.dev/");
    }

    public boolean isImported() {
        return labels.containsKey(UPSTREAM);
    }

    boolean awaitsLoadBalancer() {
        return type.equals("LoadBalancer") && outside.isEmpty() && !deleting;
    }

    /** The label of its first port, which is empty if that has no name. */
    @Nullable
    String defaultPort() {
        return ports.isEmpty() ? null : ports.get(0).name();
    }

    /**
     * The first of its ports that any endpoint has. A port whose target is a name is missing where no Pod has that name.
     *
     * @param served the labels of the ports in its slices
     */
    @Nullable
    String defaultPortAmong(NavigableSet<String> served) {
        List<String> own = Lists.transform(ports, Port::name);
        // A label that it lacks is from before an edit, unless a person writes the slices.
        if (own.isEmpty() || served.isEmpty() || (selector != null && !own.containsAll(served))) {
            return defaultPort();
        }
        return own.stream().filter(served::contains).findFirst().orElse(served.first());
    }

    static Stream<String> loadBalancerOf(Service service) {
        return Optional.ofNullable(service.getStatus()).map(ServiceStatus::getLoadBalancer).stream()
                .flatMap(balancer -> balancer.getIngress().stream())
                .map(one -> Strings.isNullOrEmpty(one.getIp()) ? Strings.nullToEmpty(one.getHostname()) : one.getIp());
    }

    /** It may come from a file, where it has no UID yet. */
    public static CachedService of(Service service) {
        return of(service, Annotations.ALL);
    }

    static CachedService of(Service service, Predicate<String> named) {
        ObjectMeta metadata = service.getMetadata();
        ServiceSpec spec = requireNonNullElse(service.getSpec(), new ServiceSpec());
        String type = requireNonNullElse(spec.getType(), "ClusterIP");
        return new CachedService(
                metadata.getName(),
                Strings.nullToEmpty(metadata.getUid()),
                metadata.getDeletionTimestamp() != null,
                Map.copyOf(metadata.getLabels()),
                Annotations.of(service, named.or(CachedService::isOurAnnotation)),
                type,
                spec.getSelector().isEmpty() || type.equals("ExternalName")
                        ? null
                        : new Selector(Map.copyOf(spec.getSelector()), List.of()),
                List.copyOf(spec.getIpFamilies()),
                Stream.concat(Stream.ofNullable(spec.getClusterIP()), spec.getClusterIPs().stream())
                        .filter(Hosts::isIp)
                        .distinct()
                        .toList(),
                type.equals("ExternalName")
                        ? CharMatcher.is('.').trimTrailingFrom(Strings.nullToEmpty(spec.getExternalName()))
                        : "",
                Stream.concat(loadBalancerOf(service), spec.getExternalIPs().stream())
                        .filter(address -> !address.isEmpty())
                        .distinct()
                        .toList(),
                !spec.getExternalIPs().isEmpty(),
                spec.getPorts().stream()
                        .map(port -> new Port(
                                Strings.nullToEmpty(port.getName()),
                                port.getPort(),
                                requireNonNullElse(port.getNodePort(), 0)))
                        .toList());
    }
}
