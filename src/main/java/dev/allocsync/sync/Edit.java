package dev.allocsync.sync;

import dev.allocsync.model.Resolved;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a newer spec asks for while the applied one is still in force. Like a {@link Declaration}, it need only say which
 * allocations have changed.
 */
public record Edit(List<Resolved> allocations, boolean complete, Set<String> gone, Terms terms) {

    public enum Strategy {
        /** It is tried first. */
        SAFE,
        IMMEDIATE,
        /** It is invalid, or its allocations cannot be read, so nothing of it is applied. */
        BLOCKED
    }

    /**
     * Services go by their fields here, such as {@code services[0]}.
     *
     * @param source the field that gives the newer spec's allocations
     * @param successors for each service of the applied spec, the one of the newer spec that carries it on
     * @param starting how many Pods it selects that have no IP yet
     * @param passedBefore the {@link EditStatus#passedBefore} of a former leader that held this edit; else empty
     */
    public record Terms(
            Strategy strategy,
            String source,
            Map<String, String> successors,
            int starting,
            Map<String, Integer> passedBefore) {}

    public Edit withoutAllocations() {
        return new Edit(List.of(), false, Set.of(), terms);
    }
}
