package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.Unconfirmed;
import dev.allocsync.model.Variables;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the addresses of one Service. It guards what has changed since it was read: the caches' threads note that,
 * and all else belongs to the reader.
 */
final class ServiceSource implements AllocationSource {
    private final Services caches;
    private final Pods pods;
    private final Nodes nodes;
    private final Dependents.Reader nodeReader;
    private final String namespace;
    private final String serviceName;
    private final ServiceRef.Expose expose;
    private final ServiceRef.NodeAddress nodeAddress;
    private final Variables variables;
    private final Runnable wake;

    private final AtomicBoolean outdated = new AtomicBoolean();
    private final NavigableSet<String> changedSlices = new ConcurrentSkipListSet<>();
    private final NavigableSet<String> changedPods = new ConcurrentSkipListSet<>();

    private final SliceIndex endpoints = new SliceIndex();

    /** By the name of an endpoint, for the few that have any: its further allocations, and a notice. */
    private final SetMultimap<String, String> furtherNames = HashMultimap.create();

    private final SortedMap<String, String> unusedAddresses = new TreeMap<>();

    /** What a read answers while nothing has changed. */
    private Found unchanged = Found.unchanged(null);

    /** The label of an endpoint's default port, at the last read. */
    private @Nullable String endpointPort;

    ServiceSource(
            Services caches,
            Pods pods,
            Nodes nodes,
            String namespace,
            ServiceRef reference,
            Variables variables,
            Runnable wake) {
        this.caches = caches;
        this.pods = pods;
        this.nodes = nodes;
        this.nodeReader = nodes.newReader(this::serviceChanged);
        this.namespace = namespace;
        this.serviceName = reference.name();
        this.expose = requireNonNullElse(reference.expose(), ServiceRef.Expose.ENDPOINTS);
        this.nodeAddress = requireNonNullElse(reference.nodeAddress(), ServiceRef.NodeAddress.EXTERNAL_FIRST);
        this.variables = variables;
        this.wake = wake;
    }

    @Override
    public Found read(boolean all) {
        boolean whole = outdated.getAndSet(false) || all;
        if (whole) {
            nodeReader.forgetAll();
        }
        Set<String> touched = new TreeSet<>();
        // Until none is left, so that an endpoint that moves is not seen to leave one slice before it enters the other.
        for (String slice = changedSlices.pollFirst(); slice != null; slice = changedSlices.pollFirst()) {
            List<SliceEndpoint> now = caches.slices.get(namespace, slice).orElse(List.of());
            endpoints.put(
                    slice, now.stream().filter(one -> refersTo(one.service())).toList(), touched);
        }
        for (String pod = changedPods.pollFirst(); pod != null; pod = changedPods.pollFirst()) {
            touched.add(pod);
        }
        Optional<Problem> ofNodes = needsNodes() ? nodes.require(nodeReader, "serviceRef") : Optional.empty();
        // Without the variables nothing can be registered, but what is registered still follows its endpoint.
        Optional<Problem> noVariables =
                ofNodes.filter(problem -> expose == ServiceRef.Expose.ENDPOINTS && Nodes.isDenial(problem));
        Optional<Problem> gap = gap(noVariables.isPresent() ? Optional.empty() : ofNodes);
        if (gap.isPresent()) {
            return Found.unknown(gap.get());
        }
        if (all) {
            caches.slicesOf(namespace, serviceName)
                    .forEach(slice -> endpoints.put(slice.get(0).slice(), slice, touched));
        }
        if (!whole && touched.isEmpty()) {
            return unchanged;
        }
        CachedService service = caches.get(namespace, serviceName).orElse(null);
        String portBefore = endpointPort;
        endpointPort = service == null ? null : service.defaultPortAmong(endpoints.portLabels());
        whole |= !Objects.equals(portBefore, endpointPort);
        Found found = !whole && unchanged.problem() == null && service != null && givesEndpoints(service)
                ? changesAmong(touched, allocationsOf(service))
                : allOf(service);
        if (noVariables.isPresent() && found.problem() == null) {
            found = Found.all(allOf(service).allocations(), noVariables.get());
        }
        unchanged = Found.unchanged(found.problem()).withNotices(found.notices());
        return found;
    }

