package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.GRPCRoute;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.HTTPRoute;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.ParentReference;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.RouteParentStatus;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of an HTTPRoute or a GRPCRoute.
 *
 * @param hosts empty for any
 * @param parents those that are Gateways
 * @param backends those that are Services
 */
record CachedRoute(
        String name,
        Map<String, String> labels,
        Map<String, String> annotations,
        List<String> hosts,
        List<Parent> parents,
        List<Backend> backends) {

    private static final String GROUP = HasMetadata.getGroup(HTTPRoute.class);

    /**
     * @param section the name of a listener; empty for any
     * @param port 0 for any
     * @param refusal what it says instead of accepting the route; null if it has accepted it
     * @param resolved whether it found every backend, and is allowed to use it
     */
    record Parent(
            String namespace,
            String name,
            String section,
            int port,
            @Nullable String refusal,
            boolean resolved) {}

    record Backend(String namespace, String name) {}

    static CachedRoute of(HTTPRoute route) {
        return of(
                route,
                route.getSpec().getHostnames(),
                route.getSpec().getParentRefs(),
                route.getStatus() == null ? List.of() : route.getStatus().getParents(),
                route.getSpec().getRules().stream()
                        .flatMap(rule -> rule.getBackendRefs().stream())
                        .flatMap(one ->
                                backend(route, one.getGroup(), one.getKind(), one.getNamespace(), one.getName())));
    }

    static CachedRoute of(GRPCRoute route) {
        return of(
                route,
                route.getSpec().getHostnames(),
                route.getSpec().getParentRefs(),
                route.getStatus() == null ? List.of() : route.getStatus().getParents(),
                route.getSpec().getRules().stream()
                        .flatMap(rule -> rule.getBackendRefs().stream())
                        .flatMap(one ->
                                backend(route, one.getGroup(), one.getKind(), one.getNamespace(), one.getName())));
    }

    /** The spec names the parents, since the status may still list one that was taken out. */
    private static CachedRoute of(
            HasMetadata route,
            List<String> hosts,
            List<ParentReference> parents,
            List<RouteParentStatus> statuses,
            Stream<Backend> backends) {
        return new CachedRoute(
                route.getMetadata().getName(),
                Map.copyOf(route.getMetadata().getLabels()),
                Annotations.of(route),
                List.copyOf(hosts),
                parents.stream()
                        .filter(CachedRoute::isGateway)
                        .map(parent -> parent(route, parent, conditionsOf(route, parent, statuses)))
                        .toList(),
                backends.distinct().toList());
    }

    private static List<Condition> conditionsOf(
            HasMetadata route, ParentReference parent, List<RouteParentStatus> statuses) {
        return statuses.stream()
                .filter(status -> isGateway(status.getParentRef())
                        && parent(route, status.getParentRef(), List.of()).equals(parent(route, parent, List.of())))
                .flatMap(status -> status.getConditions().stream())
                .toList();
    }

    private static Parent parent(HasMetadata route, ParentReference reference, List<Condition> conditions) {
        return new Parent(
                requireNonNullElse(reference.getNamespace(), route.getMetadata().getNamespace()),
                reference.getName(),
                Strings.nullToEmpty(reference.getSectionName()),
                requireNonNullElse(reference.getPort(), 0),
                holds(conditions, "Accepted")
                        ? null
                        : conditions.stream()
                                .filter(condition -> "Accepted".equals(condition.getType()))
                                .map(condition -> Text.quote(Strings.nullToEmpty(condition.getReason())))
                                .findFirst()
                                .orElse("nothing yet"),
                holds(conditions, "ResolvedRefs"));
    }

    private static boolean holds(List<Condition> conditions, String type) {
        return conditions.stream()
                .anyMatch(condition -> type.equals(condition.getType()) && "True".equals(condition.getStatus()));
    }

    private static boolean isGateway(ParentReference parent) {
        return requireNonNullElse(parent.getGroup(), GROUP).equals(GROUP)
                && requireNonNullElse(parent.getKind(), "Gateway").equals("Gateway");
    }

    private static Stream<Backend> backend(
            HasMetadata route, @Nullable String group, @Nullable String kind, @Nullable String namespace, String name) {
        return Strings.isNullOrEmpty(group)
                        && requireNonNullElse(kind, "Service").equals("Service")
                ? Stream.of(new Backend(
                        requireNonNullElse(namespace, route.getMetadata().getNamespace()), name))
                : Stream.empty();
    }
}
