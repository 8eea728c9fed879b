package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Verdict;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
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
            Probe.Network probe = state.status() == Health.PASSING ? null : networkProbeOf(allocation, state.id());
            if (probe != null
                    && (locations.isOnAgent(entry)
                            ? state.output().isEmpty() || hasJustStarted(allocation, entry, probe.schedule())
                            : verdict != null
                                    && !verdict.known()
                                    && verdict.output().isEmpty())) {
                return true;
            }
        }
        return false;
    }

    boolean isOnReturnedAgent(Entry entry) {
        MemberState member = locations.get(entry.location()).member;
        return member != null && member.changedAt > 0;
    }

    /** An agent that starts makes each check critical, and keeps its old output. */
    private boolean hasJustStarted(AllocationState allocation, Entry entry, Schedule schedule) {
        LocationState location = locations.get(entry.location());
        boolean isTooEarly = isOnReturnedAgent(entry)
                && Duration.ofNanos(step.now() - Members.stateOf(location).changedAt)
                                .compareTo(schedule.interval().plus(schedule.timeout()))
                        < 0;
        if (isTooEarly) {
            location.awaitingRead.add(allocation);
        }
        return isTooEarly;
    }

    static boolean isOverNetwork(AllocationState allocation, String checkId) {
        return networkProbeOf(allocation, checkId) != null;
    }

    private static Probe.@Nullable Network networkProbeOf(AllocationState allocation, String checkId) {
        AllocationState.RunningProbe running = allocation.probes.get(checkId);
        Probe probe = running != null
                ? running.probe()
                : Stream.ofNullable(allocation.desired)
                        .flatMap(desired -> desired.instances().stream())
                        .flatMap(instance -> instance.checks().stream())
                        .filter(check -> check.id().equals(checkId))
                        .map(Check::probe)
                        .findAny()
                        .orElse(null);
        return probe instanceof Probe.Network network ? network : null;
    }

    private void start(AllocationState allocation, String id, Probe.Periodic probe, Health status) {
        allocation.probes = allocation.probes.isEmpty() ? new HashMap<>(2) : allocation.probes;
        allocation.probes.put(id, new AllocationState.RunningProbe(probe, Verdict.unknown(status, "")));
        allocation.workload.probes++;
        step.emit(new Effect.StartProbe(allocation.workload.key, allocation.name, id, probe, status));
    }

    private void stop(AllocationState allocation, String id) {
        allocation.probes.remove(id);
        allocation.workload.probes--;
        step.emit(new Effect.StopProbe(id));
    }
}
