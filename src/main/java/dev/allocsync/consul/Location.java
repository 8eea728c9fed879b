package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A catalog node or an agent. It may be written from several threads at once, for distinct instances, while one
 * thread reads it.
 */
public interface Location {
    /**
     * What became of a change: done, unless there is a failure.
     *
     * @param stored the entry as Consul now has it, if the change was done and was no removal
     */
    record Outcome(Change change, Entry stored, @Nullable ConsulFailure failure) {
        public static Outcome done(Change change, Entry stored) {
            return new Outcome(change, stored, null);
        }

        public static Outcome failed(Change change, ConsulFailure failure) {
            return new Outcome(change, change.entry(), failure);
        }
    }

    /**
     * Every entry whose ID has our prefix, owned or not. It fails if the token could not see the location, and may write
     * to find that out. Where it can, it also keeps the writes that got no answer before it began from landing later.
     */
    List<Entry> read() throws ConsulFailure;

    /** Those of the entries whose checks Consul has changed by itself, as they are now. */
    default List<Entry> changedHealth(List<Entry> entries) throws ConsulFailure {
        return List.of();
    }

    /** Whether a consistent read shows that it has no entry of the workload. It reads that workload's entries alone. */
    boolean isClearOf(WorkloadKey workload) throws ConsulFailure;

    /** Applies changes to distinct instances, in order. It gives no outcome for those that follow an outage. */
    List<Outcome> write(List<? extends Change> changes, Token token);

    /**
     * Writes under the operator's token, without the Lease. It fails unless the first node is still as in that reading.
     * It needs transactions.
     */
    default List<Outcome> writeFenced(List<Change.SetHealth> changes, FirstNode fence) {
        throw new UnsupportedOperationException();
    }

    /** Removes the location if nothing at all is registered there, and tells whether it is gone. */
    default boolean remove() throws ConsulFailure {
        return false;
    }
}
