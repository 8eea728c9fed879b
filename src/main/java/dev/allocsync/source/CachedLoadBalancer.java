package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Service;
import java.util.List;

/**
 * What is kept of a Service that may stand before a Gateway.
 *
 * @param addresses those in its status. External IPs do not count, since anyone who may write a Service can claim one
 * @param ports those for TCP
 */
record CachedLoadBalancer(String namespace, String name, List<String> addresses, List<Port> ports) {

    /** @param target 0 if it is a name, whose number only the Service's endpoints tell */
    record Port(String name, int number, int target) {}

    /** Empty if it has no load balancer. */
    static List<CachedLoadBalancer> of(Service service) {
        List<String> addresses = CachedService.loadBalancerOf(service).toList();
        if (addresses.isEmpty()) {
            return List.of();
        }
        return List.of(new CachedLoadBalancer(
                service.getMetadata().getNamespace(),
                service.getMetadata().getName(),
                addresses,
                service.getSpec().getPorts().stream()
                        .filter(port ->
                                requireNonNullElse(port.getProtocol(), "TCP").equals("TCP"))
                        .map(port -> {
                            IntOrString target =
                                    requireNonNullElse(port.getTargetPort(), new IntOrString(port.getPort()));
                            return new Port(
                                    requireNonNullElse(port.getName(), ""),
                                    port.getPort(),
                                    requireNonNullElse(target.getIntVal(), 0));
                        })
                        .toList()));
    }
}
