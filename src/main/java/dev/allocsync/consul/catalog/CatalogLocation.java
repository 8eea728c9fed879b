package dev.allocsync.consul.catalog;

import com.google.common.collect.Lists;
import dev.allocsync.consul.CheckJson;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.NodeCatalog;
import dev.allocsync.consul.ServiceJson;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.List;
import java.util.Optional;

/** A node of the catalog, which is written in transactions: one of the install's own, or that of an agent out of reach. */
final class CatalogLocation implements Location {
    private final ConsulClient client;
    private final String clusterId;
    private final CatalogNodes nodes;
    private final String node;
    private final NodeCatalog catalog;
    private final Revocations revocations;

    private record Registration(String node, boolean skipNodeUpdate, ServiceJson service, List<CheckJson> checks) {}

    CatalogLocation(ConsulClient client, String clusterId, CatalogNodes nodes, String node) {
        this.client = client;
        this.clusterId = clusterId;
        this.nodes = nodes;
        this.node = node;
        catalog = new NodeCatalog(client, node);
        revocations = new Revocations(client);
    }

    @Override
    public List<Entry> read() throws ConsulFailure {
        List<List<Revocations.Guard>> unanswered = revocations.pending();
        if (!nodes.isOwn(node)) {
            // It goes when its agent leaves.
            return revocations.revoke(
                    unanswered,
                    client.underOneToken(catalog::entriesAmongOthers).orElse(List.of()));
        }
        Optional<List<Entry>> found = client.underOneToken(catalog::entries);
        if (found.isEmpty()) {
            // Either there is no node or the token may not see it. Creating it tells which.
            nodes.create(node);
            found = catalog.entries();
        }
        return revocations.revoke(
                unanswered,
                found.orElseThrow(() -> new ConsulFailure(
                        ConsulFailure.Kind.OUT_OF_STEP,
                        "the node " + node + " was created, but Consul does not list it")));
    }

    @Override
    public boolean isClearOf(WorkloadKey workload) throws ConsulFailure {
        return catalog.isClearOf(clusterId, workload).orElse(!nodes.isOwn(node));
    }

    @Override
    public List<Outcome> write(List<? extends Change> changes, Token token) {
        Transactions transactions = new Transactions(client, token, revocations, null);
        for (Change change : changes) {
            if (transactions.metOutage()) {
                break;
            }
            try {
                transactions.add(prepare(change, token));
            } catch (ConsulFailure failure) {
                transactions.fail(change, failure);
            }
        }
        return transactions.finish();
    }

    @Override
    public List<Outcome> writeFenced(List<Change.SetHealth> changes, FirstNode fence) {
        Transactions transactions = new Transactions(client, client.operatorToken(), revocations, fence);
        for (Change.SetHealth change : changes) {
            EncodedChange encoded =
                    fitsTransaction(change) ? EncodedChange.of(change, true) : EncodedChange.withoutTags(change);
            if (encoded.operations().isEmpty()) {
                transactions.fail(
                        change,
                        new ConsulFailure(
                                ConsulFailure.Kind.REFUSED,
                                "the tags of an instance with taggedAddresses cannot change while the API server is away"));
            } else {
                transactions.add(encoded);
            }
        }
        return transactions.finish();
    }

    @Override
    public boolean remove() throws ConsulFailure {
        return nodes.delete(node);
    }

    private EncodedChange prepare(Change change, Token token) throws ConsulFailure {
        if (change instanceof Change.SetHealth health && !fitsTransaction(health)) {
            register(health.entry(), token);
            return EncodedChange.surplusOf(health, health.before(), health.surplus(), client.hasConditionalWrites());
        }
        return change instanceof Change.Register register && register.changesDefinition()
                ? define(register, token)
                : EncodedChange.of(change, client.hasConditionalWrites());
    }

    private static boolean fitsTransaction(Change.SetHealth change) {
        return !change.changesTags()
                || change.entry().definition().taggedAddresses().isEmpty();
    }

    /** Returns what is left for a transaction. That would drop tagged addresses, and from Consul 2.0 on refuse another name under the same ID. */
    private EncodedChange define(Change.Register planned, Token token) throws ConsulFailure {
        Entry source = planned.tagSource();
        Change.Register change =
                source == null ? planned : new NodeCatalog(client, source.location()).withPresentTags(planned);
        Entry entry = change.entry();
        Entry replaced = change.replaced();
        if (entry.definition().taggedAddresses().isEmpty()
                && (replaced == null
                        || replaced.definition()
                                .name()
                                .equals(entry.definition().name()))) {
            return EncodedChange.of(change, client.hasConditionalWrites());
        }
        register(entry, token);
        return EncodedChange.surplusOf(change, replaced, change.surplus(), client.hasConditionalWrites());
    }

    private void register(Entry entry, Token token) throws ConsulFailure {
        List<CheckJson> checks = Lists.transform(entry.checks(), check -> CheckJson.of(entry, check, null));
        client.put(
                "/v1/catalog/register",
                Json.write(new Registration(node, true, ServiceJson.forCatalog(entry, null), checks)),
                token);
    }
}
