package dev.allocsync.plan;

import com.google.common.collect.ImmutableTable;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Instance;
import dev.allocsync.model.TagCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Which tags the checks of one allocation set.
 *
 * @param decided by an instance's ID and a tag, whether it should have that. It lacks those with no result yet
 * @param doubt why one of the checks cannot be run; empty if all can
 */
public record SetTags(ImmutableTable<String, String, Boolean> decided, String doubt) {
    public static final SetTags NONE = new SetTags(ImmutableTable.of(), "");

    /**
     * Whether the instance has the tag until its check's first result. It does if Consul has it at that address: on
     * its own entry, or else on the one that it replaces.
     *
     * @param entries the allocation's
     * @param instances all that the allocation asks for
     */
    public static boolean stands(String tag, Instance instance, List<Entry> entries, List<Instance> instances) {
        Definition asked = instance.definition();
        List<Entry> own = entries.stream()
                .filter(entry -> entry.id().equals(instance.id()))
                .toList();
        Stream<Entry> sources = own.isEmpty()
                ? TagOverride.replacedBy(
                        asked,
                        entries.stream()
                                .filter(entry -> instances.stream()
                                        .noneMatch(one -> one.id().equals(entry.id())))
                                .toList())
                : own.stream();
        return sources.map(Entry::definition)
                .anyMatch(stored -> stored.address().equals(asked.address())
                        && stored.tags().contains(tag));
    }

    /** What the entry has, without the tags that the instance's checks decide on. */
    static Definition withoutThoseOf(Instance instance, Entry entry) {
        if (instance.tagChecks().isEmpty()) {
            return entry.definition();
        }
        List<String> tags = new ArrayList<>(entry.definition().tags());
        instance.tagChecks().forEach(check -> tags.remove(check.tag()));
        return entry.definition().withTags(tags);
    }

    /** The definition to register the instance with. The parameters are those of {@link #stands}. */
    Definition addedTo(Instance instance, List<Entry> entries, List<Instance> instances) {
        if (instance.tagChecks().isEmpty()) {
            return instance.definition();
        }
        Stream<String> set = instance.tagChecks().stream()
                .map(TagCheck::tag)
                .filter(tag -> decided.row(instance.id()).getOrDefault(tag, stands(tag, instance, entries, instances)));
        return instance.definition()
                .withTags(Stream.concat(instance.definition().tags().stream(), set)
                        .toList());
    }

    /** The entry after its gains and losses, whichever spec it was registered under. */
    Entry appliedTo(Entry entry) {
        if (!decided.containsRow(entry.id())) {
            return entry;
        }
        List<String> tags = new ArrayList<>(entry.definition().tags());
        decided.row(entry.id()).forEach((tag, isSet) -> {
            if (!isSet) {
                tags.removeIf(tag::equals);
            } else if (!tags.contains(tag)) {
                tags.add(tag);
            }
        });
        return entry.withDefinition(entry.definition().withTags(List.copyOf(tags)));
    }
}
