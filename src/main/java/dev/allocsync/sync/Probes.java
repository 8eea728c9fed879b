package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Verdict;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decides which checks the operator probes itself: all scripts, and the rest unless an agent has them. */
final class Probes {
    private final Step step;
    private final Locations locations;

    Probes(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    /** A probe starts once its check is registered. It goes on while the check is asked for, or is held in Consul. */
    void follow(AllocationState allocation, @Nullable Resolved desired, List<Entry> entries) {
        if (entries.isEmpty() && allocation.probes.isEmpty()) {
            return;
        }
        Map<String, Health> registered = new HashMap<>();
        Set<String> onCatalogNodes = new HashSet<>();
        for (Entry entry : desired == null ? List.<Entry>of() : entries) {
            for (Entry.CheckState state :
                    entry.isOwnedBy(step.cluster()) ? entry.checks() : List.<Entry.CheckState>of()) {
                registered.putIfAbsent(state.id(), state.status());
                if (!locations.isOnAgent(entry)) {
                    onCatalogNodes.add(state.id());
                }
            }
        }
        Map<String, Probe.Periodic> needed = new LinkedHashMap<>();
        allocation.probes.forEach((id, running) ->
                needed.compute(id, (same, none) -> registered.containsKey(id) ? running.probe() : null));
        for (Instance instance : desired == null ? List.<Instance>of() : desired.instances()) {
            for (Check check : instance.checks()) {
                if (check.probe() instanceof Probe.Periodic probe
                        && (registered.containsKey(check.id()) || allocation.probes.containsKey(check.id()))) {
                    needed.put(check.id(), probe);
                }
            }
        }
        needed.entrySet()
                .removeIf(one -> one.getValue() instanceof Probe.Network
                        && registered.containsKey(one.getKey())
                        && !onCatalogNodes.contains(one.getKey()));
        for (String id : List.copyOf(allocation.probes.keySet())) {
            // A few fields change a probe and not its check's ID.
            if (!requireNonNull(allocation.probes.get(id)).probe().equals(needed.get(id))) {
                stop(allocation, id);
            }
        }
        needed.forEach((id, probe) -> {
            if (!allocation.probes.containsKey(id)) {
                start(allocation, id, probe, registered.getOrDefault(id, Health.CRITICAL));
            }
        });
    }

    /** Whether a check of the entry fails only by what it was registered with. */
    boolean awaitsFirstProbe(AllocationState allocation, Entry entry) {
        for (Entry.CheckState state : entry.checks()) {
            Verdict verdict = allocation.verdicts().get(state.id());
            boolean isProbed = locations.isOnAgent(entry)
                    ? !state.output().isEmpty()
                    : verdict == null || verdict.known() || !verdict.output().isEmpty();
            if (state.status() != Health.PASSING && !isProbed && isOverNetwork(allocation, state.id())) {
                return true;
            }
        }
        return false;
    }

    static boolean isOverNetwork(AllocationState allocation, String checkId) {
        AllocationState.RunningProbe running = allocation.probes.get(checkId);
        return running != null
                ? running.probe() instanceof Probe.Network
                : allocation.desired != null
                        && allocation.desired.instances().stream()
                                .flatMap(instance -> instance.checks().stream())
                                .anyMatch(check -> check.probe() instanceof Probe.Network
                                        && check.id().equals(checkId));
    }

    private void start(AllocationState allocation, String id, Probe.Periodic probe, Health status) {
        allocation.probes = allocation.probes.isEmpty() ? new HashMap<>(2) : allocation.probes;
        allocation.probes.put(id, new AllocationState.RunningProbe(probe, new Verdict(status, "", false)));
        allocation.workload.probes++;
        step.emit(new Effect.StartProbe(allocation.workload.key, allocation.name, id, probe, status));
    }

    private void stop(AllocationState allocation, String id) {
        allocation.probes.remove(id);
        allocation.workload.probes--;
        step.emit(new Effect.StopProbe(id));
    }
}
