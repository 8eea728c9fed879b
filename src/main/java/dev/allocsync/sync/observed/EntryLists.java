package dev.allocsync.sync.observed;

import dev.allocsync.model.Entry;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The lists in the indexes of entries. Nearly all hold one, so they are immutable, which makes them small. */
final class EntryLists {
    private EntryLists() {}

    static List<Entry> joined(List<Entry> some, List<Entry> more) {
        return Stream.concat(some.stream(), more.stream()).toList();
    }

    /** Null if none is left. */
    static @Nullable List<Entry> without(List<Entry> entries, Entry gone) {
        return entries.size() == 1
                ? null
                : entries.stream()
                        .filter(one ->
                                !one.id().equals(gone.id()) || !one.location().equals(gone.location()))
                        .toList();
    }
}
