package dev.allocsync.consul.catalog;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.NodeCatalog;
import dev.allocsync.consul.NodeJson;
import dev.allocsync.consul.Spread;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Owner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lists, creates and deletes the install's catalog nodes, one change at a time. It guards the first node's record of
 * whether there may be more, and of whether agents may hold instances.
 *
 * <p>To a token that may not read them, extra nodes look absent. So while there is any, the first node says so and
 * node 1 exists: a token that does not see node 1 then is known to be blind.
 */
final class CatalogNodes {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogNodes.class);
    private static final String SPREAD = Marks.SPREAD;
    private static final String AGENTS = "allocsync-agents";

    private final ConsulClient client;
    private final String clusterId;
    private final String first;
    private final Spread setting;
    private final BooleanSupplier isNewInstall;

    private final Pattern names;
    private @Nullable Extras extras;
    private boolean hasUsedAgents;
    private @Nullable Token mayNotUpdate;
    private @Nullable Token mayNotDelete;

    /** What the first node records, in lower case. */
    private enum Extras {
        NONE,
        ALLOWED,
        USED;

        static Extras recordedOn(@Nullable NodeJson node) {
            return switch (node == null ? "" : node.metaOrNone().getOrDefault(SPREAD, "")) {
                case "allowed" -> ALLOWED;
                case "used" -> USED;
                default -> NONE;
            };
        }
    }

    /** @param isNewInstall whether no workload had our finalizer when this replica began to lead */
    CatalogNodes(ConsulClient client, String clusterId, Spread setting, BooleanSupplier isNewInstall) {
        this.client = client;
        this.clusterId = clusterId;
        this.first = "allocsync-" + clusterId;
        this.setting = setting;
        names = Pattern.compile("^" + first + "([.][1-9][0-9]{0,5})?$");
        this.isNewInstall = isNewInstall;
    }

    String first() {
        return first;
    }

    boolean isOwn(String name) {
        return names.matcher(name).matches();
    }

    /** As of the last survey. */
    synchronized boolean hasUsedAgents() {
        return hasUsedAgents;
    }

    static boolean recordsAgents(@Nullable NodeJson node) {
        return node != null && node.metaOrNone().containsKey(AGENTS);
    }

    /** Call it after a survey, and before any agent is written to. The record stays, since an agent may come back at any time. */
    synchronized void recordAgents() throws ConsulFailure {
        if (hasUsedAgents) {
            return;
        }
        NodeJson seen = findFirst();
        Map<String, String> meta = new TreeMap<>(seen == null ? Map.of() : seen.metaOrNone());
        meta.put(AGENTS, "used");
        try {
            TxnAnswer.toAllOf(List.of(replacing(seen, described(first, meta, requireNonNull(extras)))), client);
        } catch (ConsulFailure failure) {
            throw needingRule(first, failure, "write");
        }
        hasUsedAgents = true;
    }

    @Nullable
    NodeJson findFirst() throws ConsulFailure {
        return list("Node == " + Json.literal(first)).get(first);
    }

    /** Those on the nodes that the token sees. It writes nothing. */
    void forEachEntry(Consumer<Entry> action) throws ConsulFailure {
        for (String name : visible()) {
            new NodeCatalog(client, name).entries().orElse(List.of()).forEach(action);
        }
    }

    /** What gives the first node an owner, and the rest of its meta too. */
    synchronized Operation owning(@Nullable NodeJson seen, Owner owner) throws ConsulFailure {
        extras = extrasGiven(list());
        return replacing(
                seen, described(first, owner.writtenInto(seen == null ? Map.of() : seen.metaOrNone()), extras));
    }

    /** The names of the nodes that the token sees. It writes nothing. */
    List<String> visible() throws ConsulFailure {
        Map<String, NodeJson> found = list();
        if (Extras.recordedOn(found.get(first)) == Extras.USED && !found.containsKey(second())) {
            throw needingRule(
                    second(),
                    new ConsulFailure(ConsulFailure.Kind.DENIED, "Consul does not show the node " + second()),
                    "read");
        }
        return List.copyOf(found.keySet());
    }

    /** Creates the first node if need be, mends each node's meta, and returns the names of all that must be read. */
    synchronized List<String> survey() throws ConsulFailure {
        Map<String, NodeJson> found = list();
        NodeJson own = found.get(first);
        extras = extrasGiven(found);
        hasUsedAgents |= recordsAgents(own);
        if (own == null) {
            create(first);
        }
        for (NodeJson node : found.values()) {
            mend(node);
        }
        Set<String> toRead = new LinkedHashSet<>(extras == Extras.USED ? List.of(first, second()) : List.of(first));
        toRead.addAll(found.keySet());
        return List.copyOf(toRead);
    }

    synchronized Layout.Policy policy() {
        return switch (setting) {
            case TRUE -> Layout.Policy.BALANCE;
            case FALSE -> Layout.Policy.GATHER;
            case AUTO -> extras == Extras.NONE ? Layout.Policy.STAY : Layout.Policy.FILL;
        };
    }

    synchronized void create(String name) throws ConsulFailure {
        Extras after = name.equals(first) ? requireNonNull(extras) : Extras.USED;
        List<Operation> operations = new ArrayList<>();
        if (name.equals(first) || after != extras) {
            operations.add(recording(findFirst(), after));
        }
        if (!name.equals(first)) {
            operations.add(Operation.on(Operation.Verb.SET, described(name, Map.of(), Extras.NONE)));
        }
        try {
            TxnAnswer.toAllOf(operations, client);
        } catch (ConsulFailure failure) {
            throw needingRule(name, failure, "write");
        }
        extras = after;
    }

    /** Deleting a node takes all that is on it, seen or not, so the token must be one that sees every service. */
    synchronized boolean delete(String name) throws ConsulFailure {
        Token token = client.operatorToken();
        if (token.equals(mayNotDelete) || !client.mayReadEveryService()) {
            mayNotDelete = token;
            return false;
        }
        Map<String, NodeJson> found = list();
        NodeJson node = found.get(name);
        if (node == null) {
            // A blind token would say the same, but the caller has just read this node.
            return true;
        }
        boolean isNeeded = found.size() > (name.equals(first) ? 1 : name.equals(second()) ? 2 : Integer.MAX_VALUE);
        if (isNeeded || !new NodeCatalog(client, name).isVacant()) {
            return false;
        }
        // With the version, so that a deletion that arrives late spares a new node of that name.
        Long version = client.hasConditionalWrites() ? node.modifyIndex() : null;
        List<Operation> operations = new ArrayList<>();
        operations.add(Operation.on(Operation.Verb.DELETE, new NodeJson(name, null, null, null, version)));
        Extras after = setting == Spread.FALSE ? Extras.NONE : Extras.ALLOWED;
        NodeJson own = found.get(first);
        if (name.equals(second()) && own != null) {
            operations.add(recording(own, after));
        }
        TxnAnswer.toAllOf(operations, client);
        extras = name.equals(second()) ? after : extras;
        return true;
    }

    /** Deletes every node that is vacant, and is not needed for another. */
    void deleteAll() throws ConsulFailure {
        for (String name : Lists.reverse(List.copyOf(list().keySet()))) {
            delete(name);
        }
    }

    private Extras extrasGiven(Map<String, NodeJson> found) throws ConsulFailure {
        Extras recorded = Extras.recordedOn(found.get(first));
        if (recorded == Extras.USED || !Set.of(first).containsAll(found.keySet())) {
            return Extras.USED;
        }
        if (setting == Spread.FALSE) {
            return Extras.NONE;
        }
        if (extras != null && recorded == Extras.NONE) {
            // Consul has lost the record, or never had one.
            return extras;
        }
        boolean isNew = setting == Spread.AUTO && found.isEmpty() && isNewInstall.getAsBoolean();
        return isNew && client.allowsByDefault() ? Extras.ALLOWED : recorded;
    }

    /** The instances work without this, so a failure stops nothing. A node that an agent runs is left alone. */
    private void mend(NodeJson node) {
        Token token = client.operatorToken();
        NodeJson wanted = described(
                node.node(), node.metaOrNone(), node.node().equals(first) ? requireNonNull(extras) : Extras.NONE);
        boolean isRight =
                Strings.isNullOrEmpty(node.address()) && wanted.metaOrNone().equals(node.metaOrNone());
        if (isRight || !Strings.isNullOrEmpty(node.id()) || token.equals(mayNotUpdate)) {
            return;
        }
        try {
            TxnAnswer.toAllOf(List.of(replacing(node, wanted)), client);
        } catch (ConsulFailure failure) {
            if (failure.kind() != ConsulFailure.Kind.DENIED) {
                return;
            }
            mayNotUpdate = token;
            LOG.warn(
                    "Cannot set the meta of the node {}: {}",
                    node.node(),
                    needingRule(node.node(), failure, "write").getMessage());
        }
    }

    private Operation recording(@Nullable NodeJson seen, Extras record) {
        return replacing(seen, described(first, seen == null ? Map.of() : seen.metaOrNone(), record));
    }

    /** Only if the node is still as it was seen, since its meta also says who owns it. */
    private Operation replacing(@Nullable NodeJson seen, NodeJson next) {
        Long version = seen == null
                ? Long.valueOf(Operation.ABSENT)
                : client.hasConditionalWrites() ? seen.modifyIndex() : null;
        return Operation.on(Operation.Verb.SET, new NodeJson(next.node(), null, next.address(), next.meta(), version));
    }

    /** It has no address, since every instance has its own, and DNS must never answer with another. */
    private NodeJson described(String name, Map<String, String> others, Extras record) {
        Map<String, String> meta = new TreeMap<>(others);
        meta.putAll(Map.of(Marks.CLUSTER, clusterId, Marks.SOURCE, "kubernetes", "synthetic-node", "true"));
        meta.compute(SPREAD, (key, old) -> record == Extras.NONE ? null : Ascii.toLowerCase(record.name()));
        if (hasUsedAgents && name.equals(first)) {
            meta.put(AGENTS, "used");
        }
        return new NodeJson(name, null, "", meta, null);
    }

    /** In the order of their numbers. */
    private Map<String, NodeJson> list() throws ConsulFailure {
        return list("Node matches " + Json.literal(names.pattern()));
    }

    private Map<String, NodeJson> list(String filter) throws ConsulFailure {
        Map<String, NodeJson> found =
                new TreeMap<>(comparingInt(String::length).thenComparing(Comparator.naturalOrder()));
        try {
            client.list(
                            "/v1/catalog/nodes",
                            Map.of("consistent", "", "filter", filter),
                            new TypeReference<List<NodeJson>>() {})
                    .orElse(List.of())
                    .forEach(node -> found.put(node.node(), node));
        } catch (ConsulFailure failure) {
            throw needingRule(first, failure, "read");
        }
        // Every write to the catalog is planned on such a reading.
        client.checkConditionalWrites();
        return found;
    }

    private String second() {
        return first + ".1";
    }

    ConsulFailure needingRule(String name, ConsulFailure failure, String policy) {
        return name.equals(first)
                ? failure.needing("node", first, policy)
                : failure.needing("node_prefix", first + ".", policy);
    }
}
