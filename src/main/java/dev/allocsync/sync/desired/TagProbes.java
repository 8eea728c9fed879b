package dev.allocsync.sync.desired;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableTable;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.TagCheck;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.SetTags;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.step.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The checks with {@code setsTag}, which the operator runs wherever their instances are. A method that changes them
 * returns the allocations to decide on again.
 */
public final class TagProbes {
    private final Step step;
    private final ListMultimap<AllocationKey, TagProbe> running = ArrayListMultimap.create(0, 1);

    /** Has a workload once for each of its probes in {@link #running}. */
    private final Multiset<WorkloadKey> workloads = HashMultiset.create();

    private final Map<Name, TagHandover> handovers = new HashMap<>();

    /** Those of them that have a round under way. */
    private final Set<Name> busy = new LinkedHashSet<>();

    /** What a consumer looks up, whichever workloads register it. */
    private record Name(String tag, String service) {
        static Name of(TagProbe probe) {
            return new Name(probe.check().tag(), Ascii.toLowerCase(probe.service()));
        }
    }

    public TagProbes(Step step) {
        this.step = step;
    }

    public SetTags of(AllocationKey allocation) {
        if (!running.containsKey(allocation)) {
            return SetTags.NONE;
        }
        ImmutableTable.Builder<String, String, Boolean> decided = ImmutableTable.builder();
        String doubt = "";
        for (TagProbe probe : running.get(allocation)) {
            if (probe.state() != TagProbe.State.UNPROBED) {
                decided.put(probe.instanceId(), probe.check().tag(), probe.holds());
            }
            doubt = doubt.isEmpty() ? probe.doubt() : doubt;
        }
        return new SetTags(decided.buildOrThrow(), doubt);
    }

    public boolean hasAny(WorkloadKey workload) {
        return workloads.contains(workload);
    }

    /**
     * A probe runs while its check is asked for, or its entry stays although the spec no longer gives it.
     *
     * @param inService those of the allocation's entries whose health still matters
     * @param isBeingWritten whether a write of the allocation is under way, or has an unknown outcome
     */
    public List<AllocationKey> follow(
            AllocationKey allocation, List<Instance> instances, List<EntryView> inService, boolean isBeingWritten) {
        if (!running.containsKey(allocation)
                && Iterables.all(instances, one -> one.tagChecks().isEmpty())) {
            return List.of();
        }
        List<Entry> entries = inService.stream()
                .map(EntryView::entry)
                .filter(entry -> entry.isOwnedBy(step.cluster()))
                .toList();
        Set<Name> changed = new LinkedHashSet<>();
        for (TagProbe probe : List.copyOf(running.get(allocation))) {
            changed.add(Name.of(probe));
            String tag = probe.check().tag();
            Instance asked = Iterables.find(instances, one -> one.id().equals(probe.instanceId()), null);
            List<Entry> own = entries.stream()
                    .filter(entry -> entry.id().equals(probe.instanceId()))
                    .toList();
            if (asked == null ? own.isEmpty() : !asked.tagChecks().contains(probe.check())) {
                stop(probe);
            } else {
                probe.seen(
                        asked == null
                                ? Iterables.any(
                                        own, entry -> entry.definition().tags().contains(tag))
                                : SetTags.stands(tag, asked, entries, instances),
                        isBeingWritten);
                handoverOf(probe).update(probe);
            }
        }
        for (Instance instance : instances) {
            for (TagCheck check : instance.tagChecks()) {
                if (!Iterables.any(
                        running.get(allocation), probe -> probe.check().equals(check))) {
                    changed.add(start(
                            allocation, instance, check, SetTags.stands(check.tag(), instance, entries, instances)));
                }
            }
        }
        return changed.stream().flatMap(name -> advance(name).stream()).toList();
    }

    public List<AllocationKey> record(AllocationKey allocation, String probeId, Verdict verdict) {
        for (TagProbe probe : running.get(allocation)) {
            if (probe.record(probeId, verdict)) {
                handoverOf(probe).update(probe);
                List<AllocationKey> changed = new ArrayList<>(advance(Name.of(probe)));
                changed.add(allocation);
                return changed;
            }
        }
        return List.of();
    }

    public List<AllocationKey> forget(AllocationKey allocation) {
        return follow(allocation, List.of(), List.of(), false);
    }

    public List<AllocationKey> endOverdueRounds() {
        return busy.stream().filter(name -> deadlineOf(name) <= step.now()).toList().stream()
                .flatMap(name -> advance(name).stream())
                .toList();
    }

    /** When the next round is overdue. */
    public long nextAt() {
        return busy.stream().mapToLong(this::deadlineOf).min().orElse(Step.NEVER);
    }

    public void checkInvariants() {
        Multiset<WorkloadKey> counted = HashMultiset.create();
        running.forEach((allocation, probe) -> counted.add(allocation.workload()));
        verify(workloads.equals(counted), "the count of tags' probes is %s, and not %s", workloads, counted);
        handovers.forEach((name, handover) -> {
            handover.checkInvariants();
            verify(!handover.isEmpty(), "%s has no probe", name);
            verify(busy.contains(name) == (handover.deadline() != Step.NEVER), "the round of %s has no timer", name);
        });
    }

    private Name start(AllocationKey allocation, Instance instance, TagCheck check, boolean stands) {
        TagProbe probe = new TagProbe(
                step, allocation, instance.id(), instance.definition().name(), check, stands);
        running.put(allocation, probe);
        workloads.add(allocation.workload());
        handoverOf(probe).update(probe);
        return Name.of(probe);
    }

    private void stop(TagProbe probe) {
        probe.stop();
        running.remove(probe.allocation(), probe);
        workloads.remove(probe.allocation().workload());
        handoverOf(probe).remove(probe);
    }

    private TagHandover handoverOf(TagProbe probe) {
        return handovers.computeIfAbsent(Name.of(probe), unused -> new TagHandover(step));
    }

    private long deadlineOf(Name name) {
        return requireNonNull(handovers.get(name)).deadline();
    }

    private List<AllocationKey> advance(Name name) {
        TagHandover handover = requireNonNull(handovers.get(name));
        List<AllocationKey> gainers = handover.advance();
        if (handover.deadline() == Step.NEVER) {
            busy.remove(name);
        } else {
            busy.add(name);
        }
        if (handover.isEmpty()) {
            handovers.remove(name);
        }
        return gainers;
    }
}
