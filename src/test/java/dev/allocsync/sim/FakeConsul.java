package dev.allocsync.sim;

import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Owner;
import dev.allocsync.plan.Change;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The model of Consul as tests outside the simulation use it. It answers at once, and never fails by itself. */
public final class FakeConsul {
    private final ModelConsul model = new ModelConsul(true);

    /** What one process of that install sees. */
    public Registry registryOf(String cluster) {
        return new ModelRegistry(model, new Wire(), cluster, Layout.Policy.GATHER, Layout.AgentUse.NONE);
    }

    public void join(Member member) {
        model.members
                .computeIfAbsent(member.name(), name -> new ModelMember(name, model))
                .join();
    }

    public List<Entry> entries() {
        return model.entries();
    }

    /** The install's catalog nodes, of which the first is created if need be. */
    public List<String> nodesOf(String cluster) {
        model.create("allocsync-" + cluster);
        return List.copyOf(model.nodesOf(cluster).keySet());
    }

    /** The IDs of the checks that the install's first node has of its own. */
    public Set<String> nodeChecksOf(String cluster) {
        return model.create("allocsync-" + cluster).checks.keySet();
    }

    public @Nullable Owner ownerOf(String cluster) {
        return model.ownerOf(cluster);
    }

    /** Writes changes to one catalog node, whatever has happened there since they were planned. */
    public void apply(List<? extends Change> changes, String node) {
        for (Change change : changes) {
            Entry entry = change.entry().at(node);
            if (change instanceof Change.Deregister) {
                remove(entry);
            } else {
                put(entry);
            }
        }
    }

    /** Behind the operator's back, like the next. */
    public void put(Entry entry) {
        model.create(entry.location());
        model.put(entry);
    }

    public void remove(Entry entry) {
        model.remove(entry);
    }

    public void addSynced(SyncedService service) {
        model.synced.add(service);
    }
}
