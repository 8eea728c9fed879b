package dev.allocsync.source;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import java.util.HashMap;
import java.util.Map;

/**
 * Bounds what one namespace's large objects take of one cache, so that no team can fill the heap with them. It knows how
 * much each namespace asks for, and which objects were left out. Its cache guards it.
 */
final class Allowances {
    /** A view up to this size counts for nothing. A usual Pod's has a quarter of it. */
    private static final long USUAL_BYTES = 8 * 1024;

    private final long each;
    private final Map<String, Map<String, Long>> excesses = new HashMap<>();
    private final Map<String, Long> totals = new HashMap<>();
    private final SetMultimap<String, String> leftOut = HashMultimap.create();

    Allowances(long each) {
        this.each = each;
    }

    /** Counts the object's new size, and says whether its view may be kept. What has no namespace is an administrator's. */
    boolean admit(String namespace, String name, long bytes) {
        remove(namespace, name);
        if (bytes <= USUAL_BYTES || namespace.equals(Namespaces.CLUSTER)) {
            return true;
        }
        excesses.computeIfAbsent(namespace, unused -> new HashMap<>()).put(name, bytes - USUAL_BYTES);
        boolean fits = totals.merge(namespace, bytes - USUAL_BYTES, Long::sum) <= each;
        if (!fits) {
            leftOut.put(namespace, name);
        }
        return fits;
    }

    void remove(String namespace, String name) {
        leftOut.remove(namespace, name);
        Map<String, Long> large = excesses.get(namespace);
        Long excess = large == null ? null : large.remove(name);
        if (excess != null && totals.merge(namespace, -excess, Long::sum) == 0) {
            totals.remove(namespace);
            excesses.remove(namespace);
        }
    }

    boolean hasLeftOut(String namespace) {
        return leftOut.containsKey(namespace);
    }

    /** Whether what was left out would fit now. */
    boolean hasRoomAgain(String namespace) {
        return hasLeftOut(namespace) && totals.getOrDefault(namespace, 0L) <= each;
    }
}
