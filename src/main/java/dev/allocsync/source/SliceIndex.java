package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Table;
import com.google.common.collect.Tables;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;

/** The endpoints of one Service as they were last read. Any thread may ask {@link #has}; all else is for one. */
final class SliceIndex {
    private final Map<String, List<SliceEndpoint>> bySlice = new TreeMap<>();
    private final Map<String, Map<String, List<SliceEndpoint>>> rows = new ConcurrentSkipListMap<>();
    private final Table<String, String, List<SliceEndpoint>> byNameAndSlice = Tables.newCustomTable(rows, TreeMap::new);

    /** Replaces what is known of a slice, and adds to {@code touched} the names of the endpoints that differ. */
    void put(String slice, List<SliceEndpoint> after, Set<String> touched) {
        List<SliceEndpoint> before =
                requireNonNullElse(after.isEmpty() ? bySlice.remove(slice) : bySlice.put(slice, after), List.of());
        Map<String, List<SliceEndpoint>> named = after.stream().collect(groupingBy(SliceEndpoint::name));
        for (SliceEndpoint old : before) {
            if (!named.containsKey(old.name())) {
                byNameAndSlice.remove(old.name(), slice);
                touched.add(old.name());
            }
        }
        named.forEach((name, copies) -> {
            if (!copies.equals(byNameAndSlice.put(name, slice, List.copyOf(copies)))) {
                touched.add(name);
            }
        });
    }

    boolean has(String name) {
        return rows.containsKey(name);
    }

    Set<String> names() {
        return rows.keySet();
    }

    /** An endpoint is in two slices while it moves, on a dual-stack Service, and when slices differ in their ports. */
    List<SliceEndpoint> copiesOf(String name) {
        return rows.getOrDefault(name, Map.of()).values().stream()
                .flatMap(List::stream)
                .toList();
    }

    NavigableSet<String> portLabels() {
        return bySlice.values().stream()
                .flatMap(slice -> slice.get(0).ports().keySet().stream())
                .collect(toCollection(TreeSet::new));
    }

    List<SliceEndpoint> all() {
        return bySlice.values().stream().flatMap(List::stream).toList();
    }
}
