package dev.allocsync.sim;

import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import dev.allocsync.sync.Input;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Causes faults at random. Each ends by itself, and several may be under way at once. */
final class Faults {
    private final World world;
    private final Scheduler time;

    Faults(World world) {
        this.world = world;
        this.time = world.time;
    }

    void cause() {
        Cluster cluster = time.oneOf(world.clusters);
        List<Runnable> faults = new ArrayList<>(List.of(
                () -> cluster.leader().ifPresent(Replica::exit),
                () -> cluster.leader().ifPresent(leader -> restart(cluster, leader)),
                () -> cluster.leader().ifPresent(leader -> leader.pausedUntil = time.now() + time.between(1000, 8000)),
                () -> during(6000, on -> cluster.isApiServerUp = !on && !cluster.isDark),
                () -> cluster.leader().ifPresent(leader -> during(8000, on -> leader.seesApiServer = !on)),
                () -> cluster.leader()
                        .filter(leader -> cluster.policy != null)
                        .ifPresent(leader -> during(6000, leader::setCutOff)),
                () -> disturb(cluster, time.oneOf(List.of(Wire.Fate.REFUSED, Wire.Fate.LOST)), 1),
                () -> disturb(cluster, time.oneOf(List.of(Wire.Fate.REFUSED, Wire.Fate.LOST)), 3),
                () -> cluster.leader().ifPresent(leader -> during(12_000, on -> leader.seesConsul = !on)),
                () -> List.copyOf(cluster.replicas).forEach(Replica::exit),
                () -> disturb(cluster, Wire.Fate.ANSWER_LOST, 3),
                () -> delay(cluster),
                () -> remakeLease(cluster),
                () -> deny(cluster)));
        if (world.agents > 0) {
            for (int i = 0; i < 6; i++) {
                faults.add(() -> IntStream.rangeClosed(0, world.agents / 50)
                        .forEach(one -> trouble(time.oneOf(List.copyOf(world.consul.members.values())))));
            }
            faults.add(() -> cluster.leader().ifPresent(leader -> changeMode(cluster, leader)));
        }
        faults.add(() -> disturb(cluster, Wire.Fate.LATE, 4));
        faults.add(() -> {
            disturb(cluster, Wire.Fate.LATE, 2);
            world.userOf(cluster).createAndDelete();
        });
        // Only a resync finds these.
        if (world.hasResync() && world.clusters.size() == 1) {
            faults.addAll(List.of(this::restore, () -> world.changeBehindOperator(() -> tamper(cluster))));
        }
        if (world.clusters.size() > 1) {
            faults.addAll(List.of(
                    () -> partition(cluster, time.oneOf(world.clusters)),
                    () -> partition(cluster, time.oneOf(world.clusters)),
                    () -> during(15_000, on -> world.setAbandoned(cluster, on)),
                    () -> during(12_000, on -> world.setDark(cluster, on)),
                    () -> world.clusters.forEach(each -> disturb(each, Wire.Fate.REFUSED, 1))));
        }
        int kind = time.random.nextInt(faults.size());
        world.note(() -> "FAULT " + kind + " in " + cluster.number);
        faults.get(kind).run();
    }

    /** As a change of the setting would, which also moves instances between nodes. */
    private void restart(Cluster cluster, Replica leader) {
        if (cluster.policy != null) {
            cluster.policy = time.oneOf(List.of(Layout.Policy.GATHER, Layout.Policy.FILL, Layout.Policy.BALANCE));
        }
        leader.terminate();
    }

    private void changeMode(Cluster cluster, Replica leader) {
        cluster.agentUse = time.oneIn(3) ? Layout.AgentUse.NONE : Layout.AgentUse.EACH_NODE;
        cluster.replicas.stream()
                .filter(standby -> !standby.equals(leader))
                .toList()
                .forEach(Replica::exit);
        leader.terminate();
    }

