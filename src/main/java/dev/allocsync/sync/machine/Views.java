package dev.allocsync.sync.machine;

import dev.allocsync.consul.Layout;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Resolved;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.decide.AllocationView;
import dev.allocsync.sync.decide.Circumstances;
import dev.allocsync.sync.decide.TrialView;
import dev.allocsync.sync.observed.KnownLocation;
import dev.allocsync.sync.observed.Locations;
import dev.allocsync.sync.observed.MemberAgent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gathers from the parts what a decision depends on. It only asks. */
final class Views {
    private final Parts parts;

    Views(Parts parts) {
        this.parts = parts;
    }

    Circumstances circumstances() {
        Locations locations = parts.locations();
        Layout layout = locations.layout();
        return new Circumstances(
                parts.step().cluster(),
                layout == null ? null : layout.agentMark(),
                locations.isComplete(),
                locations.isDown(),
                parts.ownership().isCutOff(),
                parts.ownership().deadUpTo());
    }

    AllocationView of(Workload workload, AllocationKey allocation, Circumstances circumstances) {
        Declaration declaration = parts.declared().of(workload.key());
        Resolved declared = parts.declared().of(allocation);
        MemberAgent agent = parts.members().agentFor(declared);
        MemberAgent home = parts.members().homeOf(declared, parts.cache().markedFor(allocation));
        List<EntryView> entries = entriesOf(allocation, declared, home);
        String name = allocation.name();
        return new AllocationView(
                circumstances,
                declaration == null ? null : declaration.access(),
                declared == null ? null : parts.hosts().vet(declared, entries),
                entries,
                parts.cache().of(workload.key()).surprisedAt(name),
                parts.probes().of(allocation),
                parts.tags().of(allocation),
                declaration == null ? parts.orphans().all() : Map.of(),
                home == null ? null : home.view(),
                agent == null ? null : agent.problem(),
                workload.backoff().failedWrites(),
                parts.writes().isBeingEdited(allocation),
                workload.progress().causeOf(name),
                isAgent(home),
                workload.trialOf(name),
                workload.isEditWaiting(),
                workload.report().failedBefore(name),
                parts.step().timeOfDay());
    }

    TrialView forTrial(Workload workload, Rollout rollout, AllocationKey allocation) {
        Resolved newer = rollout.newer(allocation.name());
        List<Entry> marked = parts.cache().markedFor(allocation);
        MemberAgent home = parts.members().homeOf(newer, marked);
        return new TrialView(
                rollout.applied(allocation.name()),
                newer,
                rollout.successors(),
                rollout.isAccepted(),
                rollout.reach(),
                isAgent(home),
                home == null ? null : home.view(),
                parts.locations().isComplete(),
                marked.stream().map(entry -> viewOf(entry, newer, home)).toList(),
                parts.probes().of(allocation),
                workload.backoff().failedWrites().keySet());
    }

    /** @param home null for a catalog node, or the one agent of agent mode */
    private boolean isAgent(@Nullable MemberAgent home) {
        Layout layout = parts.locations().layout();
        return home != null || (layout != null && layout.agentUse() == Layout.AgentUse.ONE);
    }

    /** An entry counts for the allocation that wants its ID, whatever a hand has done to its marks. */
    private List<EntryView> entriesOf(
            AllocationKey allocation, @Nullable Resolved desired, @Nullable MemberAgent home) {
        List<Entry> marked = parts.cache().markedFor(allocation);
        List<EntryView> entries = new ArrayList<>(marked.size());
        for (Instance instance : desired == null ? List.<Instance>of() : desired.instances()) {
            int first = entries.size();
            parts.cache().withId(instance.id()).forEach(copy -> entries.add(viewOf(copy, desired, home)));
            if (entries.size() > first + 1) {
                entries.subList(first, entries.size()).sort(parts.cache().toKeep());
            }
        }
        for (Entry entry : marked) {
            if (parts.declared().wanting(entry.id()) == null) {
                entries.add(viewOf(entry, desired, home));
            }
        }
        return entries;
    }

    private EntryView viewOf(Entry entry, @Nullable Resolved desired, @Nullable MemberAgent home) {
        KnownLocation location = parts.locations().get(entry.location());
        return new EntryView(
                entry, location.view(), parts.placement().isLeaving(entry, desired, home), location.lastReadStart());
    }
}