    @Override
    public void close() {
        nodeReader.forgetAll();
        caches.forget(namespace, this);
    }

    void wake() {
        wake.run();
    }

    boolean refersTo(String service) {
        return serviceName.equals(service);
    }

    void serviceChanged() {
        outdated.set(true);
        wake();
    }

    void sliceChanged(String slice) {
        changedSlices.add(slice);
        wake();
    }

    void podChanged(String name) {
        if (endpoints.has(name)) {
            changedPods.add(name);
            wake();
        }
    }

    private boolean needsNodes() {
        return expose == ServiceRef.Expose.NODE_PORT
                || (expose == ServiceRef.Expose.ENDPOINTS && variables.include(Variables.NODE_LABEL));
    }

    /** Why the caches cannot be believed. */
    private Optional<Problem> gap(Optional<Problem> ofNodes) {
        return PrunedCache.worst(Stream.of(
                caches.services.problemIn(namespace, "serviceRef"),
                caches.slices.problemIn(namespace, "serviceRef"),
                ofNodes,
                variables.include(Variables.POD_LABEL)
                        ? pods.cache.problemIn(namespace, "services")
                        : Optional.empty()));
    }

    private ServiceAllocations allocationsOf(CachedService service) {
        return new ServiceAllocations(
                service,
                endpointPort,
                variables,
                name -> pods.get(namespace, name),
                name -> nodes.get(nodeReader, name));
    }

    private boolean givesEndpoints(CachedService service) {
        return expose == ServiceRef.Expose.ENDPOINTS
                && !service.isImported()
                && service.externalName().isEmpty();
    }

    private Found allOf(@Nullable CachedService service) {
        if (service == null) {
            return unusable(
                    Reason.SERVICE_NOT_FOUND, "does not exist in this namespace; create it, or correct the name");
        }
        if (service.isImported()) {
            return unusable(
                    Reason.CONFLICT, "is an upstream, imported from Consul, and is never exported; name another");
        }
        ServiceAllocations allocations = allocationsOf(service);
        if (!service.externalName().isEmpty()
                && !(expose == ServiceRef.Expose.LOAD_BALANCER && service.hasExternalIps())) {
            return Found.all(List.of(allocations.ofExternalName()), null);
        }
        return switch (expose) {
            case ENDPOINTS -> allEndpoints(allocations);
            case NODE_PORT ->
                service.ports().stream().anyMatch(port -> port.nodePort() != 0)
                        ? allNodes(service, allocations)
                        : lacks(service, allocations, "node port; change its type, or use another expose");
            case LOAD_BALANCER -> allOutside(service, allocations);
            case CLUSTER_IP ->
                service.clusterIps().isEmpty()
                        ? lacks(service, allocations, "cluster IP; use expose: endpoints")
                        : Found.all(allocations.ofClusterIp(endpoints.all()), null);
        };
    }

    private Found allOutside(CachedService service, ServiceAllocations allocations) {
        boolean isLost = service.awaitsLoadBalancer();
        List<Allocation> found = allocations.ofLoadBalancer(
                isLost ? caches.lastOutside.of(namespace, serviceName) : service.outside(), endpoints.all());
        if (found.isEmpty()) {
            return lacks(service, allocations, "ingress address or external IP yet");
        }
        Unconfirmed news =
                isLost ? Unconfirmed.addressLostBy("serviceRef.expose: Service " + Text.quote(serviceName)) : null;
        return Found.all(found.stream().map(one -> one.with(news)).toList(), null);
    }

    private Found allEndpoints(ServiceAllocations allocations) {
        furtherNames.clear();
        unusedAddresses.clear();
        Found changes = changesAmong(endpoints.names(), allocations);
        return Found.all(changes.allocations(), null).withNotices(changes.notices());
    }

