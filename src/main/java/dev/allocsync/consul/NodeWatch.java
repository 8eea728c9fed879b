package dev.allocsync.consul;

import java.util.List;
import java.util.Map;

/** Tells when a node's services or checks may have changed, and once at its start, until it is closed. */
public final class NodeWatch implements Registry.Watch {
    /** This bounds the repairs, should another tool undo each at once. */
    private static final double QUERIES_PER_SECOND = 5;

    private final List<BlockingQuery> queries;

    public NodeWatch(ConsulClient client, String node, Runnable onChange) {
        String name = ConsulClient.segment(node);
        queries = List.of(
                start(client, "/v1/catalog/node-services/" + name, "ID", onChange),
                start(client, "/v1/health/node/" + name, "CheckID", onChange));
    }

    @Override
    public void close() {
        queries.forEach(BlockingQuery::close);
    }

    /** The filter matches nothing, since only the waking is of interest. A failure is left to the next resync. */
    private static BlockingQuery start(ConsulClient client, String path, String field, Runnable onChange) {
        return new BlockingQuery(
                        client,
                        path,
                        Map.of("filter", field + " == \"-\""),
                        QUERIES_PER_SECOND,
                        reply -> onChange.run(),
                        failure -> {})
                .start();
    }
}
