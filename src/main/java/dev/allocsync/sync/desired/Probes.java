package dev.allocsync.sync.desired;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.ProbeNeed;
import dev.allocsync.sync.RunningProbe;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The checks that the operator probes itself, with their results, and how long an instance waits for one. */
public final class Probes {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

    private final Step step;

    /** By the ID of each check. */
    private final Map<AllocationKey, Map<String, RunningProbe>> running = new HashMap<>();

    /** Has a workload once for each of its probes in {@link #running}. */
    private final Multiset<WorkloadKey> workloads = HashMultiset.create();

    /** By the ID of each check whose wait is under way, the earliest first. */
    private final Map<String, Deadline> deadlines = new LinkedHashMap<>();

    private record Deadline(AllocationKey allocation, String checkId, long at) {}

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

    public long nextDeadline() {
        return deadlines.isEmpty()
                ? Step.NEVER
                : deadlines.values().iterator().next().at();
    }

    /** Returns false if the check is no longer probed. */
    public boolean record(AllocationKey allocation, String checkId, Verdict verdict) {
        RunningProbe probe = of(allocation).get(checkId);
        if (probe != null) {
            put(allocation, checkId, probe.with(verdict));
        }
        return probe != null;
    }

    /** Returns the allocations that have waited long enough for a result. */
    public List<AllocationKey> endWaits() {
        List<AllocationKey> released = new ArrayList<>(0);
        while (nextDeadline() <= step.now()) {
            Deadline due = deadlines.values().iterator().next();
            RunningProbe probe = requireNonNull(of(due.allocation()).get(due.checkId()));
            put(due.allocation(), due.checkId(), probe.with(probe.role(), RunningProbe.Wait.OVER));
            released.add(due.allocation());
        }
        return released;
    }

    /**
     * Runs these probes for the allocation, and no others.
     *
     * @param needs by the ID of each check
     * @return whether that has changed any
     */
    public boolean follow(AllocationKey allocation, Map<String, ProbeNeed> needs) {
        boolean hasChanged = false;
        for (String id : List.copyOf(of(allocation).keySet())) {
            ProbeNeed need = needs.get(id);
            if (need == null || mustStartAgain(requireNonNull(of(allocation).get(id)), need)) {
                stop(allocation, id);
                hasChanged = true;
            }
        }
        for (Map.Entry<String, ProbeNeed> one : needs.entrySet()) {
            ProbeNeed need = one.getValue();
            RunningProbe probe = of(allocation).get(one.getKey());
            RunningProbe next = probe == null
                    ? start(allocation, one.getKey(), need)
                    : probe.with(need.role(), waitOf(probe, need));
            if (!next.equals(probe)) {
                put(allocation, one.getKey(), next);
                hasChanged = true;
            }
        }
        return hasChanged;
    }

    public void forget(AllocationKey allocation) {
        follow(allocation, Map.of());
        running.remove(allocation);
    }

    public void checkInvariants() {
        Multiset<WorkloadKey> counted = HashMultiset.create();
        Set<String> awaited = new HashSet<>();
        running.forEach((allocation, probes) -> {
            counted.add(allocation.workload(), probes.size());
            awaited.addAll(Maps.filterValues(probes, probe -> probe.waiting() == RunningProbe.Wait.UNDER_WAY)
                    .keySet());
        });
        verify(workloads.equals(counted), "the count of probes is %s, and not %s", workloads, counted);
        verify(deadlines.keySet().equals(awaited), "the deadlines differ from the waits under way");
    }

    /** A few fields change a probe and not its check's ID. And a probe that starts runs at once. */
    private static boolean mustStartAgain(RunningProbe probe, ProbeNeed need) {
        return !probe.probe().equals(need.probe())
                || (probe.role() == ProbeNeed.Role.HEALTH) != (need.role() == ProbeNeed.Role.HEALTH)
                || (need.isAwaited() && probe.waiting() == RunningProbe.Wait.NONE && !probe.passes());
    }

    private static RunningProbe.Wait waitOf(RunningProbe probe, ProbeNeed need) {
        if (!need.isAwaited()) {
            return RunningProbe.Wait.NONE;
        }
        return probe.waiting() == RunningProbe.Wait.NONE ? RunningProbe.Wait.OVER : probe.waiting();
    }

    private RunningProbe start(AllocationKey allocation, String id, ProbeNeed need) {
        workloads.add(allocation.workload());
        step.emit(new Effect.StartProbe(
                allocation.workload(),
                allocation.name(),
                id,
                need.probe(),
                need.status(),
                need.role() != ProbeNeed.Role.HEALTH));
        if (need.isAwaited()) {
            deadlines.put(id, new Deadline(allocation, id, step.in(LONGEST_WAIT)));
        }
        return new RunningProbe(
                need.probe(),
                need.role(),
                Verdict.unknown(need.status(), ""),
                need.isAwaited() ? RunningProbe.Wait.UNDER_WAY : RunningProbe.Wait.NONE);
    }

    private void put(AllocationKey allocation, String id, RunningProbe probe) {
        running.computeIfAbsent(allocation, unused -> new HashMap<>(2)).put(id, probe);
        if (probe.waiting() != RunningProbe.Wait.UNDER_WAY) {
            deadlines.remove(id);
        }
    }

    private void stop(AllocationKey allocation, String id) {
        requireNonNull(running.get(allocation)).remove(id);
        deadlines.remove(id);
        workloads.remove(allocation.workload());
        step.emit(new Effect.StopProbe(id));
    }
}
