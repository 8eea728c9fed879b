package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Table;
import com.google.common.collect.TreeBasedTable;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes allocations of one Service's addresses. It guards what has changed since it was read: the caches' threads note
 * that, and all else belongs to the reader.
 */
public final class ServiceSource implements AllocationSource {
    /** Labels that an allocation has besides the Service's own. */
    public static final String ZONE = "topology.kubernetes.io/zone";

    public static final String REF_KIND = "allocsync.dev/ref-kind";
    public static final String REF_NAME = "allocsync.dev/ref-name";

    private final Services caches;
    private final String namespace;
    private final String serviceName;
    private final ServiceRef.Expose expose;
    private final Runnable wake;

    private final AtomicBoolean outdated = new AtomicBoolean();
    private final NavigableSet<String> changedSlices = new ConcurrentSkipListSet<>();

    /** The endpoints as they were last read, by their slice, and by their name and slice. */
    private final Map<String, List<SliceEndpoint>> bySlice = new TreeMap<>();

    private final Table<String, String, List<SliceEndpoint>> byName = TreeBasedTable.create();
    private @Nullable Problem lastProblem;

    ServiceSource(Services caches, String namespace, ServiceRef reference, Runnable wake) {
        this.caches = caches;
        this.namespace = namespace;
        this.serviceName = reference.name();
        this.expose = requireNonNullElse(reference.expose(), ServiceRef.Expose.ENDPOINTS);
        this.wake = wake;
    }

    @Override
    public Found read(boolean all) {
        boolean whole = outdated.getAndSet(false) || all;
        Set<String> touched = new TreeSet<>();
        // Until none is left, so that an endpoint that moves is not seen to leave one slice before it enters the other.
        for (String slice = changedSlices.pollFirst(); slice != null; slice = changedSlices.pollFirst()) {
            index(slice, caches.slices.get(namespace, slice).orElse(List.of()), touched);
        }
        Optional<Problem> gap = caches.problemIn(namespace, needsNodes());
        if (gap.isPresent()) {
            return Found.unknown(gap.get());
        }
        if (all) {
            caches.slices.in(namespace).stream()
                    .filter(endpoints ->
                            !endpoints.isEmpty() && refersTo(endpoints.get(0).service()))
                    .forEach(endpoints -> index(endpoints.get(0).slice(), endpoints, touched));
        }
        if (!whole && touched.isEmpty()) {
            return Found.unchanged(lastProblem);
        }
        CachedService service = caches.get(namespace, serviceName).orElse(null);
        if (!whole
                && lastProblem == null
                && service != null
                && !service.isImported()
                && expose == ServiceRef.Expose.ENDPOINTS) {
            return Found.changes(
                    endpoints(service, Sets.filter(touched, byName::containsRow)),
                    Set.copyOf(Sets.filter(touched, name -> !byName.containsRow(name))));
        }
        Found found = allOf(service);
        lastProblem = found.problem();
        return found;
    }

    @Override
    public void close() {
        caches.forget(namespace, this);
    }

    boolean refersTo(String service) {
        return serviceName.equals(service);
    }

    boolean needsNodes() {
        return expose == ServiceRef.Expose.NODE_PORT;
    }

    void serviceChanged() {
        outdated.set(true);
        wake();
    }

    void nodeChanged() {
        if (needsNodes()) {
            serviceChanged();
        }
    }

    void sliceChanged(String slice) {
        changedSlices.add(slice);
        wake();
    }

    void wake() {
        wake.run();
    }

    /** Replaces what is known of a slice, and adds to {@code touched} the names of the endpoints that differ. */
    private void index(String slice, List<SliceEndpoint> endpoints, Set<String> touched) {
        List<SliceEndpoint> after =
                endpoints.stream().filter(one -> refersTo(one.service())).toList();
        List<SliceEndpoint> before =
                requireNonNullElse(after.isEmpty() ? bySlice.remove(slice) : bySlice.put(slice, after), List.of());
        Map<String, List<SliceEndpoint>> named = after.stream().collect(groupingBy(SliceEndpoint::name));
        for (SliceEndpoint old : before) {
            if (!named.containsKey(old.name())) {
                byName.remove(old.name(), slice);
                touched.add(old.name());
            }
        }
        named.forEach((name, copies) -> {
            if (!copies.equals(byName.put(name, slice, List.copyOf(copies)))) {
                touched.add(name);
            }
        });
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
        return switch (expose) {
            case ENDPOINTS -> Found.all(endpoints(service, byName.rowKeySet()), null);
            case NODE_PORT ->
                service.ports().stream().anyMatch(port -> port.nodePort() != 0)
                        ? Found.all(nodes(service), null)
                        : lacks(service, "node port; change its type, or use another expose");
            case LOAD_BALANCER ->
                service.outside().isEmpty()
                        ? lacks(service, "ingress address or external IP yet")
                        : Found.all(fronts(service, service.outside()), null);
            case CLUSTER_IP ->
                service.clusterIp().isEmpty()
                        ? lacks(service, "cluster IP; use expose: endpoints")
                        : Found.all(fronts(service, List.of(service.clusterIp())), null);
        };
    }

