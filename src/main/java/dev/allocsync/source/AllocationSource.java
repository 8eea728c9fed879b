package dev.allocsync.source;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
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

    /** How many Pods it selects that have no IP yet, and so are no allocations. It looks at all of them. */
    default int starting() {
        return 0;
    }

    @Override
    default void close() {}

    /**
     * @param complete whether these are all; else they are those that may have changed since the last read
     * @param gone unless it is complete, the names that may have gone
     * @param problem why none can be registered; the allocations then only keep what they have
     * @param known false while a cache is filling or forbidden: Consul must then be left as it is
     * @param notices all that the source has at present, as in {@link Desired}
     */
    record Found(
            List<Allocation> allocations,
            boolean complete,
            Set<String> gone,
            @Nullable Problem problem,
            boolean known,
            List<String> notices) {

        public static Found all(List<Allocation> allocations, @Nullable Problem problem) {
            return new Found(allocations, true, Set.of(), problem, true, List.of());
        }

        public static Found changes(List<Allocation> allocations, Set<String> gone) {
            return new Found(allocations, false, gone, null, true, List.of());
        }

        public static Found unchanged(@Nullable Problem problem) {
            return new Found(List.of(), false, Set.of(), problem, true, List.of());
        }

        public static Found unknown(Problem why) {
            return new Found(List.of(), false, Set.of(), why, false, List.of());
        }

        /** There is nothing to register, which is a problem of that field. What was registered goes. */
        static Found none(String field, String cause) {
            return all(List.of(), Problem.at(Reason.ALLOCATION_UNRESOLVED, field, cause));
        }

        Found withNotices(List<String> current) {
            return new Found(allocations, complete, gone, problem, known, current);
        }

        /** For a complete answer: everything at once, whatever memory it takes. */
        public Desired resolveWith(Resolver resolver) {
            return resolver.resolve(allocations, problem).withNotices(notices);
        }

        /** Has the resolver forget what is gone, and returns those names. */
        public Set<String> removeGoneFrom(Resolver resolver) {
            return complete ? resolver.retain(allocations) : resolver.remove(gone);
        }
    }
}
