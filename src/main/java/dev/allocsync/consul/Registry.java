package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import java.util.List;
import java.util.function.Consumer;

/** Consul's record of instances, as one mode keeps it. It is safe on any thread. */
public interface Registry {
    /** Finds out which locations there are. It may write, to set up what the mode needs. */
    Layout survey() throws ConsulFailure;

    /** A location of the last survey, or a new one that the layout allows. Reading that one creates it. */
    Location at(String name);

    /** Every entry whose ID has our prefix. It never writes, so an empty answer may mean that the token sees nothing. */
    List<Entry> peek() throws ConsulFailure;

    /** Whether a listing would show the service. A token that may not read it gets empty answers, not errors. */
    boolean mayRead(String service) throws ConsulFailure;

    /** It works in every mode, since any install may guard another. */
    NodeRecords records();

    /** Removes what the mode itself put into Consul, unless something is still registered there. */
    default void retire() throws ConsulFailure {}

    /** Tells the name of a location whenever Consul itself may have changed a check there, or stops answering. */
    default void watchHealth(Consumer<String> onChange) {}
}
