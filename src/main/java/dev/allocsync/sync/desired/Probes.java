package dev.allocsync.sync.desired;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.RunningProbe;
import dev.allocsync.sync.step.Step;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The checks that the operator probes itself, with their results: all scripts, and the rest unless an agent has them. */
public final class Probes {
    private final Step step;

    /** By the ID of each check. */
    private final Map<AllocationKey, Map<String, RunningProbe>> running = new HashMap<>();

    /** Has a workload once for each of its probes in {@link #running}. */
    private final Multiset<WorkloadKey> workloads = HashMultiset.create();

    public Probes(Step step) {
        this.step = step;
    }

    /** By the ID of each check. */
    public Map<String, RunningProbe> of(AllocationKey allocation) {
        Map<String, RunningProbe> probes = running.get(allocation);
        return probes == null ? Map.of() : Collections.unmodifiableMap(probes);
    }

    public boolean hasAny(WorkloadKey workload) {
        return workloads.contains(workload);
    }

    /** Returns false if the check is no longer probed. */
    public boolean record(AllocationKey allocation, String checkId, Verdict verdict) {
        Map<String, RunningProbe> probes = running.get(allocation);
        return probes != null
                && probes.computeIfPresent(checkId, (id, old) -> new RunningProbe(old.probe(), verdict)) != null;
    }

    /**
     * A probe starts once its check is registered. It goes on while the check is asked for, or is on an entry that stays.
     *
     * @param entries those of the allocation's entries whose health still matters
     * @return whether it has started or stopped any
     */
    public boolean follow(AllocationKey allocation, List<Instance> instances, List<EntryView> entries) {
        Map<String, RunningProbe> probes = of(allocation);
        if (entries.isEmpty() && probes.isEmpty()) {
            return false;
        }
        Map<String, Health> registered = new HashMap<>();
        Set<String> onCatalogNodes = new HashSet<>();
        for (EntryView one : entries) {
            for (Entry.CheckState state :
                    one.entry().isOwnedBy(step.cluster()) ? one.entry().checks() : List.<Entry.CheckState>of()) {
                registered.putIfAbsent(state.id(), state.status());
                if (!one.location().isAgent()) {
                    onCatalogNodes.add(state.id());
                }
            }
        }
        Map<String, Probe.Periodic> needed = needed(probes, instances, registered.keySet());
        needed.entrySet()
                .removeIf(one -> one.getValue() instanceof Probe.Network
                        && registered.containsKey(one.getKey())
                        && !onCatalogNodes.contains(one.getKey()));
        if (needed.equals(Maps.transformValues(probes, RunningProbe::probe))) {
            return false;
        }
        for (String id : List.copyOf(probes.keySet())) {
            // A few fields change a probe and not its check's ID.
            if (!requireNonNull(probes.get(id)).probe().equals(needed.get(id))) {
                stop(allocation, id);
            }
        }
        needed.forEach((id, probe) -> {
            if (!probes.containsKey(id)) {
                start(allocation, id, probe, registered.getOrDefault(id, Health.CRITICAL));
            }
        });
        return true;
    }

    public void forget(AllocationKey allocation) {
        List.copyOf(of(allocation).keySet()).forEach(id -> stop(allocation, id));
        running.remove(allocation);
    }

    public void checkInvariants() {
        Multiset<WorkloadKey> counted = HashMultiset.create();
        running.forEach((allocation, probes) -> counted.add(allocation.workload(), probes.size()));
        verify(workloads.equals(counted), "the count of probes is %s, and not %s", workloads, counted);
    }

    private static Map<String, Probe.Periodic> needed(
            Map<String, RunningProbe> probes, List<Instance> instances, Set<String> registered) {
        Map<String, Probe.Periodic> needed = new LinkedHashMap<>();
        probes.forEach((id, one) -> {
            // The check of a Reach stays registered when Kubernetes decides its status again.
            if (registered.contains(id) && !(one.probe() instanceof Probe.Reach)) {
                needed.put(id, one.probe());
            }
        });
        for (Instance instance : instances) {
            for (Check check : instance.checks()) {
                if (check.probe() instanceof Probe.Periodic probe
                        && (registered.contains(check.id()) || probes.containsKey(check.id()))) {
                    needed.put(check.id(), probe);
                }
            }
        }
        return needed;
    }

    private void start(AllocationKey allocation, String id, Probe.Periodic probe, Health status) {
        running.computeIfAbsent(allocation, unused -> new HashMap<>(2))
                .put(id, new RunningProbe(probe, Verdict.unknown(status, "")));
        workloads.add(allocation.workload());
        step.emit(new Effect.StartProbe(allocation.workload(), allocation.name(), id, probe, status));
    }

    private void stop(AllocationKey allocation, String id) {
        requireNonNull(running.get(allocation)).remove(id);
        workloads.remove(allocation.workload());
        step.emit(new Effect.StopProbe(id));
    }
}
