package dev.allocsync.sim;

import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.sync.Input;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the agents do by themselves: they probe, sync with the catalog, and wake the leader's watches. */
final class Agents {
    private final World world;
    private final Scheduler time;
    private final ModelConsul consul;
    private Map<Running, Long> nextProbes = Map.of();

    private record Running(String agent, String check) {}

    Agents(World world) {
        this.world = world;
        this.time = world.time;
        this.consul = world.consul;
    }

    void tick() {
        Map<Running, Long> due = nextProbes;
        nextProbes = new HashMap<>();
        if (world.shape == World.Shape.AGENT) {
            probe(consul, null, due);
        }
        for (ModelMember member : consul.members.values()) {
            if (member.isRunning()) {
                probe(member.own, member, due);
                if (time.oneIn(200)) {
                    sync(member);
                }
            } else if (member.state == Member.State.GONE && consul.nodes.containsKey(member.name)) {
                // A restore had brought its node back.
                world.changeBehindOperator(member, () -> consul.nodes.remove(member.name));
            }
        }
    }

    /** What an agent puts back may be old, which the operator cannot prevent. */
    void sync(ModelMember member) {
        world.changeBehindOperator(member, () -> {
            if (member.syncAll()) {
                world.note(() -> member.name + " syncs");
                world.tellLeader(new Input.HealthChanged(member.name));
            }
        });
    }

    /** As in Consul, a check's first probe comes at some time within its interval. */
    private void probe(ModelConsul store, @Nullable ModelMember member, Map<Running, Long> due) {
        for (Entry entry : store.entries()) {
            for (Entry.CheckState check : entry.checks()) {
                if (consul.probed.contains(check.id())) {
                    Running running = new Running(entry.location(), check.id());
                    long interval =
                            consul.probes.get(check.id()).schedule().interval().toNanos();
                    long at = due.containsKey(running) ? due.get(running) : time.now() + time.random.nextLong(interval);
                    nextProbes.put(running, at > time.now() ? at : at + interval);
                    if (at <= time.now()) {
                        probe(store.find(entry.location(), entry.id()), check, store, member);
                    }
                }
            }
        }
    }

    private void probe(Entry entry, Entry.CheckState check, ModelConsul store, @Nullable ModelMember member) {
        Health status = world.clusters.get(0).resultOf(consul.probes.get(check.id()));
        if (status == check.status() && !check.output().isEmpty()) {
            return;
        }
        world.note(() -> entry.location() + " finds " + Journal.describe(entry) + " " + status);
        boolean wasBehind = member != null && !ModelMember.isSame(entry, consul.find(member.name, entry.id()));
        store.put(entry.withChecks(entry.checks().stream()
                .map(one -> one.equals(check) ? one.withStatus(status, status.word()) : one)
                .toList()));
        if (member != null) {
            member.sync(entry.id());
        }
        if (wasBehind) {
            world.oracle.changedByOthers(List.of(entry));
        } else {
            world.oracle.judge();
        }
        world.tellLeader(new Input.HealthChanged(entry.location()));
    }
}
