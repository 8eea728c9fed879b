package dev.allocsync.source;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Problem;
import dev.allocsync.resolve.Resolver;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where one version of a workload gets its allocations. It wakes the workload when they may have changed, and is read
 * by one thread at a time. {@link Sources#open} chooses the kind.
 */
public interface AllocationSource extends AutoCloseable {
    /**
     * Never waits.
     *
     * @param all whether every allocation is wanted, as it must be at first and after an answer that was unknown
     */
    Found read(boolean all);

    @Override
    default void close() {}

    /**
     * @param complete whether these are all; else they are those that may have changed since the last read
     * @param gone unless it is complete, the names that may have gone
     * @param problem why none can be registered; the allocations then only keep what they have
     * @param known false while a cache is filling or forbidden: Consul must then be left as it is
     */
    record Found(
            List<Allocation> allocations,
            boolean complete,
            Set<String> gone,
            @Nullable Problem problem,
            boolean known) {

        public static Found all(List<Allocation> allocations, @Nullable Problem problem) {
            return new Found(allocations, true, Set.of(), problem, true);
        }

        public static Found changes(List<Allocation> allocations, Set<String> gone) {
            return new Found(allocations, false, gone, null, true);
        }

        public static Found unchanged(@Nullable Problem problem) {
            return new Found(List.of(), false, Set.of(), problem, true);
        }

        public static Found unknown(Problem why) {
            return new Found(List.of(), false, Set.of(), why, false);
        }

        /** Has the resolver forget what is gone, and returns those names. */
        public Set<String> removeGoneFrom(Resolver resolver) {
            return complete ? resolver.retain(allocations) : resolver.remove(gone);
        }
    }
}
