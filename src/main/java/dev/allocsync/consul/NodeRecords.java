package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Owner;
import dev.allocsync.model.ReachableCheck;
import dev.allocsync.model.TriedInstance;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads and writes what installs record on their catalog nodes, their own and their peers'. Safe on any thread. */
public interface NodeRecords {
    /**
     * A change to an install's nodes. It is done in one transaction on each node.
     *
     * @param fence it fails unless the first node is still as in this reading. That makes it safe without the Lease
     * @param owner becomes the first node's, which is created if need be
     * @param onlyIf it fails unless the first node still has this check, unchanged
     * @param onEveryNode whether the checks are set and removed on the extra nodes too
     */
    record Update(
            @Nullable FirstNode fence,
            @Nullable Owner owner,
            Entry.@Nullable CheckState onlyIf,
            List<Entry.CheckState> set,
            List<String> remove,
            boolean onEveryNode) {

        /** @param claim must still stand, and is removed */
        public static Update setOwner(FirstNode seen, Owner owner, Entry.@Nullable CheckState claim) {
            return new Update(seen, owner, claim, List.of(), claim == null ? List.of() : List.of(claim.id()), false);
        }

        public static Update add(Entry.CheckState check) {
            return new Update(null, null, null, List.of(check), List.of(), false);
        }

        public static Update add(Entry.CheckState check, Entry.CheckState onlyIf) {
            return new Update(null, null, onlyIf, List.of(check), List.of(), false);
        }

        public static Update addEverywhere(Entry.CheckState check, Entry.CheckState onlyIf) {
            return new Update(null, null, onlyIf, List.of(check), List.of(), true);
        }

        public static Update remove(List<String> ids, @Nullable FirstNode fence) {
            return new Update(
                    fence, null, null, List.of(), ids, ids.stream().anyMatch(id -> id.startsWith(FirstNode.DARK)));
        }
    }

    /** How many instances one call of {@link #mark} takes. */
    int MOST_MARKS = 60;

    /** The cluster ids of all installs whose first node the token sees. */
    List<String> installs() throws ConsulFailure;

    /** Whether the token may write that install's first node. It changes nothing. */
    boolean mayWrite(String clusterId) throws ConsulFailure;

    FirstNode read(String clusterId) throws ConsulFailure;

    void update(String clusterId, Update update) throws ConsulFailure;

    /**
     * Gives each instance the guard's {@link ReachableCheck} or takes that off, as the instance says, in one transaction.
     *
     * @param onlyIf as in an {@link Update}
     */
    void mark(String clusterId, String guard, List<TriedInstance> instances, Entry.@Nullable CheckState onlyIf)
            throws ConsulFailure;

    /** Reads that install's catalog nodes one by one, so that a large one need not fit in memory. */
    void forEachEntry(String clusterId, Consumer<Entry> action) throws ConsulFailure;
}
