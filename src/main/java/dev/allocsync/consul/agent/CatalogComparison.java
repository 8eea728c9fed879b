package dev.allocsync.consul.agent;

import com.google.common.collect.Lists;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Holds an agent's entries against the catalog's. Those on which they differ are unsettled, and get written again. */
final class CatalogComparison {
    private Set<String> healthLagged = Set.of();

    List<Entry> between(List<Entry> local, List<Entry> inCatalog) {
        Map<String, Entry> listed = new HashMap<>();
        inCatalog.forEach(entry -> listed.put(entry.id(), entry));
        Set<String> lagging = new HashSet<>();
        List<Entry> entries = new ArrayList<>();
        local.forEach(entry -> entries.add(against(entry, listed.remove(entry.id()), lagging)));
        listed.values().forEach(ghost -> entries.add(ghost.unsettled()));
        healthLagged = lagging;
        return entries;
    }

    private Entry against(Entry local, @Nullable Entry listed, Set<String> lagging) {
        if (listed == null) {
            return local.unsettled();
        }
        // The agent takes overridden tags from the catalog only at its next full sync.
        Definition own = local.definition();
        Entry entry = local.withDefinition(
                        own.keepsTagsOf(listed.definition())
                                ? own.withTags(listed.definition().tags())
                                : own)
                .withVersion(listed.version());
        List<Entry.CheckState> ghosts = listed.checks().stream()
                .filter(check -> local.check(check.id()) == null)
                .toList();
        if (!ghosts.isEmpty()) {
            // The agent would remove them only at its next full sync, and a critical one hides the instance until then.
            return entry.withChecks(Stream.concat(local.checks().stream(), ghosts.stream())
                            .toList())
                    .unsettled();
        }
        if (!entry.definition().equals(listed.definition())) {
            return entry.unsettled();
        }
        if (!entry.checks().stream().allMatch(check -> hasStatus(listed, check))) {
            // Once is no fault: a probe may have ended between the two reads.
            String lag = entry.id() + Lists.transform(entry.checks(), Entry.CheckState::status);
            lagging.add(lag);
            return healthLagged.contains(lag) ? entry.unsettled() : entry;
        }
        return entry;
    }

    static boolean hasStatus(Entry listed, Entry.CheckState check) {
        Entry.CheckState there = listed.check(check.id());
        return there != null && there.status() == check.status();
    }
}
