package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import java.util.List;
import java.util.Set;

/** Consul's record of instances, as one mode keeps it. It is safe on any thread. */
public interface Registry {
    /** Hears of what Consul changes by itself. It is called on threads of the registry's, and must not block. */
    interface Watcher {
        /** A check may have changed at that location, or Consul has stopped answering. */
        void healthChanged(String location);

        /** The IDs of all instances that have a check which does not pass, on any member. */
        void failing(Set<String> instances);

        void membersChanged();
    }

    interface Watch extends AutoCloseable {
        @Override
        void close();
    }

    /** Finds out which locations there are. It may write, to set up what the mode needs. */
    Layout survey() throws ConsulFailure;

    /**
     * A location of the last survey, or a new one that the layout allows. Reading that one creates it. For a member's
     * name it is that agent's node in the catalog, which is read and written without calling the agent.
     */
    Location at(String name);

    /** The members that may hold instances of this install. It never writes. */
    default List<Member> members() throws ConsulFailure {
        return List.of();
    }

    default Location agentOf(Member member) {
        throw new UnsupportedOperationException();
    }

    /** Every entry whose ID has our prefix. It never writes, so an empty answer may mean that the token sees nothing. */
    List<Entry> peek() throws ConsulFailure;

    /** Whether a listing would show the service. A token that may not read it gets empty answers, not errors. */
    boolean mayRead(String service) throws ConsulFailure;

    /** It works in every mode, since any install may guard another. */
    NodeRecords records();

    /** Removes what the mode itself put into Consul, unless something is still registered there. */
    default void retire() throws ConsulFailure {}

    default void watch(Watcher watcher) {}

    /** Tells when anything may have changed at the location, whoever changed it. The listener must not block. */
    Watch watch(String location, Runnable onChange);

    /** What the catalog syncs of consul-k8s hold, as far as the token sees. */
    List<SyncedService> syncedServices() throws ConsulFailure;
}
