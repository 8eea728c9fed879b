package dev.allocsync.cli.status;

import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.ListMultimap;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.WorkloadKey;
import java.util.Collection;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * Tells which install's instances are this cluster's. Clusters that share a Consul often have workloads of one name,
 * and a workload does not say which id its install has.
 */
final class ClusterIds {
    private ClusterIds() {}

    /**
     * The ids that may be that of the namespace's install: one if all is clear, and none if it has registered nothing.
     *
     * @param workloads those of one namespace
     * @param runsHere whether the cluster is known to run the install of that id; it may cost requests
     */
    static Set<String> candidates(
            Collection<WorkloadView> workloads,
            ListMultimap<WorkloadKey, ListedInstance> listed,
            Predicate<String> runsHere) {
        Set<String> seen = new TreeSet<>();
        Set<String> fitting = new TreeSet<>();
        for (WorkloadView workload : workloads) {
            for (ListedInstance instance : listed.get(workload.key())) {
                seen.add(instance.cluster());
                if (workload.has(instance)) {
                    fitting.add(instance.cluster());
                }
            }
        }
        boolean countsAny = workloads.stream().anyMatch(workload -> workload.counted() > 0);
        if (countsAny && fitting.size() == 1) {
            return fitting;
        }
        Set<String> pool = fitting.isEmpty() ? seen : fitting;
        Set<String> here = pool.stream().filter(runsHere).collect(toCollection(TreeSet::new));
        return here.isEmpty() && countsAny ? pool : here;
    }
}