    /** It is killed, hangs, refuses the operator or leaves. Then it comes back, with its data or without. */
    private void trouble(ModelMember member) {
        if (member.trouble != ModelMember.Trouble.NONE) {
            return;
        }
        member.trouble =
                time.oneOf(List.of(ModelMember.Trouble.KILLED, ModelMember.Trouble.HANGS, ModelMember.Trouble.REFUSES));
        boolean leaves = time.oneIn(4);
        long length = time.between(200, 8000);
        long noticedAfter = leaves ? 0 : time.between(500, 3000);
        world.note(() -> member.name + (leaves ? " leaves" : " " + member.trouble));
        if (noticedAfter < length && (leaves || member.trouble != ModelMember.Trouble.REFUSES)) {
            time.after(
                    noticedAfter,
                    () -> change(member, leaves ? member::leave : () -> member.state = Member.State.FAILED));
        }
        time.after(length, () -> {
            if (member.trouble == ModelMember.Trouble.KILLED && time.oneIn(2)) {
                member.wipe();
            }
            change(member, member::join);
            time.after(time.between(1, 500), () -> {
                if (member.isRunning()) {
                    world.consulAgents.sync(member);
                }
            });
        });
    }

    private void change(ModelMember member, Runnable change) {
        world.changeBehindOperator(member, change);
        member.changedAt = time.now();
        world.note(() -> member.listed() + " is " + member.state);
        world.tellLeader(new Input.MembersChanged());
    }

    private void disturb(Cluster cluster, Wire.Fate fate, int oneIn) {
        during(5000, on -> {
            cluster.hasWireFault = on;
            cluster.longestDelay = Cluster.USUAL_DELAY;
            cluster.fates = () -> on && time.oneIn(oneIn) ? fate : Wire.Fate.ANSWERED;
        });
    }

    private void delay(Cluster cluster) {
        during(4000, on -> {
            cluster.hasWireFault = on;
            cluster.longestDelay = on ? Scheduler.millis(600) : Cluster.USUAL_DELAY;
            cluster.fates = () -> Wire.Fate.ANSWERED;
        });
    }

    private void remakeLease(Cluster cluster) {
        if (cluster.leader()
                .filter(leader -> leader.isInTerm() && leader.reachesApiServer())
                .isPresent()) {
            cluster.leaseUids.add(0, "lease-" + cluster.number + "-" + cluster.leaseUids.size());
            cluster.transitions = 0;
        }
    }

    private void deny(Cluster cluster) {
        for (App app : cluster.apps.values()) {
            if (!app.services.isEmpty() && time.oneIn(2)) {
                String name = app.key.name() + "-1-" + time.oneOf(List.of('a', 'b', 'c'));
                during(4000, on -> {
                    world.consul.deniedServices.remove(name);
                    world.consul.deniedServices.addAll(on ? Set.of(name) : Set.of());
                });
            }
        }
    }

    private void partition(Cluster one, Cluster other) {
        during(15_000, on -> {
            one.unreachable.remove(other);
            one.unreachable.addAll(on ? Set.of(other) : Set.of());
            other.lastUnreachable = time.now();
        });
    }

    private void restore() {
        var snapshot = world.consul.snapshot();
        time.after(time.between(100, 2500), () -> {
            world.note(() -> "restored");
            world.consul.restoredAt = time.now();
            world.changeBehindOperator(() -> world.consul.nodes = snapshot);
        });
    }

    private void tamper(Cluster cluster) {
        for (Entry entry : world.consul.entries()) {
            if (entry.isOwnedBy(cluster.id) && time.oneIn(5)) {
                world.note(() -> "tampered with " + entry.id());
                if (time.oneIn(2)) {
                    world.consul.remove(entry);
                } else {
                    world.consul.put(entry.withDefinition(entry.definition().withTags(List.of("tampered"))));
                }
            }
        }
    }

    private void during(long mostMillis, Consumer<Boolean> fault) {
        fault.accept(true);
        time.after(time.between(200, mostMillis), () -> fault.accept(false));
    }
}
