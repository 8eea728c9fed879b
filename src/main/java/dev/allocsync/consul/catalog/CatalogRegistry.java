package dev.allocsync.consul.catalog;

import static java.util.stream.Collectors.toSet;

import dev.allocsync.consul.Agents;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.NodeWatch;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Spread;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/**
 * Writes straight to the catalog, on nodes of the install's own, where the operator does the probing. In nodes mode
 * those nodes have only what no agent takes.
 */
public final class CatalogRegistry implements Registry {
    /** With two transactions in flight, Consul works on one while the next is encoded. */
    private static final int LANES = 2;

    /** From Consul 1.9 on, a write costs as much as all the checks on its node. Up to about here that is little. */
    private static final int CAPACITY = 250;

    private final ConsulClient client;
    private final String clusterId;
    private final CatalogNodes nodes;
    private final NodeRecords records;
    private final Agents agents;
    private final Layout.AgentUse agentUse;
    private final Map<String, Location> locations = new ConcurrentHashMap<>();
    private volatile boolean mayHaveLeftovers = true;

    /**
     * @param isNewInstall whether no workload had our finalizer when this replica began to lead
     * @param agents are left alone, unless they are to be used or once were
     */
    public CatalogRegistry(
            ConsulClient client,
            String clusterId,
            Spread spread,
            BooleanSupplier isNewInstall,
            Agents agents,
            Layout.AgentUse agentUse) {
        this.client = client;
        this.clusterId = clusterId;
        this.agents = agents;
        this.agentUse = agentUse;
        nodes = new CatalogNodes(client, clusterId, spread, isNewInstall);
        records = new CatalogRecords(client, clusterId, nodes);
    }

    @Override
    public Layout survey() throws ConsulFailure {
        Token token = client.operatorToken();
        List<String> own = nodes.survey();
        if (usesAgents() || (mayHaveLeftovers && agents.hasLeftovers())) {
            nodes.recordAgents();
        }
        mayHaveLeftovers = false;
        List<Member> members = nodes.hasUsedAgents() ? listMembers() : List.of();
        Set<String> names = members.stream().map(Member::name).collect(toSet());
        locations.keySet().removeIf(name -> !nodes.isOwn(name) && !names.contains(name));
        return new Layout(
                own,
                nodes.policy(),
                CAPACITY,
                Transactions.MAX_OPERATIONS,
                LANES,
                agentUse,
                members,
                token,
                members.isEmpty() ? "" : agents.markOf(token));
    }

    @Override
    public Location at(String name) {
        return locations.computeIfAbsent(name, unused -> new CatalogLocation(client, clusterId, nodes, name));
    }

    @Override
    public List<Member> members() throws ConsulFailure {
        return usesAgents() || CatalogNodes.recordsAgents(nodes.findFirst()) ? listMembers() : List.of();
    }

    @Override
    public Location agentOf(Member member) {
        return agents.of(member);
    }

    @Override
    public List<Entry> peek() throws ConsulFailure {
        List<Entry> entries = new ArrayList<>();
        nodes.forEachEntry(entries::add);
        for (Member member : members()) {
            entries.addAll(at(member.name()).read());
        }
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

    @Override
    public void watch(Watcher watcher) {
        if (usesAgents()) {
            agents.watch(watcher);
        }
    }

    @Override
    public Watch watch(String location, Runnable onChange) {
        return new NodeWatch(client, location, onChange);
    }

    @Override
    public List<SyncedService> syncedServices() throws ConsulFailure {
        return SyncedService.read(client);
    }

    private boolean usesAgents() {
        return agentUse == Layout.AgentUse.EACH_NODE;
    }

    private List<Member> listMembers() throws ConsulFailure {
        List<Member> members = agents.members();
        if (members.isEmpty() && usesAgents()) {
            // The one that answers is a member itself.
            throw new ConsulFailure(ConsulFailure.Kind.DENIED, "Consul shows no agent")
                    .needing("node_prefix", "", "read");
        }
        return members.stream().filter(member -> !nodes.isOwn(member.name())).toList();
    }
}
