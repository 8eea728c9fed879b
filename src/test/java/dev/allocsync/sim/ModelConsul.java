package dev.allocsync.sim;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Maps;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Owner;
import dev.allocsync.model.Probe;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a Consul holds, in memory: catalog nodes and members, or one agent that is always in step with the catalog. */
final class ModelConsul {
    static final String AGENT = "agent";

    /** Whether writes can name versions, as from Consul 1.9 on. */
    final boolean isConditional;

    final Set<Token> deletedTokens = new HashSet<>();
    final Set<String> deniedServices = new HashSet<>();

    /** The checks that the agent probes. */
    final Set<String> probed = new HashSet<>();

    /** Of each check over the network that has been registered. */
    final Map<String, Probe.Network> probes = new HashMap<>();

    final Map<String, ModelMember> members = new TreeMap<>();

    final List<SyncedService> synced = new ArrayList<>();

    boolean hasUsedAgents;
    long restoredAt = -1;
    NavigableMap<String, Node> nodes = new TreeMap<>();
    private long index = 1;

    static final class Node {
        final Map<String, Entry> entries = new TreeMap<>();
        final Map<String, Entry.CheckState> checks = new TreeMap<>();
        Map<String, String> meta = Map.of();
        long version;

        Node copy() {
            Node copy = new Node();
            copy.entries.putAll(entries);
            copy.checks.putAll(checks);
            copy.meta = meta;
            copy.version = version;
            return copy;
        }
    }

    ModelConsul(boolean isConditional) {
        this.isConditional = isConditional;
    }

    long nextIndex() {
        return ++index;
    }

    Node create(String name) {
        return nodes.computeIfAbsent(name, unused -> {
            Node node = new Node();
            node.version = nextIndex();
            node.meta = Map.of(Marks.CLUSTER, "any");
            return node;
        });
    }

    /** The install's nodes, the first one first. */
    Map<String, Node> nodesOf(String cluster) {
        return nodes.subMap("allocsync-" + cluster, "allocsync-" + cluster + "/");
    }

    boolean hasFailed(String node) {
        return members.containsKey(node) && members.get(node).state == Member.State.FAILED;
    }

    /** Whether the node takes all its instances out, by a failed agent or by a guard's mark. */
    boolean isOut(String node) {
        return hasFailed(node)
                || nodes.get(node).checks.values().stream().anyMatch(check -> check.status() == Health.CRITICAL);
    }

    boolean isAgent(String node) {
        return node.equals(AGENT) || members.containsKey(node);
    }

    void define(Instance instance) {
        for (Check check : instance.checks()) {
            if (check.probe() instanceof Probe.Network probe) {
                probes.put(check.id(), probe);
            }
        }
    }

    /** How long the quickest of its checks may take to find that its target has died. */
    long timeToNotice(Entry entry) {
        return entry.checks().stream()
                .flatMap(check -> Stream.ofNullable(probes.get(check.id())))
                .map(Probe.Network::schedule)
                .mapToLong(
                        schedule -> schedule.interval().plus(schedule.timeout()).toNanos())
                .min()
                .orElse(0);
    }

    /** The entries without their versions. Those of a failed agent are unsettled. */
    Set<Entry> asConsumersSee(List<Entry> entries) {
        return entries.stream()
                .map(entry -> hasFailed(entry.location()) ? entry.unsettled() : entry)
                .map(ModelAgent::withoutVersions)
                .collect(toCollection(LinkedHashSet::new));
    }

    @Nullable
    Owner ownerOf(String cluster) {
        Node first = nodes.get("allocsync-" + cluster);
        return first == null ? null : Owner.in(first.meta);
    }

    @Nullable
    Entry find(String node, String id) {
        return nodes.containsKey(node) ? nodes.get(node).entries.get(id) : null;
    }

    List<Entry> entries() {
        List<Entry> all = new ArrayList<>();
        nodes.values().forEach(node -> all.addAll(node.entries.values()));
        return all;
    }

    List<Entry> entriesOn(String node) {
        return nodes.containsKey(node) ? List.copyOf(nodes.get(node).entries.values()) : List.of();
    }

    /** Like Consul, it raises the version of a service or a check only if that changes. Returns what it stored. */
    Entry put(Entry entry) {
        Entry old = find(entry.location(), entry.id());
        long version = nextIndex();
        List<Entry.CheckState> checks = new ArrayList<>();
        for (Entry.CheckState check : entry.checks()) {
            Entry.CheckState was = old == null ? null : old.check(check.id());
            checks.add(was != null && was.equals(check.withVersion(was.version())) ? was : check.withVersion(version));
        }
        checks.sort(comparing(Entry.CheckState::id));
        boolean isSame = old != null
                && old.definition().equals(entry.definition())
                && old.writer().equals(entry.writer());
        Entry stored = entry.withChecks(List.copyOf(checks)).withVersion(isSame ? old.version() : version);
        nodes.get(entry.location()).entries.put(entry.id(), stored);
        return stored;
    }

    /** In the catalog, and at once at the entry's agent too. */
    Entry setTags(Entry entry, List<String> tags) {
        ModelMember member = members.get(entry.location());
        Entry own = member == null ? null : member.own.find(entry.location(), entry.id());
        if (own != null) {
            member.own.setTags(own, tags);
        }
        return put(entry.withDefinition(entry.definition().withTags(tags)));
    }

    void remove(Entry entry) {
        Optional.ofNullable(nodes.get(entry.location())).ifPresent(node -> node.entries.remove(entry.id()));
    }

    NavigableMap<String, Node> snapshot() {
        return new TreeMap<>(Maps.transformValues(nodes, Node::copy));
    }
}
