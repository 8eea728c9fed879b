package dev.allocsync.sync;

import dev.allocsync.consul.Member;
import org.jspecify.annotations.Nullable;

/**
 * How a location can be written at one moment.
 *
 * @param isOpen whether it has been read, and its last read did not fail
 * @param agent the member to call; null unless the route is {@link Route#MEMBER}
 * @param changedAt when its member last joined, failed or restarted; 0 if it has not since this process began
 */
public record LocationView(
        String name, Route route, boolean isOpen, @Nullable Member agent, long changedAt) {
    public enum Route {
        CATALOG_NODE,
        /** The one agent of agent mode. */
        LONE_AGENT,
        /** A member whose agent is called. */
        MEMBER,
        /** A member that has failed or left. Its node is written through the catalog, and nothing undoes that. */
        DEAD_MEMBER,
        /** A member that lives but cannot be called. Its node is written through the catalog too. */
        UNREACHABLE_MEMBER,
        /** A member whose route has changed, and that has yet to be read by the new one. */
        UNREAD_MEMBER
    }

    /** Whether its entries are an agent's, which probes them itself. */
    public boolean isAgent() {
        return route != Route.CATALOG_NODE;
    }

    public boolean isMember() {
        return isAgent() && route != Route.LONE_AGENT;
    }

    public boolean isWritable() {
        return isOpen && route != Route.UNREAD_MEMBER;
    }

    /** A live agent would undo what is registered behind its back. */
    public boolean takesRegistrations() {
        return route != Route.UNREAD_MEMBER && route != Route.UNREACHABLE_MEMBER;
    }

    public boolean hasTransactions() {
        return route != Route.LONE_AGENT && route != Route.MEMBER;
    }

    /** Whether the cache follows the checks of its entries. */
    public boolean isHealthKnown() {
        return isOpen && (!isMember() || route == Route.MEMBER);
    }
}
