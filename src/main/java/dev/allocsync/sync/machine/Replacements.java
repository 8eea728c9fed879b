package dev.allocsync.sync.machine;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.allocsync.plan.Replacement;
import dev.allocsync.plan.Successors;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Pairs each allocation that an edit of one workload removes with one that the same edit adds, so that the old entries
 * can wait for the new. Allocations go by their names here. Each change returns those whose view it has changed.
 */
final class Replacements {
    // The pairs, in both directions.
    private final Map<String, String> successors = new HashMap<>(0);
    private final SetMultimap<String, String> predecessors = LinkedHashMultimap.create(0, 1);

    /** By successor, once it has been decided on. */
    private final Map<String, Successors> progress = new HashMap<>(0);

    /** By each allocation that an edit has removed. It lacks those that went before this process led. */
    private final Map<String, Boolean> wasListed = new HashMap<>(0);

    /** Whether the allocation that was last added is listed, which is the best guess for those. */
    private boolean listsAllocations;

    // What edits have done since the last pairing, which waits until all of Consul has been read.
    private final Set<String> added = new HashSet<>(0);
    private final Set<String> removed = new HashSet<>(0);
    private boolean isFirstDeclaration;
    private boolean hasLostSuccessor;

    /**
     * For an allocation that is gone.
     *
     * @param isLoaded whether each location has been read or has failed to be, so that waiting helps no longer
     */
    Replacement of(String allocation, boolean isLoaded) {
        String successor = successors.get(allocation);
        if (successor == null && !awaitsPairing(allocation)) {
            return Replacement.NONE;
        }
        Successors unpaired = isLoaded ? Successors.LACKING : Successors.BEING_WRITTEN;
        return new Replacement(
                successor == null ? unpaired : progressOf(successor),
                wasListed.getOrDefault(allocation, listsAllocations));
    }

    boolean isAwaited(String allocation) {
        return predecessors.containsKey(allocation);
    }

    Successors progressOf(String successor) {
        return progress.getOrDefault(successor, Successors.BEING_WRITTEN);
    }

    boolean awaitsPairing(String allocation) {
        return (hasLostSuccessor || !added.isEmpty()) && (isFirstDeclaration || removed.contains(allocation));
    }

    boolean maySucceed(String allocation) {
        return hasLostSuccessor || added.contains(allocation);
    }

    /** Any allocation that it lacks may have been replaced. */
    void declaredFirst() {
        isFirstDeclaration = true;
    }

    List<String> add(String allocation, boolean isListed) {
        listsAllocations = isListed;
        added.add(allocation);
        removed.remove(allocation);
        return forget(allocation);
    }

    /** Those that waited for it need another successor, which need not be new. */
    Set<String> remove(String allocation, boolean isListed) {
        Set<String> released = release(allocation);
        hasLostSuccessor |= !released.isEmpty();
        removed.addAll(released);
        removed.add(allocation);
        added.remove(allocation);
        wasListed.put(allocation, isListed);
        return released;
    }

    List<String> pair(List<String> going, List<String> coming) {
        for (int i = 0; i < going.size() && !coming.isEmpty(); i++) {
            String successor = coming.get(i % coming.size());
            successors.put(going.get(i), successor);
            predecessors.put(successor, going.get(i));
            wasListed.putIfAbsent(going.get(i), listsAllocations);
        }
        added.clear();
        removed.clear();
        isFirstDeclaration = false;
        hasLostSuccessor = false;
        return ImmutableList.copyOf(Iterables.concat(going, Iterables.limit(coming, going.size())));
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

    /** For one that is back, or has no entry left. */
    List<String> forget(String allocation) {
        wasListed.remove(allocation);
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
