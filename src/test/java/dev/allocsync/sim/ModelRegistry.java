package dev.allocsync.sim;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.consul.Token;
import dev.allocsync.consul.Tokens;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One process's access to the model, in either mode. {@link RegistryContract} holds it to the real ones. */
final class ModelRegistry implements Registry {
    /** Small, so that a few workloads fill several nodes and several batches. */
    private static final int CAPACITY = 5;

    private static final int BATCH_SIZE = 8;
    private static final Token OPERATOR = Token.parse("model", "operator");

    private final ModelConsul consul;
    private final Wire wire;
    private final String cluster;
    private final Layout.@Nullable Policy policy;
    private final Layout.AgentUse agentUse;
    private final Map<String, Location> locations = new HashMap<>();

    /** @param policy null for agent mode */
    ModelRegistry(
            ModelConsul consul, Wire wire, String cluster, Layout.@Nullable Policy policy, Layout.AgentUse agentUse) {
        this.agentUse = agentUse;
        this.consul = consul;
        this.wire = wire;
        this.cluster = cluster;
        this.policy = policy;
    }

    @Override
    public Layout survey() throws ConsulFailure {
        wire.read();
        if (policy == null) {
            consul.create(ModelConsul.AGENT);
            return new Layout(
                    List.of(ModelConsul.AGENT),
                    Layout.Policy.GATHER,
                    0,
                    BATCH_SIZE,
                    1,
                    agentUse,
                    List.of(),
                    OPERATOR,
                    "");
        }
        String first = "allocsync-" + cluster;
        if (!consul.nodes.containsKey(first)) {
            wire.write(false, false, () -> consul.create(first) != null);
        }
        consul.hasUsedAgents |= agentUse == Layout.AgentUse.EACH_NODE;
        return new Layout(
                List.copyOf(consul.nodesOf(cluster).keySet()),
                policy,
                CAPACITY,
                BATCH_SIZE,
                2,
                agentUse,
                members(),
                OPERATOR,
                "operator");
    }

    @Override
    public List<Member> members() {
        return consul.members.values().stream()
                .filter(member -> consul.hasUsedAgents)
                .map(ModelMember::listed)
                .toList();
    }

    @Override
    public Location agentOf(Member member) {
        return new ModelAgent(consul, wire, cluster, consul.members.get(member.name()));
    }

    @Override
    public Location at(String name) {
        return locations.computeIfAbsent(
                name,
                unused -> policy == null
                        ? new ModelAgent(consul, wire, cluster, null)
                        : new ModelNode(consul, wire, cluster, name));
    }

    @Override
    public List<Entry> peek() throws ConsulFailure {
        if (policy == null) {
            return at(ModelConsul.AGENT).read();
        }
        List<Entry> entries = new ArrayList<>();
        records().forEachEntry(cluster, entries::add);
        for (Member member : members()) {
            entries.addAll(at(member.name()).read());
        }
        return entries;
    }

    @Override
    public boolean mayRead(String service) throws ConsulFailure {

        wire.read();
        return true;
    }

    @Override
    public ModelRecords records() {
        return new ModelRecords(consul, wire);
    }

    /** {@link Replica} plays the watches. */
    @Override
    public Watch watch(String location, Runnable onChange) {
        throw new UnsupportedOperationException();
    }

    @Override
    public List<SyncedService> syncedServices() throws ConsulFailure {
        wire.read();
        return List.copyOf(consul.synced);
    }

    /** Why Consul would deny the change, if it would. */
    static @Nullable ConsulFailure denialOf(Change change, Token token, ModelConsul consul) {
        if (consul.deletedTokens.contains(token)) {
            Tokens.end(token);
        }
        return !token.isUsable()
                        || consul.deniedServices.contains(
                                change.entry().definition().name())
                ? new ConsulFailure(ConsulFailure.Kind.DENIED, "Permission denied")
                : null;
    }

    static List<Entry> entriesAt(String name, ModelConsul consul) {
        return consul.nodes.get(name).entries.values().stream()
                .filter(entry -> entry.id().startsWith(Marks.ID_PREFIX))
                .toList();
    }

    static boolean isClearOf(WorkloadKey workload, String cluster, String name, ModelConsul consul) {
        return consul.nodes.containsKey(name)
                && entriesAt(name, consul).stream()
                        .noneMatch(entry ->
                                entry.isOwnedBy(cluster) && entry.workload().equals(workload));
    }

    /** The entry as stored, with the checks that the change sets and removes. */
    static Entry withHealth(Entry stored, Change.SetHealth change) {
        Map<String, Entry.CheckState> checks = new TreeMap<>(Maps.uniqueIndex(stored.checks(), Entry.CheckState::id));
        change.changed().forEach(check -> checks.put(check.id(), check));
        change.surplus().forEach(check -> checks.remove(check.id()));
        return (change.changesTags() ? stored.withDefinition(change.entry().definition()) : stored)
                .withChecks(List.copyOf(checks.values()));
    }

    /** What a registration leaves: it removes only the checks that it knows of, and takes the present tags if they stand. */
    static Entry registered(Change.Register change, @Nullable Entry stored, @Nullable Entry source) {
        Entry entry = change.entry();
        List<Entry.CheckState> checks = new ArrayList<>(entry.checks());
        for (Entry.CheckState check : stored == null ? List.<Entry.CheckState>of() : stored.checks()) {
            if (entry.check(check.id()) == null
                    && change.surplus().stream().noneMatch(gone -> gone.id().equals(check.id()))) {
                checks.add(check);
            }
        }
        return entry.withChecks(checks)
                .withForeign(null)
                .withDefinition(change.withTagsOf(source).entry().definition());
    }
}
