package dev.allocsync.sync.observed;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.step.Step;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What Consul holds, filed by ID, by location and by the allocation that the marks name. Each change returns the entries
 * that it has taken out and put in, so that the allocations which they concern can be planned again, and no others.
 */
public final class EntryCache {
    private static final WorkloadEntries NONE = new WorkloadEntries();

    private final Step step;
    private final Locations locations;

    /** Kept apart from a workload's entries, since a new workload may take the name of a forgotten one. */
    private final Map<WorkloadKey, Long> lateWrites = new HashMap<>();

    /** An ID is at two locations while it moves. */
    private final Map<String, List<Entry>> byId = new HashMap<>();

    private final Map<WorkloadKey, WorkloadEntries> byWorkload = new HashMap<>();

    /** Has the mark of a token once for each entry that carries it. */
    private final Multiset<String> writers = HashMultiset.create();

    /**
     * @param missing the IDs that the cache had and the read lacks
     * @param deleted the owned entries that the catalog no longer has, even if their agent does
     * @param isDrift whether an owned entry has come, gone or changed, other than by an agent's probes
     */
    public record Difference(List<Entry> changed, Set<String> missing, List<Entry> deleted, boolean isDrift) {}

    public EntryCache(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    public List<Entry> withId(String id) {
        return byId.getOrDefault(id, List.of());
    }

    public WorkloadEntries of(WorkloadKey workload) {
        return byWorkload.getOrDefault(workload, NONE);
    }

    public List<Entry> markedFor(AllocationKey allocation) {
        return of(allocation.workload()).of(allocation.name());
    }

    public boolean hasWriter(String mark) {
        return writers.contains(mark);
    }

    /** Of an ID's copies, the one to keep comes first: ours, then one with someone's check, then one that stays, then the later. */
    public Comparator<EntryView> toKeep() {
        return Comparator.<EntryView, Boolean>comparing(one -> !isOwned(one.entry()))
                .thenComparing(one -> !one.entry().hasForeignCheck())
                .thenComparing(EntryView::isLeaving)
                .thenComparing(one -> -locations.get(one.location().name()).number());
    }

    public List<Entry> put(KnownLocation location, Entry entry) {
        Entry old = location.put(entry);
        if (old != null) {
            unfile(old);
        }
        byId.merge(entry.id(), List.of(entry), EntryLists::joined);
        writers.add(entry.writer());
        if (isOwned(entry)) {
            changing(entry.workload()).add(entry);
            if (location instanceof MemberAgent agent) {
                agent.expectEntries();
            }
        }
        return old == null ? List.of(entry) : List.of(old, entry);
    }

    public List<Entry> remove(KnownLocation location, String id) {
        Entry old = location.remove(id);
        if (old == null) {
            return List.of();
        }
        unfile(old);
        return List.of(old);
    }

    /** Takes a read of the whole location, but for the entries that were written meanwhile. */
    public Difference replace(KnownLocation location, List<Entry> read, Set<String> overtaken) {
        List<Entry> changed = new ArrayList<>();
        Set<String> missing = new HashSet<>(location.ids());
        List<Entry> deleted = new ArrayList<>(0);
        boolean isDrift = false;
        for (Entry entry : read) {
            missing.remove(entry.id());
            Entry known = location.entry(entry.id());
            if (overtaken.contains(entry.id()) || (known != null && isSame(known, entry))) {
                continue;
            }
            isDrift |= isOwned(entry) && (known == null || hasDrifted(known, entry, location));
            if (isOwned(entry) && known != null && known.settled() && !entry.settled() && entry.version() == 0) {
                deleted.add(entry);
            }
            // The known definition may be shared with the desired instance, which saves memory.
            changed.addAll(put(
                    location,
                    known != null && known.definition().equals(entry.definition())
                            ? entry.withDefinition(known.definition())
                            : entry));
            if (known == null && isOwned(entry)) {
                changing(entry.workload()).foundUnknown(entry, step.now());
            }
        }
        missing.removeAll(overtaken);
        for (String id : missing) {
            Entry entry = remove(location, id).get(0);
            changed.add(entry);
            if (isOwned(entry)) {
                changing(entry.workload()).foundMissing(entry);
                deleted.add(entry);
            }
        }
        return new Difference(changed, missing, deleted, isDrift || !deleted.isEmpty());
    }

    /** A write of the workload is on its way there. */
    public void expectEntries(WorkloadKey workload, KnownLocation location) {
        changing(workload).writtenTo(location.name());
        if (location instanceof MemberAgent agent) {
            agent.expectEntries();
        }
    }

    /** A write of the workload got no answer. */
    public void expectLateWrite(WorkloadKey workload, KnownLocation location) {
        long until = step.in(step.settings().requestTimeout());
        lateWrites.values().removeIf(end -> end <= step.now());
        lateWrites.put(workload, until);
        location.expectLateWrite(until);
    }

    /** Until then, a write that got no answer may still land. */
    public long lateWriteUntil(WorkloadKey workload) {
        return lateWrites.getOrDefault(workload, 0L);
    }

    /** For one that has no entry left. */
    public void forget(AllocationKey allocation) {
        of(allocation.workload()).forget(allocation.name());
    }

    /** For one that has no entry left. */
    public void forget(WorkloadKey workload) {
        byWorkload.remove(workload);
    }

    public void checkInvariants() {
        List<Entry> all = locations.all().stream()
                .flatMap(location -> location.entries().stream())
                .toList();
        verify(
                all.size() == byId.values().stream().mapToInt(List::size).sum()
                        && all.stream().allMatch(entry -> withId(entry.id()).contains(entry)),
                "the index by ID is wrong");
        List<Entry> owned = all.stream().filter(this::isOwned).toList();
        verify(
                owned.size()
                                == byWorkload.values().stream()
                                        .mapToInt(WorkloadEntries::count)
                                        .sum()
                        && owned.stream()
                                .allMatch(entry -> of(entry.workload())
                                        .of(entry.allocation())
                                        .contains(entry)),
                "the index by allocation is wrong");
        verify(
                writers.equals(ImmutableMultiset.copyOf(Lists.transform(all, Entry::writer))),
                "the count of writers is wrong");
        byWorkload.values().forEach(WorkloadEntries::checkInvariants);
    }

    private static boolean isSame(Entry known, Entry read) {
        // The order of the checks is the spec's after a write, and that of their IDs after a read.
        return known.checks().size() == read.checks().size()
                && known.checks().containsAll(read.checks())
                && known.equals(read.withChecks(known.checks()));
    }

    private static boolean hasDrifted(Entry known, Entry read, KnownLocation location) {
        Definition ours = known.definition();
        return (known.settled() && !read.settled())
                || !(ours.readsBackAs(read.definition()) || ours.keepsTagsOf(read.definition()))
                || known.checks().size() != read.checks().size()
                || (location instanceof CatalogNode && known.ownHealth() != read.ownHealth());
    }

    private void unfile(Entry entry) {
        byId.computeIfPresent(entry.id(), (id, copies) -> EntryLists.without(copies, entry));
        writers.remove(entry.writer());
        if (isOwned(entry)) {
            changing(entry.workload()).remove(entry);
        }
    }

    private WorkloadEntries changing(WorkloadKey workload) {
        return byWorkload.computeIfAbsent(workload, unused -> new WorkloadEntries());
    }

    private boolean isOwned(Entry entry) {
        return entry.isOwnedBy(step.cluster());
    }
}
