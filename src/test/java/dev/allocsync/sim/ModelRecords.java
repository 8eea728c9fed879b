package dev.allocsync.sim;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeJson;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Entry;
import dev.allocsync.model.ReachableCheck;
import dev.allocsync.model.TriedInstance;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The meta and the own checks of the model's nodes. */
final class ModelRecords implements NodeRecords {
    private final ModelConsul consul;
    private final Wire wire;

    ModelRecords(ModelConsul consul, Wire wire) {
        this.consul = consul;
        this.wire = wire;
    }

    @Override
    public List<String> installs() throws ConsulFailure {
        wire.read();
        return consul.nodes.keySet().stream()
                .filter(name -> name.matches("allocsync-[^.]+"))
                .map(name -> name.substring("allocsync-".length()))
                .toList();
    }

    @Override
    public boolean mayWrite(String cluster) {
        return true;
    }

    @Override
    public void mark(String cluster, String guard, List<TriedInstance> instances, Entry.@Nullable CheckState onlyIf)
            throws ConsulFailure {
        wire.write(false, false, () -> {
            if (!holds(onlyIf, consul.nodes.get("allocsync-" + cluster))
                    || instances.stream()
                            .anyMatch(one -> one.isMarked() && consul.find(one.node(), one.id()) == null)) {
                return false;
            }
            for (TriedInstance instance : instances) {
                Entry stored = consul.find(instance.node(), instance.id());
                if (stored != null) {
                    Entry.CheckState mark = ReachableCheck.of(instance.id(), guard, "silent");
                    List<Entry.CheckState> checks = new ArrayList<>(stored.checks());
                    checks.removeIf(check -> check.id().equals(mark.id()));
                    checks.addAll(instance.isMarked() ? List.of(mark) : List.of());
                    consul.put(stored.withChecks(checks));
                }
            }
            return true;
        });
    }

    @Override
    public FirstNode read(String cluster) throws ConsulFailure {
        wire.read();
        String name = "allocsync-" + cluster;
        ModelConsul.Node node = consul.nodes.get(name);
        return node == null
                ? new FirstNode(null, Map.of(), consul.isConditional)
                : new FirstNode(
                        new NodeJson(name, "", "", node.meta, node.version),
                        Map.copyOf(node.checks),
                        consul.isConditional);
    }

    @Override
    public void update(String cluster, Update update) throws ConsulFailure {
        FirstNode fence = update.fence();
        wire.write(fence != null && fence.canFence(), false, () -> {
            ModelConsul.Node first = consul.nodes.get("allocsync-" + cluster);
            if ((fence != null && !holds(fence, cluster, consul))
                    || (first == null && update.owner() == null)
                    || !holds(update.onlyIf(), first)) {
                return false;
            }
            first = consul.create("allocsync-" + cluster);
            if (update.owner() != null
                    && !update.owner().writtenInto(first.meta).equals(first.meta)) {
                first.meta = update.owner().writtenInto(first.meta);
                first.version = consul.nextIndex();
            }
            for (ModelConsul.Node node :
                    update.onEveryNode() ? consul.nodesOf(cluster).values() : List.of(first)) {
                update.set()
                        .forEach(check -> node.checks.putIfAbsent(check.id(), check.withVersion(consul.nextIndex())));
                update.remove().forEach(node.checks::remove);
            }
            return true;
        });
    }

    @Override
    public void forEachEntry(String cluster, Consumer<Entry> action) throws ConsulFailure {
        wire.read();
        consul.nodesOf(cluster)
                .keySet()
                .forEach(name -> ModelRegistry.entriesAt(name, consul).forEach(action));
    }

    static boolean holds(FirstNode fence, String cluster, ModelConsul consul) {
        ModelConsul.Node first = consul.nodes.get("allocsync-" + cluster);
        return fence.node() == null
                ? first == null
                : !consul.isConditional
                        || (first != null && first.version == fence.node().modifyIndex());
    }

    private boolean holds(Entry.@Nullable CheckState condition, ModelConsul.@Nullable Node first) {
        Entry.CheckState found = condition == null || first == null ? null : first.checks.get(condition.id());
        return condition == null
                || (found != null && (!consul.isConditional || found.version() == condition.version()));
    }
}
