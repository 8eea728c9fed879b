package dev.allocsync.plan;

import com.google.common.collect.Streams;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the entry whose tags an instance keeps, since others have set them in Consul. */
final class TagOverride {
    private TagOverride() {}

    /**
     * An instance with a new ID follows the entry that it replaces at its address: the one with its name after a change
     * of port, or else the one on its port after a rename. If several fit and their tags differ, it follows none.
     *
     * @param own the entry with the instance's ID
     * @param retired the allocation's entries whose IDs the spec no longer gives
     * @return null if the spec's tags hold
     */
    static @Nullable Entry sourceOf(Definition asked, @Nullable Entry own, Iterable<Entry> retired) {
        if (!asked.tagOverride()) {
            return null;
        }
        List<Entry> sources = (own != null ? Stream.of(own) : replacedBy(asked, retired))
                .filter(entry -> asked.keepsTagsOf(entry.definition()))
                .toList();
        return sources.stream()
                                .map(entry -> entry.definition().tags())
                                .distinct()
                                .count()
                        == 1
                ? sources.get(0)
                : null;
    }

    static Stream<Entry> replacedBy(Definition asked, Iterable<Entry> retired) {
        List<Entry> atAddress = Streams.stream(retired)
                .filter(entry -> entry.definition().address().equals(asked.address()))
                .toList();
        List<Entry> named = atAddress.stream()
                .filter(entry -> entry.definition().name().equalsIgnoreCase(asked.name()))
                .toList();
        List<Entry> onPort = (named.isEmpty() ? atAddress : named)
                .stream()
                        .filter(entry -> entry.definition().port() == asked.port())
                        .toList();
        return (onPort.isEmpty() ? named : onPort).stream();
    }
}
