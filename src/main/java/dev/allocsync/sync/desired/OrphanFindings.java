package dev.allocsync.sync.desired;

import com.google.common.collect.Sets;
import java.util.List;
import java.util.Map;

/** What the last try of the held orphans has found. */
public final class OrphanFindings {
    private Map<String, String> findings = Map.of();

    /** By instance ID, why it is dead; empty if it is not. */
    public Map<String, String> all() {
        return findings;
    }

    /** Returns the IDs whose finding has changed. */
    public List<String> replace(Map<String, String> next) {
        Map<String, String> before = findings;
        findings = next;
        return Sets.symmetricDifference(before.entrySet(), next.entrySet()).stream()
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }
}
