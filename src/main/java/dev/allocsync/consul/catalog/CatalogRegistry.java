package dev.allocsync.consul.catalog;

import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Spread;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** Writes straight to the catalog, on nodes of the install's own. The operator does the probing. */
public final class CatalogRegistry implements Registry {
    /** With two transactions in flight, Consul works on one while the next is encoded. */
    private static final int LANES = 2;

    /** From Consul 1.9 on, a write costs as much as all the checks on its node. Up to about here that is little. */
    private static final int CAPACITY = 250;

    private final ConsulClient client;
    private final String clusterId;
    private final CatalogNodes nodes;
    private final NodeRecords records;
    private final Map<String, Location> locations = new ConcurrentHashMap<>();

    /** @param isNewInstall whether no workload had our finalizer when this replica began to lead */
    public CatalogRegistry(ConsulClient client, String clusterId, Spread spread, BooleanSupplier isNewInstall) {
        this.client = client;
        this.clusterId = clusterId;
        nodes = new CatalogNodes(client, clusterId, spread, isNewInstall);
        records = new CatalogRecords(client, clusterId, nodes);
    }

    @Override
    public Layout survey() throws ConsulFailure {
        Token token = client.operatorToken();
        return new Layout(
                nodes.survey(), nodes.policy(), CAPACITY, false, true, Transactions.MAX_OPERATIONS, LANES, token, "");
    }

    @Override
    public Location at(String name) {
        return locations.computeIfAbsent(name, unused -> new CatalogLocation(client, clusterId, nodes, name));
    }

    @Override
    public List<Entry> peek() throws ConsulFailure {
        List<Entry> entries = new ArrayList<>();
        nodes.forEachEntry(entries::add);
        return entries;
    }

    @Override
    public NodeRecords records() {
        return records;
    }

    @Override
    public boolean mayRead(String service) throws ConsulFailure {
        return client.mayRead(service);
    }

    @Override
    public void retire() throws ConsulFailure {
        nodes.deleteAll();
    }
}
