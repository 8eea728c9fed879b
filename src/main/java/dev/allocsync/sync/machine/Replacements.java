package dev.allocsync.sync.machine;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Pairs each allocation that an edit removes with a new one, and keeps the old until the new one is registered. */
final class Replacements {
    private final Map<String, String> successors = new HashMap<>(0);
    private final ListMultimap<String, String> predecessors = ArrayListMultimap.create(0, 1);

    boolean hasSuccessor(String allocation) {
        return successors.containsKey(allocation);
    }

    boolean isAwaited(String allocation) {
        return predecessors.containsKey(allocation);
    }

    void pair(String going, String coming) {
        successors.put(going, coming);
        predecessors.put(coming, going);
    }

    List<String> release(String successor) {
        List<String> released = isAwaited(successor) ? predecessors.removeAll(successor) : List.of();
        released.forEach(going -> successors.remove(going, successor));
        return released;
    }

    void forget(String allocation) {
        successors.remove(allocation);
    }
}
