package dev.allocsync.sync.machine;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.plan.Successors;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Pairs each allocation that an edit of one workload removes with one that the same edit adds, so that the old entries
 * can wait for the new. Allocations go by their names here. Each change returns the old ones that it concerns.
 */
final class Replacements {
    // The pairs, in both directions.
    private final Map<String, String> successors = new HashMap<>(0);
    private final SetMultimap<String, String> predecessors = LinkedHashMultimap.create(0, 1);

    /** By successor, once it has been decided on. */
    private final Map<String, Successors> progress = new HashMap<>(0);

    // What edits have done since the last pairing, which waits until Consul has been read.
    private final Set<String> added = new HashSet<>(0);
    private final Set<String> removed = new HashSet<>(0);

    /** Whether the first declaration has come since then. Any allocation that it lacks may have been replaced. */
    private boolean isFirst;

    /** For an allocation that is gone. */
    Successors successorsOf(String allocation) {
        if (awaitsPairing(allocation)) {
            return Successors.BEING_WRITTEN;
        }
        String successor = successors.get(allocation);
        return successor == null ? Successors.STANDING : progress.getOrDefault(successor, Successors.BEING_WRITTEN);
    }

    boolean isAwaited(String allocation) {
        return predecessors.containsKey(allocation);
    }

    boolean awaitsPairing(String allocation) {
        return isFirst || removed.contains(allocation);
    }

    boolean isNew(String allocation) {
        return added.contains(allocation);
    }

    void declaredFirst() {
        isFirst = true;
    }

    /** Returns the successor that it had, if it comes back. */
    List<String> add(String allocation) {
        added.add(allocation);
        removed.remove(allocation);
        return forget(allocation);
    }

    /** Those that waited for it need another successor. */
    Set<String> remove(String allocation) {
        Set<String> orphaned = release(allocation);
        removed.addAll(orphaned);
        removed.add(allocation);
        added.remove(allocation);
        return orphaned;
    }

    /** Returns the new allocations that it has used. */
    List<String> pair(List<String> going, List<String> coming) {
        for (int i = 0; i < going.size() && !coming.isEmpty(); i++) {
            String successor = coming.get(i % coming.size());
            successors.put(going.get(i), successor);
            predecessors.put(successor, going.get(i));
        }
        added.clear();
        removed.clear();
        isFirst = false;
        return coming.subList(0, Math.min(going.size(), coming.size()));
    }

    Set<String> follow(String allocation, Successors state) {
        if (!isAwaited(allocation)) {
            return Set.of();
        }
        if (state == Successors.STANDING) {
            return release(allocation);
        }
        return progress.put(allocation, state) == state ? Set.of() : ImmutableSet.copyOf(predecessors.get(allocation));
    }

    /** Returns the successor that it had. */
    List<String> forget(String allocation) {
        String successor = successors.remove(allocation);
        if (successor == null) {
            return List.of();
        }
        predecessors.remove(successor, allocation);
        if (!isAwaited(successor)) {
            progress.remove(successor);
        }
        return List.of(successor);
    }

    void checkInvariants(Set<String> allocations) {
        verify(
                successors.size() == predecessors.size()
                        && predecessors.entries().stream()
                                .allMatch(pair -> pair.getKey().equals(successors.get(pair.getValue()))),
                "the two indexes of pairs differ");
        verify(
                allocations.containsAll(successors.keySet()) && allocations.containsAll(predecessors.keySet()),
                "a forgotten allocation is paired");
    }

    private Set<String> release(String successor) {
        progress.remove(successor);
        Set<String> released = predecessors.removeAll(successor);
        released.forEach(successors::remove);
        return released;
    }
}
