package dev.allocsync.cli.settings;

import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Spread;
import dev.allocsync.consul.agent.AgentRegistry;
import dev.allocsync.consul.agent.MemberAgents;
import dev.allocsync.consul.catalog.CatalogRecords;
import dev.allocsync.consul.catalog.CatalogRegistry;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;

/** Where instances are written, and who probes them. */
public enum Mode {
    CATALOG,
    AGENT,
    NODES;

    /** Whether the install has catalog nodes of its own, which also say who owns its cluster id. */
    public boolean hasCatalogNodes() {
        return this != AGENT;
    }

    /**
     * @param agentPort empty for that of {@code CONSUL_HTTP_ADDR}
     * @param isNewInstall whether no workload had our finalizer when this replica began to lead
     */
    public Registry open(
            ConsulClient client, String clusterId, Spread spread, OptionalInt agentPort, BooleanSupplier isNewInstall) {
        return hasCatalogNodes()
                ? new CatalogRegistry(
                        client,
                        clusterId,
                        spread,
                        isNewInstall,
                        new MemberAgents(client, clusterId, agentPort),
                        this == NODES ? Layout.AgentUse.EACH_NODE : Layout.AgentUse.NONE)
                : new AgentRegistry(client, clusterId, new CatalogRecords(client));
    }

    /** For a command that takes the install as it finds it, and calls no member. */
    public Registry open(ConsulClient client, String clusterId) {
        return open(client, clusterId, Spread.AUTO, OptionalInt.empty(), () -> false);
    }
}