    private Found unusable(Reason reason, String cause) {
        return Found.all(
                List.of(), Problem.at(reason, "serviceRef.name", "Service " + Text.quote(serviceName) + " " + cause));
    }

    private List<Allocation> endpoints(CachedService service, Set<String> names) {
        return names.stream()
                .map(name -> endpoint(
                        service,
                        byName.row(name).values().stream().flatMap(List::stream).toList()))
                .toList();
    }

    private Stream<SliceEndpoint> allEndpoints() {
        return bySlice.values().stream().flatMap(List::stream);
    }

    /** An endpoint is in two slices while it moves, on a dual-stack Service, and when slices differ in their ports. */
    private static Allocation endpoint(CachedService service, List<SliceEndpoint> copies) {
        SliceEndpoint best = Collections.min(
                copies,
                Comparator.<SliceEndpoint, Boolean>comparing(
                                copy -> !copy.family().equals(service.family()))
                        .thenComparing(copy -> !copy.ready())
                        .thenComparing(SliceEndpoint::address));
        Map<String, Integer> ports = new HashMap<>(best.ports());
        copies.stream()
                .filter(copy -> copy.address().equals(best.address()))
                .forEach(copy -> copy.ports().forEach(ports::putIfAbsent));
        return allocation(
                service,
                best.name(),
                new Network(best.address(), ports.equals(best.ports()) ? best.ports() : Map.copyOf(ports)),
                best.node(),
                Map.of(ZONE, best.zone(), REF_KIND, best.refKind(), REF_NAME, best.refName()),
                best.ready());
    }

    private List<Allocation> nodes(CachedService service) {
        Map<String, Integer> ports = ports(service, CachedService.Port::nodePort);
        List<Allocation> allocations = new ArrayList<>();
        allEndpoints()
                .collect(groupingBy(SliceEndpoint::node, TreeMap::new, Collectors.toList()))
                .forEach((name, there) -> caches.nodeAddresses
                        .get(Namespaces.CLUSTER, name)
                        .ifPresent(address -> allocations.add(allocation(
                                service,
                                name,
                                new Network(address, ports),
                                name,
                                Map.of(ZONE, there.get(0).zone()),
                                there.stream().anyMatch(SliceEndpoint::ready)))));
        return allocations;
    }

    private List<Allocation> fronts(CachedService service, List<String> addresses) {
        Map<String, Integer> ports = ports(service, CachedService.Port::number);
        boolean ready = allEndpoints().anyMatch(SliceEndpoint::ready);
        return addresses.stream()
                .map(address -> allocation(service, address, new Network(address, ports), "", Map.of(), ready))
                .toList();
    }

    private static Map<String, Integer> ports(CachedService service, ToIntFunction<CachedService.Port> number) {
        return service.ports().stream()
                .filter(port -> number.applyAsInt(port) != 0)
                .collect(Collectors.toUnmodifiableMap(CachedService.Port::name, number::applyAsInt));
    }

    private static Allocation allocation(
            CachedService service,
            String name,
            Network network,
            String node,
            Map<String, String> ownLabels,
            boolean ready) {
        Map<String, String> labels = new HashMap<>(service.labels());
        labels.putAll(Maps.filterValues(ownLabels, value -> !value.isEmpty()));
        String firstPort =
                service.ports().isEmpty() ? null : service.ports().get(0).name();
        return new Allocation(
                name, network, null, false, false, node, Map.copyOf(labels), new Origin.Endpoint(ready, firstPort));
    }

    /** Gives the addresses that the Service does have, so that instances from an earlier {@code expose} are held. */
    private Found lacks(CachedService service, String what) {
        List<String> fronts = Stream.concat(service.outside().stream(), Stream.of(service.clusterIp()))
                .filter(address -> !address.isEmpty())
                .toList();
        return Found.all(
                Stream.concat(endpoints(service, byName.rowKeySet()).stream(), fronts(service, fronts).stream())
                        .toList(),
                new Problem(
                        Reason.ALLOCATION_UNRESOLVED,
                        "serviceRef.expose: Service " + Text.quote(service.name()) + " has no " + what));
    }
}