    private Found changesAmong(Set<String> names, ServiceAllocations allocations) {
        List<Allocation> changed = new ArrayList<>();
        Set<String> gone = new HashSet<>();
        for (String name : names) {
            gone.addAll(furtherNames.removeAll(name));
            unusedAddresses.remove(name);
            List<SliceEndpoint> copies = endpoints.copiesOf(name);
            if (copies.isEmpty()) {
                gone.add(name);
                continue;
            }
            List<Allocation> own = allocations.ofEndpoint(copies);
            changed.addAll(own);
            furtherNames.putAll(name, Lists.transform(own.subList(1, own.size()), Allocation::name));
            allocations.unusedAddressOf(copies, own).ifPresent(notice -> unusedAddresses.put(name, notice));
        }
        changed.forEach(allocation -> gone.remove(allocation.name()));
        return Found.changes(changed, gone)
                .withNotices(
                        endpoints.names().isEmpty()
                                ? noEndpoint()
                                : unusedAddresses.values().stream().limit(1).toList());
    }

    /** A node without a fitting address is a notice while others have one, as in a cluster with private nodes. */
    private Found allNodes(CachedService service, ServiceAllocations allocations) {
        List<Allocation> found = new ArrayList<>();
        List<String> causes = new ArrayList<>();
        endpoints.all().stream()
                .collect(groupingBy(SliceEndpoint::node, TreeMap::new, toList()))
                .forEach((node, there) -> allocations
                        .ofNode(node, there, nodeAddress)
                        .ifPresentOrElse(found::add, () -> causes.add(whyNoAddress(service, node, there.get(0)))));
        if (found.stream().anyMatch(one -> isServing(one) && !isLeaving(one))) {
            found.removeIf(this::isLeaving);
        }
        if (causes.isEmpty()) {
            return Found.all(found, null).withNotices(found.isEmpty() ? noEndpoint() : List.of());
        }
        String cause = causes.get(0) + (causes.size() == 1 ? "" : " (and " + (causes.size() - 1) + " more)");
        return found.isEmpty()
                ? Found.none("serviceRef", cause)
                : Found.all(found, null).withNotices(List.of("serviceRef: " + cause));
    }

    private boolean isLeaving(Allocation nodePort) {
        return nodes.get(nodeReader, nodePort.node()).isLeaving();
    }

    private static boolean isServing(Allocation nodePort) {
        return nodePort.origin().isReady("")
                && nodePort.unconfirmed() == null
                && nodePort.traffic().maintenance().isEmpty();
    }

    private String whyNoAddress(CachedService service, String node, SliceEndpoint endpoint) {
        if (node.isEmpty()) {
            return "the endpoint " + Text.quote(endpoint.name()) + " names no node, so it has no node port";
        }
        String kind = switch (nodeAddress) {
            case EXTERNAL_FIRST -> "";
            case EXTERNAL -> "external ";
            case INTERNAL -> "internal ";
        };
        String families = service.families().isEmpty() ? "IP" : String.join(" or ", service.families());
        return "the node " + Text.quote(node) + " is not registered, since it "
                + (nodes.get(nodeReader, node).equals(CachedNode.UNKNOWN)
                        ? "does not exist"
                        : "has no " + kind + families + " address");
    }

    private List<String> noEndpoint() {
        return List.of("serviceRef.name: Service " + Text.quote(serviceName) + " has no endpoint");
    }

    private Found unusable(Reason reason, String cause) {
        return Found.all(
                List.of(), Problem.at(reason, "serviceRef.name", "Service " + Text.quote(serviceName) + " " + cause));
    }

    /** Gives the addresses that the Service does have, so that instances from an earlier {@code expose} are held. */
    private Found lacks(CachedService service, ServiceAllocations allocations, String what) {
        List<SliceEndpoint> behind = endpoints.all();
        return Found.all(
                Stream.of(
                                allEndpoints(allocations).allocations(),
                                allocations.ofLoadBalancer(service.outside(), behind),
                                allocations.ofClusterIp(behind))
                        .flatMap(List::stream)
                        .toList(),
                Problem.at(
                        Reason.ALLOCATION_UNRESOLVED,
                        "serviceRef.expose",
                        "Service " + Text.quote(serviceName) + " has no " + what));
    }
}
