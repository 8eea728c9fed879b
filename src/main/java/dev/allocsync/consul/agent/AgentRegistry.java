package dev.allocsync.consul.agent;

import dev.allocsync.consul.BlockingQuery;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.NodeWatch;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Daemons;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Registers with one agent, which probes and syncs to the catalog. */
public final class AgentRegistry implements Registry {
    private static final String LOCATION = "agent";

    private static final Duration WATCH_PAUSE = Duration.ofMillis(50);

    private final ConsulClient client;
    private final AgentNode node;
    private final AgentLocation agent;
    private final NodeRecords records;
    private final WriterMarks marks;

    public AgentRegistry(ConsulClient client, String clusterId, NodeRecords records) {
        this.records = records;
        this.client = client;
        node = new AgentNode(client);
        marks = new WriterMarks(client);
        agent = new AgentLocation(client, client.agent(), clusterId, LOCATION, node, marks);
    }

    @Override
    public Layout survey() throws ConsulFailure {
        Token token = client.operatorToken();
        return new Layout(
                List.of(LOCATION),
                Layout.Policy.GATHER,
                0,
                Integer.MAX_VALUE,
                1,
                Layout.AgentUse.ONE,
                List.of(),
                token,
                marks.of(token));
    }

    @Override
    public Location at(String name) {
        return agent;
    }

    @Override
    public List<Entry> peek() throws ConsulFailure {
        return agent.read();
    }

    @Override
    public boolean mayRead(String service) throws ConsulFailure {
        return client.mayRead(service);
    }

    @Override
    public NodeRecords records() {
        return records;
    }

    @Override
    public void watch(Watcher watcher) {
        Daemons.start("health-watch", () -> {
            try {
                follow(() -> watcher.healthChanged(LOCATION));
            } catch (InterruptedException stopped) {
                Thread.currentThread().interrupt();
            }
        });
    }

    /** The agent's name is unknown only until it has something of ours. */
    @Override
    public Watch watch(String location, Runnable onChange) {
        return node.name()
                .<Watch>map(name -> new NodeWatch(client, name, onChange))
                .orElseGet(() -> new BlockingQuery(
                                client, "/v1/catalog/services", Map.of(), 1, reply -> onChange.run(), failure -> {})
                        .start()::close);
    }

    @Override
    public List<SyncedService> syncedServices() throws ConsulFailure {
        return SyncedService.read(client);
    }

    private void follow(Runnable onChange) throws InterruptedException {
        long index = 0;
        int failures = 0;
        while (true) {
            String path = "/v1/health/node/" + ConsulClient.segment(node.awaitName());
            try {
                // The filter matches nothing: only the index is of interest.
                long next = client.watch(path, Map.of("filter", "CheckID == \"-\""), index, abort -> {})
                        .index();
                index = next < index ? 0 : next;
                failures = 0;
            } catch (ConsulFailure failure) {
                // The read that follows will meet the failure too, and report it.
                index = 0;
                failures++;
            }
            onChange.run();
            Thread.sleep((failures == 0 ? WATCH_PAUSE : Backoff.after(failures, Duration.ofSeconds(5))).toMillis());
        }
    }
}
