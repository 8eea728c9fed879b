package dev.allocsync.cli.status;

import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.WorkloadKey;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Reads the workloads' instances from the catalog, and says when Consul's answer cannot be believed. */
final class ConsulReader {
    private static final String INSTEAD = "so this shows only what the resources hold";

    private final ConsulClient consul;
    private final String address;
    private final Consumer<String> warn;

    ConsulReader(ConsulClient consul, String address, Consumer<String> warn) {
        this.consul = consul;
        this.address = address;
        this.warn = warn;
    }

    /** It leaves out the workloads of which Consul could not tell. */
    Map<WorkloadKey, List<ListedInstance>> instancesOf(
            List<WorkloadView> workloads, Optional<String> clusterId, Predicate<String> runsHere) {
        try {
            Set<String> names = workloads.stream()
                    .flatMap(workload -> workload.serviceNames().stream())
                    .collect(toCollection(TreeSet::new));
            ListMultimap<WorkloadKey, ListedInstance> marked = Multimaps.index(
                    ListedInstance.read(consul, names).stream()
                            .filter(one -> !one.cluster().isEmpty())
                            .toList(),
                    one -> one.entry().workload());
            Map<WorkloadKey, List<ListedInstance>> found = new HashMap<>();
            // Each namespace may have an install of its own.
            for (Collection<WorkloadView> neighbours : Multimaps.index(
                            workloads, one -> one.key().namespace())
                    .asMap()
                    .values()) {
                Set<String> ids =
                        clusterId.map(Set::of).orElseGet(() -> ClusterIds.candidates(neighbours, marked, runsHere));
                if (ids.size() > 1) {
                    warn.accept("Consul has workloads of these names under the cluster ids " + String.join(", ", ids)
                            + ", " + INSTEAD + "; give --cluster-id");
                    continue;
                }
                neighbours.forEach(workload -> found.put(
                        workload.key(),
                        marked.get(workload.key()).stream()
                                .filter(one -> ids.contains(one.cluster()))
                                .toList()));
            }
            dropHidden(workloads, found);
            return found;
        } catch (ConsulFailure failure) {
            warn.accept("Consul cannot be read, " + INSTEAD + ". Check CONSUL_HTTP_ADDR and CONSUL_HTTP_TOKEN: "
                    + failure.getMessage());
            return Map.of();
        }
    }

    /** A token without rights gets empty answers, which would look as if nothing were registered. */
    private void dropHidden(List<WorkloadView> workloads, Map<WorkloadKey, List<ListedInstance>> found)
            throws ConsulFailure {
        List<WorkloadKey> lacking = workloads.stream()
                .filter(one ->
                        found.containsKey(one.key()) && found.get(one.key()).size() < one.counted())
                .map(WorkloadView::key)
                .toList();
        if (lacking.isEmpty()) {
            return;
        }
        String whose = lacking.get(0) + (lacking.size() > 1 ? " and " + (lacking.size() - 1) + " more" : "");
        if (consul.mayReadEveryService()) {
            warn.accept("Consul at " + address + " lists fewer instances than the operator counted for " + whose
                    + ". They are gone, or this is another Consul, or the token may not read their nodes");
        } else {
            lacking.forEach(found::remove);
            warn.accept("Consul may hide instances of " + whose + " from this token, " + INSTEAD
                    + "; set CONSUL_HTTP_TOKEN to one that may read their services and nodes");
        }
    }
}
