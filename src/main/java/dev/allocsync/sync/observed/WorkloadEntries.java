package dev.allocsync.sync.observed;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Entry;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The owned entries that carry one workload's mark, and where and when more of them could turn up. */
public final class WorkloadEntries {
    /** By the name of the allocation in their marks. */
    private final Map<String, List<Entry>> marked = new HashMap<>();

    /** By allocation, when a read last found an entry of it that the cache lacked. */
    private final Map<String, Long> surprisedAt = new HashMap<>();

    /** Has a location once for each entry in {@link #marked} that is there. */
    private final Multiset<String> locations = HashMultiset.create();

    private final Set<String> everAt = new LinkedHashSet<>();
    private final Set<String> vanished = new HashSet<>();

    WorkloadEntries() {}

    public int count() {
        return locations.size();
    }

    public List<Entry> of(String allocation) {
        return marked.getOrDefault(allocation, List.of());
    }

    public Stream<Entry> all() {
        return marked.values().stream().flatMap(List::stream);
    }

    /** When a read last found an entry of the allocation that the cache lacked. What was read before may be wrong too. */
    public long surprisedAt(String allocation) {
        return surprisedAt.getOrDefault(allocation, 0L);
    }

    public Set<String> locations() {
        return Collections.unmodifiableSet(locations.elementSet());
    }

    /** Each location that it has had an entry at, or has written to. */
    public Set<String> everAt() {
        return Collections.unmodifiableSet(everAt);
    }

    /** The names of the services whose entries went without being removed, which may only be hidden from the token. */
    public Set<String> vanished() {
        return Collections.unmodifiableSet(vanished);
    }

    void add(Entry entry) {
        marked.merge(entry.allocation(), List.of(entry), EntryLists::joined);
        locations.add(entry.location());
        everAt.add(entry.location());
        vanished.remove(entry.definition().name());
    }

    void remove(Entry entry) {
        marked.computeIfPresent(entry.allocation(), (allocation, entries) -> EntryLists.without(entries, entry));
        locations.remove(entry.location());
    }

    void foundUnknown(Entry entry, long now) {
        surprisedAt.put(entry.allocation(), now);
    }

    void foundMissing(Entry entry) {
        vanished.add(entry.definition().name());
    }

    void writtenTo(String location) {
        everAt.add(location);
    }

    void forget(String allocation) {
        surprisedAt.remove(allocation);
    }

    void checkInvariants() {
        verify(
                locations.equals(
                        ImmutableMultiset.copyOf(all().map(Entry::location).toList())),
                "the count of entries by location is wrong: %s",
                locations);
    }
}
