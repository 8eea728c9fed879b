package dev.allocsync.consul.catalog;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.Lists;
import dev.allocsync.consul.CheckJson;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.NodeJson;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.Spread;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import dev.allocsync.model.ReachableCheck;
import dev.allocsync.model.TriedInstance;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the records in node meta and node checks, for which write on the node is right enough. */
public final class CatalogRecords implements NodeRecords {
    private final ConsulClient client;
    private final Map<String, CatalogNodes> installs = new ConcurrentHashMap<>();

    public CatalogRecords(ConsulClient client) {
        this.client = client;
    }

    CatalogRecords(ConsulClient client, String clusterId, CatalogNodes own) {
        this(client);
        installs.put(clusterId, own);
    }

    @Override
    public List<String> installs() throws ConsulFailure {
        return client
                .list(
                        "/v1/catalog/nodes",
                        Map.of("filter", "Node matches " + Json.literal("^allocsync-[a-z0-9-]{1,32}$")),
                        new TypeReference<List<NodeJson>>() {})
                .orElse(List.of())
                .stream()
                .flatMap(node -> Stream.ofNullable(node.metaOrNone().get(Marks.CLUSTER))
                        .filter(id -> node.node().equals("allocsync-" + id)))
                .toList();
    }

    @Override
    public boolean mayWrite(String clusterId) throws ConsulFailure {
        return client.mayWriteNode(nodesOf(clusterId).first());
    }

    @Override
    public void mark(String clusterId, String guard, List<TriedInstance> instances, Entry.@Nullable CheckState onlyIf)
            throws ConsulFailure {
        List<Operation> operations = new ArrayList<>();
        if (onlyIf != null) {
            operations.add(requiring(nodesOf(clusterId), onlyIf));
        }
        String why =
                "Its own allocsync does not answer, and it no longer accepts connections from the cluster " + guard;
        for (TriedInstance instance : instances) {
            operations.add(Operation.on(
                    instance.isMarked() ? Operation.Verb.SET : Operation.Verb.DELETE,
                    instance,
                    ReachableCheck.of(instance.id(), guard, why)));
        }
        TxnAnswer.toAllOf(operations, client);
    }

    @Override
    public FirstNode read(String clusterId) throws ConsulFailure {
        CatalogNodes nodes = nodesOf(clusterId);
        // The node is read last. A change of owner removes the claim too, which must not look like a rejection.
        List<CheckJson> checks = client.list(
                        "/v1/health/node/" + ConsulClient.segment(nodes.first()),
                        Map.of("consistent", "", "filter", "ServiceID == \"\""),
                        new TypeReference<List<CheckJson>>() {})
                .orElse(List.of());
        return new FirstNode(
                nodes.findFirst(),
                checks.stream().collect(toMap(CheckJson::checkId, CheckJson::toState)),
                client.hasConditionalWrites());
    }

    @Override
    public void update(String clusterId, Update update) throws ConsulFailure {
        CatalogNodes nodes = nodesOf(clusterId);
        List<String> names = update.onEveryNode() ? nodes.visible() : List.of(nodes.first());
        // The first node is marked first and cleared last, so that it alone tells whether any node may be marked.
        for (String name : update.set().isEmpty() ? Lists.reverse(names) : names) {
            try {
                send(nodes, name, update);
            } catch (ConsulFailure failure) {
                throw nodes.needingRule(name, failure, "write");
            }
        }
    }

    @Override
    public void forEachEntry(String clusterId, Consumer<Entry> action) throws ConsulFailure {
        nodesOf(clusterId).forEachEntry(action);
    }

    private void send(CatalogNodes nodes, String name, Update update) throws ConsulFailure {
        FirstNode fence = update.fence();
        List<Operation> operations = new ArrayList<>();
        if (fence != null && update.owner() != null) {
            operations.add(nodes.owning(fence.node(), update.owner()));
        } else if (fence != null && fence.canFence()) {
            operations.add(Operation.fence(fence));
        }
        Entry.CheckState condition = update.onlyIf();
        if (condition != null) {
            operations.add(requiring(nodes, condition));
        }
        update.set().forEach(check -> operations.add(Operation.onNode(Operation.Verb.SET, name, check, null)));
        for (String id : update.remove()) {
            operations.add(Operation.onNode(
                    Operation.Verb.DELETE, name, new Entry.CheckState(id, "", Health.PASSING, "", "", 0), null));
        }
        TxnAnswer.toAllOf(operations, client, fence != null && fence.canFence());
    }

    private Operation requiring(CatalogNodes nodes, Entry.CheckState check) {
        return client.hasConditionalWrites()
                ? Operation.onNode(Operation.Verb.SET, nodes.first(), check, check.version())
                : Operation.onNode(Operation.Verb.GET, nodes.first(), check, null);
    }

    private CatalogNodes nodesOf(String clusterId) {
        return installs.computeIfAbsent(clusterId, peer -> new CatalogNodes(client, peer, Spread.AUTO, () -> false));
    }
}
