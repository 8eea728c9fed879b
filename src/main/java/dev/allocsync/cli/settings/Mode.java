package dev.allocsync.cli.settings;

import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Spread;
import dev.allocsync.consul.agent.AgentRegistry;
import dev.allocsync.consul.catalog.CatalogRecords;
import dev.allocsync.consul.catalog.CatalogRegistry;
import java.util.function.BooleanSupplier;

/** Where instances are written, and who probes them. */
public enum Mode {
    CATALOG,
    AGENT;

    /** @param isNewInstall whether no workload had our finalizer when this replica began to lead */
    public Registry open(ConsulClient client, String clusterId, Spread spread, BooleanSupplier isNewInstall) {
        return this == CATALOG
                ? new CatalogRegistry(client, clusterId, spread, isNewInstall)
                : new AgentRegistry(client, clusterId, new CatalogRecords(client));
    }

    /** For a command that takes the install as it finds it. */
    public Registry open(ConsulClient client, String clusterId) {
        return open(client, clusterId, Spread.AUTO, () -> false);
    }
}
