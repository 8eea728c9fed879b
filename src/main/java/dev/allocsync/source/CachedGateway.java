package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.AllowedRoutes;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.Gateway;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.GatewayStatusAddress;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.ListenerStatus;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.RouteGroupKind;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What is kept of a Gateway.
 *
 * @param addresses the IP addresses and host names in its status
 * @param listeners those for HTTP and HTTPS that its controller has neither refused nor found unusable
 */
record CachedGateway(String name, List<String> addresses, List<Listener> listeners) {

    /**
     * @param host empty for any
     * @param kinds of the routes that it takes; empty for all
     * @param shared whether it may take routes of other namespaces
     */
    record Listener(String name, int port, boolean tls, String host, List<String> kinds, boolean shared) {
        Listener on(int other) {
            return new Listener(name, other, tls, host, kinds, shared);
        }
    }

    static CachedGateway of(Gateway gateway) {
        return new CachedGateway(
                gateway.getMetadata().getName(),
                Stream.ofNullable(gateway.getStatus())
                        .flatMap(status -> status.getAddresses().stream())
                        .filter(address -> address.getType() == null
                                || Set.of("IPAddress", "Hostname").contains(address.getType()))
                        .map(GatewayStatusAddress::getValue)
                        .toList(),
                listenersOf(
                        gateway,
                        gateway.getSpec().getListeners(),
                        gateway.getStatus() == null
                                ? List.of()
                                : gateway.getStatus().getListeners()));
    }

    CachedGateway at(List<String> others) {
        return new CachedGateway(name, others, listeners);
    }

    /** @param owner a Gateway or a ListenerSet */
    static List<Listener> listenersOf(
            HasMetadata owner,
            List<io.fabric8.kubernetes.api.model.gatewayapi.v1.Listener> listeners,
            List<ListenerStatus> statuses) {
        Set<String> refused = statuses.stream()
                .filter(status -> Verdicts.isListenerOut(status.getConditions(), owner))
                .map(ListenerStatus::getName)
                .collect(toSet());
        return listeners.stream()
                .filter(listener -> Set.of("HTTP", "HTTPS").contains(listener.getProtocol())
                        && !refused.contains(listener.getName()))
                .map(listener -> {
                    AllowedRoutes allowed = requireNonNullElse(listener.getAllowedRoutes(), new AllowedRoutes());
                    return new Listener(
                            listener.getName(),
                            listener.getPort(),
                            listener.getProtocol().equals("HTTPS"),
                            Strings.nullToEmpty(listener.getHostname()),
                            allowed.getKinds().stream()
                                    .map(RouteGroupKind::getKind)
                                    .toList(),
                            allowed.getNamespaces() != null
                                    && !requireNonNullElse(
                                                    allowed.getNamespaces().getFrom(), "Same")
                                            .equals("Same"));
                })
                .toList();
    }
}
