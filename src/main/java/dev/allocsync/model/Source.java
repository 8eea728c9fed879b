package dev.allocsync.model;

import dev.allocsync.api.IngressRef;
import dev.allocsync.api.RouteRef;
import dev.allocsync.api.Selector;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Where a spec takes its allocations from. Nothing else reads the spec's fields for that. */
public sealed interface Source {
    /** The resource allows one source at most, and a spec with none lists no allocation. */
    static Source of(WorkloadSpec spec) {
        if (spec.podSelector() != null) {
            return new Pods(spec.podSelector(), spec.canarySelector());
        }
        if (spec.serviceRef() != null) {
            return new Service(spec.serviceRef());
        }
        if (spec.ingressRef() != null) {
            return new Ingress(spec.ingressRef());
        }
        return spec.routeRef() != null ? new Route(spec.routeRef()) : new Listed();
    }

    /**
     * What to do for each kind. A new one adds a component, so each caller must handle it to compile. These are not plain
     * parameters of {@code match}, since javac 17 crashes when a call of a method lacks one of its lambdas.
     */
    record ByKind<R>(
            Function<Listed, R> listed,
            Function<Pods, R> pods,
            Function<Service, R> service,
            Function<Ingress, R> ingress,
            Function<Route, R> route) {}

    <R> R match(ByKind<R> cases);

    /** The spec's field that gives it. */
    default String field() {
        return match(new ByKind<>(
                listed -> "allocations",
                pods -> "podSelector",
                service -> "serviceRef",
                ingress -> "ingressRef",
                route -> "routeRef"));
    }

    /** Whether its allocations come from other resources. */
    default boolean needsCluster() {
        return match(new ByKind<>(listed -> false, pods -> true, service -> true, ingress -> true, route -> true));
    }

    /** Whether it has a port for a service or a check that names none. */
    default boolean hasDefaultPort() {
        return match(new ByKind<>(listed -> false, pods -> false, service -> true, ingress -> true, route -> true));
    }

    /** Present if its allocations are Pods, which can run scripts, wait at a gate and be evicted. */
    default Optional<Selector> podSelector() {
        return match(new ByKind<>(
                listed -> Optional.empty(),
                pods -> Optional.of(pods.selector()),
                service -> Optional.empty(),
                ingress -> Optional.empty(),
                route -> Optional.empty()));
    }

    /** Present if it needs a feature that is not among these. */
    default Optional<Problem> refusalUnder(Set<Feature> features) {
        Optional<Feature> needed = match(new ByKind<>(
                listed -> Optional.empty(),
                pods -> Optional.empty(),
                service -> Optional.empty(),
                ingress -> Optional.of(Feature.INGRESS),
                route -> Optional.of(Feature.GATEWAY)));
        return needed.filter(feature -> !features.contains(feature)).map(feature -> feature.offFor(field()));
    }

    /** See {@link Allocation#listedIn}. */
    record Listed() implements Source {
        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.listed().apply(this);
        }
    }

    record Pods(Selector selector, @Nullable Selector canaries) implements Source {
        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.pods().apply(this);
        }
    }

    record Service(ServiceRef reference) implements Source {
        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.service().apply(this);
        }
    }

    record Ingress(IngressRef reference) implements Source {
        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.ingress().apply(this);
        }
    }

    record Route(RouteRef reference) implements Source {
        @Override
        public <R> R match(ByKind<R> cases) {
            return cases.route().apply(this);
        }
    }
}
