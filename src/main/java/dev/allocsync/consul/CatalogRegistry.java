package dev.allocsync.consul;

import dev.allocsync.model.Entry;
import dev.allocsync.plan.Change;
import dev.allocsync.threads.Daemons;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/** Writes straight to the catalog, in transactions, on a node of the operator's own. */
final class CatalogRegistry implements Registry {
    /** Consul insists on a node address. Every instance has its own, so nothing dials this one. */
    private static final String NODE_ADDRESS = "127.0.0.1";

    private static final int WORTH_SPLITTING = 128;

    /** Other workloads wait for about half a second behind this many changes. */
    private static final int LONGEST_TURN = 2048;

    private final Executor secondLane = Executors.newSingleThreadExecutor(Daemons.named("sync-second"));
    private final ConsulClient client;
    private final String node;
    private final NodeCatalog catalog;
    private final Versions versions = new Versions();
    private final Revocations revocations;

    private record Registration(
            String node,
            String address,
            boolean skipNodeUpdate,
            @Nullable ServiceJson service,
            @Nullable List<CheckJson> checks) {}

    private record Removal(String node) {}

    CatalogRegistry(ConsulClient client, String clusterId) {
        this.client = client;
        this.node = "allocsync-" + clusterId;
        this.catalog = new NodeCatalog(client, node);
        this.revocations = new Revocations(client, node, versions);
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        Optional<NodeCatalog.Contents> found = catalog.contents();
        NodeCatalog.Contents contents = found.isPresent() ? found.get() : createNode();
        List<Entry> entries = contents.entries();
        versions.replace(contents.versions(), client.keepsIndexes());
        revocations.revoke(entries);
        return entries;
    }

    /** Either there is no node or the token may not see it. Creating it tells which. */
    private NodeCatalog.Contents createNode() throws ConsulFailure {
        try {
            client.put(
                    "/v1/catalog/register",
                    Json.write(new Registration(node, NODE_ADDRESS, false, null, null)),
                    client.operatorToken());
        } catch (ConsulFailure failure) {
            throw failure.needing("node", node, "write");
        }
        return catalog.contents()
                .orElseThrow(() -> new ConsulFailure(
                        ConsulFailure.Kind.OUT_OF_STEP,
                        "the node " + node + " was created, but Consul does not list it"));
    }

    @Override
    public List<Entry> peek() throws ConsulFailure {
        return catalog.contents().map(NodeCatalog.Contents::entries).orElse(List.of());
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        if (changes.size() < WORTH_SPLITTING) {
            return writeInOrder(changes, token);
        }
        // Each change is to another instance. With two requests in flight, Consul works while the next is encoded.
        int half = changes.size() / 2;
        CompletableFuture<List<Outcome>> second = CompletableFuture.supplyAsync(
                () -> writeInOrder(changes.subList(half, changes.size()), token), secondLane);
        List<Outcome> outcomes = new ArrayList<>();
        try {
            outcomes.addAll(writeInOrder(changes.subList(0, half), token));
        } finally {
            outcomes.addAll(second.join());
        }
        return outcomes;
    }

    private List<Outcome> writeInOrder(List<? extends Change> changes, Token token) {
        Transactions transactions = new Transactions(client, token, versions, revocations);
        for (Change change : changes) {
            if (transactions.metOutage()) {
                break;
            }
            if (change instanceof Change.Register register
                    && register.changesDefinition()
                    && !change.entry().definition().taggedAddresses().isEmpty()) {
                registerWithTaggedAddresses(register, token, transactions);
            } else {
                transactions.add(Part.of(change, node, versions));
            }
        }
        return transactions.finish();
    }

    /** A transaction would drop the tagged addresses. */
    private void registerWithTaggedAddresses(Change.Register change, Token token, Transactions transactions) {
        Entry entry = change.entry();
        List<CheckJson> checks = entry.checks().stream()
                .map(check -> CheckJson.of(node, entry, check))
                .toList();
        try {
            client.put(
                    "/v1/catalog/register",
                    Json.write(new Registration(node, NODE_ADDRESS, true, ServiceJson.forCatalog(entry), checks)),
                    token);
            versions.forget(entry);
            transactions.add(Part.surplusOf(change, node, versions));
        } catch (ConsulFailure failure) {
            transactions.fail(change, failure);
        }
    }

    /** Deleting the node takes all that is on it, seen or not, so the token must be one that sees every service. */
    @Override
    public void retire() throws ConsulFailure {
        if (client.mayRead(UUID.randomUUID().toString()) && catalog.isVacant()) {
            client.put("/v1/catalog/deregister", Json.write(new Removal(node)), client.operatorToken());
        }
    }

    @Override
    public int changesPerTurn() {
        return 512;
    }

    @Override
    public int changesPerTurn(int instances) {
        return Math.max(changesPerTurn(), Math.min(instances / 6, LONGEST_TURN));
    }

    @Override
    public boolean probesNetwork() {
        return false;
    }

    @Override
    public String writerMark(Token token) {
        return token.mark();
    }

    @Override
    public List<Entry> changedHealth(Collection<Entry> entries) {
        return List.of();
    }

    /** The catalog changes no health by itself. */
    @Override
    public void awaitHealthChange() throws InterruptedException {
        new CountDownLatch(1).await();
    }
}
