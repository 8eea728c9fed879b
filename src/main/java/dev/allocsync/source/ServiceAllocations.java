package dev.allocsync.source;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toUnmodifiableMap;

import com.google.common.collect.Maps;
import dev.allocsync.api.IpFamily;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Text;
import dev.allocsync.model.Traffic;
import dev.allocsync.model.Variables;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes allocations of the addresses of one Service, as it is now. */
final class ServiceAllocations {
    private final CachedService service;
    private final @Nullable String endpointPort;
    private final EndpointReadiness readiness;
    private final Variables variables;
    private final Function<String, Optional<CachedPod>> pods;
    private final Function<String, CachedNode> nodes;

    /**
     * @param endpointPort the label of an endpoint's default port
     * @param pods those of its namespace, by name
     */
    ServiceAllocations(
            CachedService service,
            @Nullable String endpointPort,
            Variables variables,
            Function<String, Optional<CachedPod>> pods,
            Function<String, CachedNode> nodes) {
        this.service = service;
        this.endpointPort = endpointPort;
        this.readiness = new EndpointReadiness(service, pods);
        this.variables = variables;
        this.pods = pods;
        this.nodes = nodes;
    }

    /**
     * One for each set of ports that an endpoint's slices give it. The first has the endpoint's name and the lowest
     * number of each port.
     */
    List<Allocation> ofEndpoint(List<SliceEndpoint> copies) {
        SliceEndpoint best = bestOf(copies);
        List<SliceEndpoint> here = copies.stream()
                .filter(copy -> copy.address().equals(best.address()))
                .toList();
        Map<String, Integer> lowest = new HashMap<>();
        here.forEach(copy -> copy.ports().forEach((label, number) -> lowest.merge(label, number, Math::min)));
        List<Allocation> allocations = new ArrayList<>();
        allocations.add(endpoint(best.name(), best, copies, lowest, Set.of()));
        Set<Map.Entry<String, Integer>> seen = new HashSet<>(lowest.entrySet());
        for (Map<String, Integer> ports : here.stream()
                .map(SliceEndpoint::ports)
                .sorted(comparing(this::numberOf))
                .toList()) {
            Map<String, Integer> own = Map.copyOf(Maps.filterEntries(ports, port -> !seen.contains(port)));
            if (seen.addAll(own.entrySet())) {
                Map<String, Integer> all = new HashMap<>(lowest);
                all.putAll(ports);
                allocations.add(endpoint(best.name() + ":" + numberOf(own), best, copies, all, own.keySet()));
            }
        }
        return allocations;
    }

    /** Names an address of the endpoint that none of its allocations has. */
    Optional<String> unusedAddressOf(List<SliceEndpoint> copies, List<Allocation> allocations) {
        return copies.stream()
                .flatMap(copy -> Stream.concat(Stream.of(copy.address()), copy.moreAddresses().stream()))
                .filter(address -> allocations.stream()
                        .flatMap(one -> one.host().addresses())
                        .noneMatch(address::equals))
                .findFirst()
                .map(address ->
                        "serviceRef: the endpoint " + Text.quote(copies.get(0).name()) + " is registered at "
                                + allocations.get(0).host().address() + ", and not at its further address " + address);
    }

    /** Empty if the node has no address of that kind in the Service's IP families. */
    Optional<Allocation> ofNode(String name, List<SliceEndpoint> there, ServiceRef.NodeAddress kind) {
        CachedNode node = nodes.apply(name);
        List<String> usable = node.addresses(kind)
                .filter(address -> rankOf(address) >= 0)
                .sorted(comparing(this::rankOf))
                .toList();
        String zone = there.get(0).zone();
        EndpointReadiness.Judged judged =
                readiness.ofNodePort(there, SliceEndpoint.originOf(there, service.defaultPort(), Set.of()));
        return usable.stream()
                .findFirst()
                .map(address -> Allocation.builder(
                                name,
                                new Network(
                                        address,
                                        ports(CachedService.Port::nodePort),
                                        Hosts.inOtherFamily(address, usable.stream())),
                                judged.origin())
                        .unconfirmed(judged.unconfirmed())
                        .node(name)
                        .labels(labelsWith(Map.of(Variables.ZONE_LABEL, zone)))
                        .nodeAddresses(node.ips())
                        .variables(variables.valuesFrom(
                                zone.isEmpty() ? node.zone() : zone, node.labels(), Map.of(), service.annotations()))
                        .build())
                .map(node::hosting);
    }

