package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Guards the {@code ModifyIndex} of each service and check on the operator's node, as last read or written. A change
 * names the version that it replaces, so one that arrives after a newer change fails instead of undoing it.
 */
final class Versions {
    private Map<String, Long> byId = new HashMap<>();
    private boolean agreed;

    /** @param agreed whether all of Consul's servers have the same versions */
    synchronized void replace(Map<String, Long> read, boolean agreed) {
        byId = read;
        this.agreed = agreed;
    }

    synchronized boolean exists(String id) {
        return byId.containsKey(id);
    }

    /** Empty unless a write may be made to depend on it. */
    synchronized OptionalLong of(String id) {
        Long version = byId.get(id);
        return version == null || !agreed ? OptionalLong.empty() : OptionalLong.of(version);
    }

    synchronized void note(String id, @Nullable Long version) {
        byId.compute(id, (same, earlier) -> version);
    }

    /** For an entry that is gone, or was written by a request that tells no versions. */
    synchronized void forget(Entry entry) {
        byId.remove(entry.id());
        entry.checks().forEach(check -> byId.remove(check.id()));
    }
}
