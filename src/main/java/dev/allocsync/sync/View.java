package dev.allocsync.sync;

import com.google.common.collect.Collections2;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What Consul holds, as last read and since written. It is a cache: each resync replaces it. */
final class View {
    private final String cluster;
    private final Map<String, Entry> byId = new HashMap<>();
    private final Map<WorkloadKey, Map<String, Entry>> byWorkload = new HashMap<>();

    private final Multiset<String> writers = HashMultiset.create();

    View(String cluster) {
        this.cluster = cluster;
    }

    void replace(List<Entry> entries) {
        Set<String> gone = new HashSet<>(byId.keySet());
        for (Entry entry : entries) {
            gone.remove(entry.id());
            Entry known = byId.get(entry.id());
            if (known == null || !known.definition().equals(entry.definition())) {
                put(entry);
            } else if (!known.equals(entry)) {
                // The known definition may be shared with the desired instance, which saves memory.
                put(entry.withDefinition(known.definition()));
            }
        }
        gone.forEach(this::remove);
    }

    void apply(Change change) {
        if (change instanceof Change.Deregister) {
            remove(change.entry().id());
        } else {
            put(change.entry());
        }
    }

    void put(Entry entry) {
        remove(entry.id());
        byId.put(entry.id(), entry);
        writers.add(entry.writer());
        if (entry.isOwnedBy(cluster)) {
            byWorkload.computeIfAbsent(entry.workload(), key -> new HashMap<>()).put(entry.id(), entry);
        }
    }

    private void remove(String id) {
        Entry entry = byId.remove(id);
        if (entry != null) {
            writers.remove(entry.writer());
            byWorkload.computeIfPresent(entry.workload(), (key, entries) -> {
                entries.remove(id);
                return entries.isEmpty() ? null : entries;
            });
        }
    }

    @Nullable
    Entry get(String id) {
        return byId.get(id);
    }

    @Nullable
    Entry owned(String id) {
        Entry entry = byId.get(id);
        return entry != null && entry.isOwnedBy(cluster) ? entry : null;
    }

    Collection<Entry> entriesOf(WorkloadKey key) {
        return byWorkload.getOrDefault(key, Map.of()).values();
    }

    Set<String> writers() {
        return writers.elementSet();
    }

    /** A live view, which costs nothing until it is walked. */
    Collection<Entry> allOwned() {
        return Collections2.filter(byId.values(), entry -> entry.isOwnedBy(cluster));
    }

    Map<WorkloadKey, Integer> counts() {
        return Map.copyOf(Maps.transformValues(byWorkload, Map::size));
    }
}