    List<Allocation> ofLoadBalancer(List<String> addresses, List<SliceEndpoint> behind) {
        Origin origin = SliceEndpoint.originOf(behind, service.defaultPort(), Set.of());
        return addresses.stream().map(address -> front(address, "", origin)).toList();
    }

    /** Empty if the Service is headless. */
    List<Allocation> ofClusterIp(List<SliceEndpoint> behind) {
        return service.clusterIps().stream()
                .limit(1)
                .map(address -> front(
                        address,
                        Hosts.inOtherFamily(address, service.clusterIps().stream()),
                        SliceEndpoint.originOf(behind, service.defaultPort(), Set.of())))
                .toList();
    }

    Allocation ofExternalName() {
        return front(service.externalName(), "", new Origin.ExternalName(service.defaultPort()));
    }

    private SliceEndpoint bestOf(List<SliceEndpoint> copies) {
        return Collections.min(
                copies,
                Comparator.<SliceEndpoint, Boolean>comparing(
                                copy -> service.families().indexOf(copy.family()) != 0)
                        .thenComparing(copy -> !copy.ready())
                        .thenComparing(SliceEndpoint::address));
    }

    private Allocation endpoint(
            String name,
            SliceEndpoint best,
            List<SliceEndpoint> copies,
            Map<String, Integer> ports,
            Set<String> onlyPorts) {
        List<SliceEndpoint> fitting = copies.stream()
                .filter(copy -> ports.entrySet().containsAll(copy.ports().entrySet()))
                .toList();
        List<SliceEndpoint> behind = fitting.stream()
                .filter(copy -> copy.address().equals(best.address()))
                .toList();
        String other = Hosts.inOtherFamily(
                best.address(),
                fitting.stream().sorted(comparing(copy -> !copy.ready())).map(SliceEndpoint::address));
        Optional<CachedPod> pod = best.refKind().equals("Pod") ? pods.apply(best.refName()) : Optional.empty();
        List<String> nodeAddresses = pod.map(CachedPod::nodeAddresses).orElse(List.of());
        CachedNode node = nodes.apply(best.node());
        EndpointReadiness.Judged judged = readiness.ofEndpoint(
                best, SliceEndpoint.originOf(behind.isEmpty() ? List.of(best) : behind, endpointPort, onlyPorts));
        Allocation allocation = Allocation.builder(
                        name,
                        new Network(
                                best.address(), ports.equals(best.ports()) ? best.ports() : Map.copyOf(ports), other),
                        judged.origin())
                .unconfirmed(judged.unconfirmed())
                .node(best.node())
                .labels(labelsWith(Map.of(
                        Variables.ZONE_LABEL,
                        best.zone(),
                        Variables.REF_KIND_LABEL,
                        best.refKind(),
                        Variables.REF_NAME_LABEL,
                        best.refName())))
                .nodeAddresses(nodeAddresses.isEmpty() ? node.ips() : nodeAddresses)
                .traffic(pod.map(CachedPod::traffic).orElse(Traffic.USUAL))
                .variables(variables.valuesFrom(
                        best.zone(), node.labels(), pod.map(CachedPod::labels).orElse(Map.of()), service.annotations()))
                .build();
        return best.refKind().equals("Pod") ? node.hosting(allocation) : allocation;
    }

    private Allocation front(String address, String otherAddress, Origin origin) {
        return Allocation.builder(
                        address, new Network(address, ports(CachedService.Port::number), otherAddress), origin)
                .labels(service.labels())
                .build()
                .withVariables(variables.valuesFrom("", Map.of(), Map.of(), service.annotations()));
    }

    /** The port that a set goes by: the default one, else the lowest. */
    private int numberOf(Map<String, Integer> ports) {
        Integer number = endpointPort == null ? null : ports.get(endpointPort);
        return number != null
                ? number
                : ports.values().stream().min(Integer::compare).orElse(0);
    }

    /** 0 in the Service's primary IP family or where there is none to tell, 1 in its other, else -1. */
    private int rankOf(String address) {
        IpFamily family = Hosts.familyOf(address);
        return family == null || service.families().isEmpty()
                ? 0
                : service.families().indexOf(family.word());
    }

    private Map<String, Integer> ports(ToIntFunction<CachedService.Port> number) {
        return service.ports().stream()
                .filter(port -> number.applyAsInt(port) != 0)
                .collect(toUnmodifiableMap(CachedService.Port::name, number::applyAsInt));
    }

    private Map<String, String> labelsWith(Map<String, String> own) {
        Map<String, String> labels = new HashMap<>(service.labels());
        labels.putAll(Maps.filterValues(own, value -> !value.isEmpty()));
        return Map.copyOf(labels);
    }
}
