package dev.allocsync.consul;

import java.util.List;

/**
 * Where instances can be registered, and how.
 *
 * @param locations the first one always exists
 * @param capacity how many instances fill a location, under a policy that spreads
 * @param probesNetwork whether Consul runs the HTTP, TCP and gRPC probes, so that the operator must not
 * @param hasTransactions whether a batch is one request
 * @param batchSize how many services and checks one write should hold, so that it ends soon
 * @param lanes how many writes at once make one location faster
 * @param token the operator's own
 * @param writerMark of the entries written with that token; empty where it does not matter which token wrote
 */
public record Layout(
        List<String> locations,
        Policy policy,
        int capacity,
        boolean probesNetwork,
        boolean hasTransactions,
        int batchSize,
        int lanes,
        Token token,
        String writerMark) {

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

    public String nameOf(int number) {
        return number == 0 ? locations.get(0) : locations.get(0) + "." + number;
    }

    public int numberOf(String location) {
        String first = locations.get(0);
        return location.equals(first) ? 0 : Integer.parseInt(location.substring(first.length() + 1));
    }
}
