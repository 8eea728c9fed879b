package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Consul's record of instances. It hides the mode. One thread calls it, {@link #awaitHealthChange} aside. */
public interface Registry {
    /** What became of a change: done, unless there is a failure. */
    record Outcome(Change change, @Nullable ConsulFailure failure) {}

    /** Every entry whose ID has our prefix, owned or not. Fails if the token could not see them; may write to find out. */
    List<Entry> read() throws ConsulFailure;

    /** Like {@link #read}, but never writes, so an empty answer may mean that the token sees nothing. */
    default List<Entry> peek() throws ConsulFailure {
        return read();
    }

    /** Applies changes to distinct instances. It gives no outcome for one that follows an outage, or must be planned again. */
    List<Outcome> write(List<? extends Change> changes, Token token);

    /** Removes what the mode itself put into Consul, unless something is still registered there. */
    default void retire() throws ConsulFailure {}

    /** How many changes take a small fraction of a second. */
    int changesPerTurn();

    /** For a workload of this size. Each turn plans all of it, which may cost as much as the writes. */
    default int changesPerTurn(int instances) {
        return changesPerTurn();
    }

    /** Whether Consul runs the HTTP, TCP and gRPC probes, so that the operator must not. */
    boolean probesNetwork();

    /** The mark of entries written with this token; empty where it does not matter which token wrote. */
    String writerMark(Token token) throws ConsulFailure;

    /** Those of the entries whose checks Consul has changed by itself, as they are now. */
    List<Entry> changedHealth(Collection<Entry> entries) throws ConsulFailure;

    /** Blocks until {@link #changedHealth} may have news. */
    void awaitHealthChange() throws ConsulFailure, InterruptedException;
}
