package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceStatus;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What is kept of a Service.
 *
 * @param annotations those of consul-k8s, without their prefix
 * @param family its primary IP family; empty if it has none
 * @param clusterIp empty if it is headless
 * @param outside its load balancer's addresses and its external IPs
 */
public record CachedService(
        String name,
        String uid,
        boolean deleting,
        Map<String, String> labels,
        Map<String, String> annotations,
        String type,
        String family,
        String clusterIp,
        List<String> outside,
        boolean hasExternalIps,
        List<Port> ports) {
    public static final String ANNOTATION_PREFIX = "consul.hashicorp.com/";

    /** Marks what was imported from Consul. To export it would feed Consul its own instances. */
    static final String UPSTREAM = "allocsync.dev/upstream";

    /** @param nodePort 0 if it has none */
    public record Port(String name, int number, int nodePort) {}

    public boolean isImported() {
        return labels.containsKey(UPSTREAM);
    }

    public static CachedService of(Service service) {
        ObjectMeta metadata = service.getMetadata();
        var spec = service.getSpec();
        Stream<String> ingress = Optional.ofNullable(service.getStatus()).map(ServiceStatus::getLoadBalancer).stream()
                .flatMap(balancer -> balancer.getIngress().stream())
                .map(one -> Strings.isNullOrEmpty(one.getIp()) ? Strings.nullToEmpty(one.getHostname()) : one.getIp());
        return new CachedService(
                metadata.getName(),
                metadata.getUid(),
                metadata.getDeletionTimestamp() != null,
                Map.copyOf(metadata.getLabels()),
                metadata.getAnnotations().entrySet().stream()
                        .filter(pair -> pair.getKey().startsWith(ANNOTATION_PREFIX))
                        .collect(Collectors.toUnmodifiableMap(
                                pair -> pair.getKey().substring(ANNOTATION_PREFIX.length()), Map.Entry::getValue)),
                requireNonNullElse(spec.getType(), "ClusterIP"),
                spec.getIpFamilies().stream().findFirst().orElse(""),
                "None".equals(spec.getClusterIP()) ? "" : Strings.nullToEmpty(spec.getClusterIP()),
                Stream.concat(ingress, spec.getExternalIPs().stream())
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
