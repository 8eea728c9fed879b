package dev.allocsync.consul;

import java.util.List;

/**
 * Where instances can be registered, and how.
 *
 * @param locations the install's catalog nodes, or its one agent. The first always exists
 * @param capacity how many instances fill a catalog node, under a policy that spreads
 * @param batchSize how many services and checks one transaction holds
 * @param lanes how many transactions at once make one catalog node faster
 * @param members the agents that may hold instances besides
 * @param token the operator's own
 * @param agentMark of the entries that are registered with an agent under that token
 */
public record Layout(
        List<String> locations,
        Policy policy,
        int capacity,
        int batchSize,
        int lanes,
        AgentUse agentUse,
        List<Member> members,
        Token token,
        String agentMark) {
    public enum Policy {
        /** Everything is at the first location, since nobody has chosen otherwise. */
        STAY,
        /** Everything is at the first location, or moves there. */
        GATHER,
        /** New instances go to further locations as those before fill up. */
        FILL,
        /** The same, and instances move from a location that is overfull. */
        BALANCE;

        public boolean spreads() {
            return this == FILL || this == BALANCE;
        }
    }

    public enum AgentUse {
        /** Instances belong on catalog nodes. Any that a member has are taken back. */
        NONE,
        /** The first location is an agent, and there is no other. */
        ONE,
        /** An instance belongs on the agent of its machine, if there is one. */
        EACH_NODE
    }

    public String nameOf(int number) {
        return number == 0 ? locations.get(0) : locations.get(0) + "." + number;
    }

    public int numberOf(String location) {
        String first = locations.get(0);
        return location.equals(first) ? 0 : Integer.parseInt(location.substring(first.length() + 1));
    }
}
