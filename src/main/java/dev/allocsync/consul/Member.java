package dev.allocsync.consul;

import dev.allocsync.model.Text;

/**
 * A Consul agent, as the cluster's gossip knows it.
 *
 * @param name also that of its node in the catalog
 * @param id changes when the agent loses its data
 */
public record Member(String name, String address, String id, State state) {
    public enum State {
        ALIVE,
        /** It does not answer the others. The catalog keeps its instances, critical by the node's own check. */
        FAILED,
        /** It has left, and the catalog drops its node. */
        GONE
    }

    public Member gone() {
        return new Member(name, address, id, State.GONE);
    }

    @Override
    public String toString() {
        return "the agent " + Text.quote(name) + " at " + address;
    }
}
