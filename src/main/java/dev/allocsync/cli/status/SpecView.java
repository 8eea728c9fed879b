package dev.allocsync.cli.status;

import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Install;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Source;
import dev.allocsync.model.Variables;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One spec of a workload, with the allocations that it has, as far as they can be told without the operator. */
final class SpecView {
    private final WorkloadKey key;
    private final WorkloadSpec spec;
    private final Source source;
    private final SelectedPods pods;
    private final Map<String, Allocation> allocations = new HashMap<>();

    SpecView(WorkloadKey key, WorkloadSpec spec, SelectedPods pods) {
        this.key = key;
        this.spec = spec;
        this.pods = pods;
        source = Source.of(spec);
        Stream.concat(
                        Allocation.listedIn(spec).stream(),
                        pods.all().stream().flatMap(pod -> Stream.ofNullable(pod.allocation())))
                .forEach(allocation -> allocations.put(allocation.name(), allocation));
    }

    SelectedPods pods() {
        return pods;
    }

    Set<String> allocationNames() {
        return allocations.keySet();
    }

    boolean hasServices() {
        return !spec.services().isEmpty();
    }

    Resolver resolver(Install install) {
        return new Resolver(install, key, spec);
    }

    /** Whether the instance is of one of its allocations, at the same address. */
    boolean has(ListedInstance instance) {
        Allocation allocation = allocations.get(instance.entry().allocation());
        return allocation != null && allocation.mayBeAt(instance.entry().origin());
    }

    /** Whether Consul lists nothing of an allocation that should have an instance. */
    boolean lacksAnAllocation(Install install, Multiset<String> registered) {
        Map<String, Resolved> lacking = resolveLacking(install, registered);
        return knowsAllocations()
                && hasServices()
                && allocations.keySet().stream()
                        .anyMatch(name -> !registered.contains(name) && !asksNothing(lacking.get(name)));
    }

    /** The narrowest reason. That of the install is known only to Consul. */
    String drainedFor(ListedInstance instance, String ofNode) {
        Allocation allocation = allocations.get(instance.entry().allocation());
        return Stream.of(allocation == null ? "" : allocation.traffic().maintenance(), ofNode, spec.maintenance())
                .filter(reason -> !reason.isBlank())
                .findFirst()
                .orElse("");
    }

    /** A node port is named after its Node, and a listed allocation's node is no Node. */
    Optional<String> nodeOf(ListedInstance instance) {
        String name = instance.entry().allocation();
        if (source instanceof Source.Service service && service.reference().expose() == ServiceRef.Expose.NODE_PORT) {
            return Optional.of(name);
        }
        return Optional.ofNullable(allocations.get(name))
                .filter(allocation -> !allocation.origin().isListed())
                .map(Allocation::node)
                .filter(node -> !node.isEmpty());
    }

    /**
     * What the spec asks for the allocations of which Consul may lack an instance. Empty where that cannot be told here:
     * for a Service's endpoints, and where a variable needs more than a Pod's labels.
     */
    Map<String, Resolved> resolveLacking(Install install, @Nullable Multiset<String> registered) {
        Resolver resolver = resolver(install);
        Variables variables = resolver.variables();
        boolean hasPods = source.podSelector().isPresent();
        if (!knowsAllocations()
                || (hasPods
                        && Stream.of(Variables.ZONE, Variables.NODE_LABEL, Variables.ANNOTATION)
                                .anyMatch(variables::include))) {
            return Map.of();
        }
        List<Allocation> lacking = allocations.values().stream()
                .filter(one -> registered == null
                        || registered.count(one.name()) < spec.services().size())
                .map(one ->
                        hasPods ? one.withVariables(variables.valuesFrom("", Map.of(), one.labels(), Map.of())) : one)
                .toList();
        return Maps.uniqueIndex(
                resolver.resolve(lacking).allocations(),
                resolved -> resolved.allocation().name());
    }

    /** A Service's Pods are allocations only once they are among its endpoints, and other addresses are not read here. */
    boolean knowsAllocations() {
        return source.match(new Source.ByKind<>(
                listed -> true, selected -> true, service -> false, ingress -> false, route -> false));
    }

    static boolean asksNothing(@Nullable Resolved resolved) {
        return resolved != null && !resolved.held() && resolved.instances().isEmpty();
    }
}
