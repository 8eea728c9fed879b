package dev.allocsync.upstream;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.Sets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * An EndpointSlice of an upstream.
 *
 * @param version the resource version that it was read at; empty for one that is to be created
 */
record Slice(
        OwningWorkload owner,
        String name,
        String version,
        String service,
        Endpoints.Group group,
        Set<String> addresses) {
    /** As many as Kubernetes itself puts in one. */
    static final int CAPACITY = 100;

    /**
     * The slices to change, in order. An endpoint stays in the slice that has it, so that one changed instance writes
     * one slice, and none is missing between two writes. A slice without addresses is to be removed. Those come last,
     * so that a Service is never without endpoints in between.
     *
     * @param existing all of the workload's slices, whose names are taken
     * @param foreign names that others' slices have
     */
    static List<Slice> plan(
            OwningWorkload owner, String service, Endpoints wanted, List<Slice> existing, Set<String> foreign) {
        List<Slice> own = existing.stream()
                .filter(slice -> slice.service().equals(service))
                .toList();
        Set<String> taken = existing.stream().map(Slice::name).collect(toSet());
        List<Slice> writes = new ArrayList<>();
        List<Slice> removals = own.stream()
                .filter(slice -> !wanted.byGroup().containsKey(slice.group()))
                .collect(toCollection(ArrayList::new));
        for (Endpoints.Group group : wanted.byGroup().keySet()) {
            Set<String> unplaced = new LinkedHashSet<>(wanted.byGroup().get(group));
            Map<Slice, Set<String>> contents = new LinkedHashMap<>();
            for (Slice slice : own) {
                if (slice.group().equals(group)) {
                    Set<String> kept = new HashSet<>(Sets.intersection(slice.addresses(), unplaced));
                    unplaced.removeAll(kept);
                    contents.put(slice, kept);
                }
            }
            contents.forEach((slice, addresses) -> {
                fill(addresses, unplaced);
                if (addresses.isEmpty()) {
                    removals.add(slice);
                } else if (!addresses.equals(slice.addresses())) {
                    writes.add(slice.holding(addresses));
                }
            });
            for (int number = 0; !unplaced.isEmpty(); number++) {
                String name = service + "-" + Ascii.toLowerCase(group.family()) + "-" + group.port() + "-" + number;
                if (!taken.contains(name) && !foreign.contains(name)) {
                    writes.add(new Slice(owner, name, "", service, group, fill(new HashSet<>(), unplaced)));
                }
            }
        }
        removals.forEach(slice -> writes.add(slice.holding(Set.of())));
        return writes;
    }

    private Slice holding(Set<String> others) {
        return new Slice(owner, name, version, service, group, others);
    }

    private static Set<String> fill(Set<String> addresses, Set<String> unplaced) {
        for (Iterator<String> next = unplaced.iterator();
                next.hasNext() && addresses.size() < CAPACITY;
                next.remove()) {
            addresses.add(next.next());
        }
        return addresses;
    }
}
