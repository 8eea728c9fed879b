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
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of an HTTPRoute or a GRPCRoute.
 *
 * @param hosts empty for any
 * @param parents those of its spec that are Gateways or ListenerSets
 * @param onceAccepted those that accept it by its status, which may lag behind the spec
 * @param backends those that are Services
 */
record CachedRoute(
        String name,
        Map<String, String> labels,
        Map<String, String> annotations,
        List<String> hosts,
        List<Parent> parents,
        List<Parent> onceAccepted,
        List<Backend> backends) {

    private static final String GROUP = HasMetadata.getGroup(HTTPRoute.class);

    /**
     * @param kind Gateway or ListenerSet
     * @param section the name of a listener; empty for any
     * @param port 0 for any
     */
    record Reference(String kind, String namespace, String name, String section, int port) {
        boolean isToSameObject(Reference other) {
            return kind.equals(other.kind) && namespace.equals(other.namespace) && name.equals(other.name);
        }

        @Override
        public String toString() {
            return kind + " " + Text.quote(namespace + "/" + name);
        }
    }

    /**
     * @param refusal why it refuses the route's present generation, if it does
     * @param resolved whether it found every backend, and is allowed to use it
     */
    record Parent(Reference reference, boolean accepts, Optional<String> refusal, boolean resolved) {
        boolean isAwaited() {
            return !accepts && refusal.isEmpty();
        }
    }

    /**
     * @param port 0 if it names none
     * @param getsTraffic false with a weight of 0
     */
    record Backend(String namespace, String name, int port, boolean getsTraffic) {}

    List<Parent> accepting() {
        return parents.stream().filter(Parent::accepts).toList();
    }

    boolean awaitsVerdict() {
        return parents.stream().anyMatch(Parent::isAwaited);
    }

    /** Whether a parent that accepted it earlier may serve it still, since what replaces that has no verdict yet. */
    boolean mayStillHave(Parent earlier) {
        List<Parent> onSame = parents.stream()
                .filter(parent -> parent.reference().isToSameObject(earlier.reference()))
                .toList();
        return onSame.isEmpty()
                ? awaitsVerdict()
                : onSame.stream().anyMatch(Parent::isAwaited)
                        && onSame.stream()
                                .noneMatch(parent ->
                                        parent.reference().equals(earlier.reference()) && !parent.isAwaited());
    }

    static CachedRoute of(HTTPRoute route, Predicate<String> named) {
        return of(
                route,
                named,
                route.getSpec().getHostnames(),
                route.getSpec().getParentRefs(),
                route.getStatus() == null ? List.of() : route.getStatus().getParents(),
                route.getSpec().getRules().stream()
                        .flatMap(rule -> rule.getBackendRefs().stream())
                        .flatMap(one -> backend(
                                route,
                                one.getGroup(),
                                one.getKind(),
                                one.getNamespace(),
                                one.getName(),
                                one.getPort(),
                                one.getWeight())));
    }

    static CachedRoute of(GRPCRoute route, Predicate<String> named) {
        return of(
                route,
                named,
                route.getSpec().getHostnames(),
                route.getSpec().getParentRefs(),
                route.getStatus() == null ? List.of() : route.getStatus().getParents(),
                route.getSpec().getRules().stream()
                        .flatMap(rule -> rule.getBackendRefs().stream())
                        .flatMap(one -> backend(
                                route,
                                one.getGroup(),
                                one.getKind(),
                                one.getNamespace(),
                                one.getName(),
                                one.getPort(),
                                one.getWeight())));
    }

    /** The spec names the parents, since the status may still list one that was taken out. */
    private static CachedRoute of(
            HasMetadata route,
            Predicate<String> named,
            List<String> hosts,
            List<ParentReference> parents,
            List<RouteParentStatus> statuses,
            Stream<Backend> backends) {
        return new CachedRoute(
                route.getMetadata().getName(),
                Map.copyOf(route.getMetadata().getLabels()),
                Annotations.of(route, named),
                List.copyOf(hosts),
                parents.stream()
                        .flatMap(parent -> parent(route, parent, statuses))
                        .toList(),
                statuses.stream()
                        .flatMap(status -> parent(route, status.getParentRef(), statuses))
                        .filter(Parent::accepts)
                        .distinct()
                        .toList(),
                backends.distinct().toList());
    }

    private static Stream<Parent> parent(HasMetadata route, ParentReference parent, List<RouteParentStatus> statuses) {
        return referenceOf(route, parent).stream().map(reference -> {
            List<Condition> conditions = statuses.stream()
                    .filter(status -> referenceOf(route, status.getParentRef()).equals(Optional.of(reference)))
                    .flatMap(status -> status.getConditions().stream())
                    .toList();
            return new Parent(
                    reference,
                    Verdicts.holds(conditions, "Accepted"),
                    Verdicts.refusalIn(conditions, route),
                    Verdicts.holds(conditions, "ResolvedRefs"));
        });
    }

    private static Optional<Reference> referenceOf(HasMetadata route, ParentReference parent) {
        String kind = requireNonNullElse(parent.getKind(), "Gateway");
        return requireNonNullElse(parent.getGroup(), GROUP).equals(GROUP)
                        && Set.of("Gateway", "ListenerSet").contains(kind)
                ? Optional.of(new Reference(
                        kind,
                        requireNonNullElse(
                                parent.getNamespace(), route.getMetadata().getNamespace()),
                        parent.getName(),
                        Strings.nullToEmpty(parent.getSectionName()),
                        requireNonNullElse(parent.getPort(), 0)))
                : Optional.empty();
    }

    private static Stream<Backend> backend(
            HasMetadata route,
            @Nullable String group,
            @Nullable String kind,
            @Nullable String namespace,
            String name,
            @Nullable Integer port,
            @Nullable Integer weight) {
        return Strings.isNullOrEmpty(group)
                        && requireNonNullElse(kind, "Service").equals("Service")
                ? Stream.of(new Backend(
                        requireNonNullElse(namespace, route.getMetadata().getNamespace()),
                        name,
                        requireNonNullElse(port, 0),
                        requireNonNullElse(weight, 1) > 0))
                : Stream.empty();
    }
}
