package dev.allocsync.sim;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Target;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;

/** What a seed goes through: changes and faults, then rest, then a mishap that suits its shape, then the deletion of all. */
final class Story {
    private static final long FAULTS_LAST = Scheduler.millis(20_000);

    /** Longer than a rejected install waits before it claims again. */
    private static final long PATIENCE = Scheduler.millis(60_000);

    private final World world;
    private final Scheduler time;
    private final List<User> users;

    Story(World world) {
        this.world = world;
        this.time = world.time;
        users = world.clusters.stream().map(world::userOf).toList();
    }

    void run() {
        users.forEach(User::begin);
        Faults faults = new Faults(world);
        // Many faults at once find races. Few leave less excused.
        int changesPerFault = time.oneOf(List.of(8, 8, 30));
        for (long end = time.now() + FAULTS_LAST; time.now() < end; time.runFor(time.between(1, 300))) {
            time.oneOf(users).change();
            if (time.oneIn(changesPerFault)) {
                faults.cause();
            }
        }
        // The last faults and late writes end.
        time.runFor(Scheduler.millis(16_000));
        users.forEach(User::finish);
        settle();
        rest();
        if (world.shape == World.Shape.PEERS) {
            abandon(time.oneOf(world.clusters));
            goDark(time.oneOf(world.clusters));
        } else if (world.shape == World.Shape.TWINS) {
            cloneTheOwner();
        } else if (world.shape == World.Shape.CATALOG && world.hasResync()) {
            deleteAgainAndAgain(world.clusters.get(0));
        }
        users.forEach(User::deleteAll);
        settle();
        await(
                () -> world.clusters.stream().filter(world::isOwner).allMatch(cluster -> cluster.tokens.isEmpty()),
                PATIENCE,
                "token left");
        if (world.hasResync()) {
            await(() -> world.consul.nodes.size() <= world.clusters.size() + world.agents, PATIENCE, "empty node left");
        }
    }

    private void settle() {
        EndState state = new EndState(world);
        for (long end = time.now() + PATIENCE; state.unsettled().isPresent() && time.now() < end; ) {
            time.runFor(Scheduler.millis(500));
        }
        state.unsettled().ifPresent(violation -> {
            throw violation;
        });
    }

    /** A rejected twin goes on claiming, so there only the instances must be at rest. */
    private void rest() {
        restFor(4 * Replica.INTERVAL.toNanos());
    }

    private void restFor(long quiet) {
        IntSupplier count = () -> world.hasTwins() ? world.instanceWrites : world.writes;
        int before = -1;
        for (int tries = 0; before != count.getAsInt(); tries++) {
            Violation.require(tries < 8, "writes go on", () -> count.getAsInt() + " so far");
            before = count.getAsInt();
            time.runFor(quiet);
        }
    }

    /** The rejected twin becomes a copy of the owner. Any instance that it then writes breaks a rule. */
    private void cloneTheOwner() {
        int number = world.isOwner(world.clusters.get(0)) ? 0 : 1;
        Cluster original = world.clusters.get(number);
        Cluster copy = world.clusters.get(1 - number);
        world.note(() -> "cluster " + copy.number + " is restored from a snapshot of " + number);
        copy.restoreFrom(original, time.now());
        await(() -> !copy.isCopy, PATIENCE, "a copy passes for the original");
        settle();
        Violation.require(world.isOwner(original), "the original lost its cluster id", () -> original.id);
    }

    /** As another cluster's syncer does. Only its first deletion may have to wait for a resync. */
    private void deleteAgainAndAgain(Cluster cluster) {
        Entry victim = time.oneOf(passingOf(cluster));
        BooleanSupplier isBack =
                () -> passingOf(cluster).stream().anyMatch(entry -> entry.id().equals(victim.id()));
        for (int round = 0; round < 4; round++) {
            world.changeBehindOperator(() -> world.consul.remove(victim));
            await(isBack, round == 0 ? PATIENCE : Scheduler.millis(250), "a deleted instance is not back at once");
            time.runFor(time.between(1, 1000));
        }
        settle();
    }

    /** Its operator goes, and then some of its Pods die. Those that a guard has reached must stop passing, and no others. */
    private void abandon(Cluster cluster) {
        // Longer than a guard waits between two questions, also to a peer that it cannot reach.
        restFor(5 * Replica.PEER_TIMEOUT.toNanos());
        world.setAbandoned(cluster, true);
        List<Entry> passing = passingOf(cluster);
        List<Pod> dying = cluster.everyPod.values().stream()
                .filter(pod -> cluster.has(pod) && pod.isListening && time.oneIn(3))
                .toList();
        dying.forEach(pod -> pod.isListening = false);
        world.changed(cluster);
        await(
                () -> passingOf(cluster).stream()
                        .noneMatch(entry ->
                                !cluster.isListening(entry.definition().address()) && wasReached(entry, cluster)),
                2 * Replica.PEER_TIMEOUT.toNanos() + 8 * Replica.INTERVAL.toNanos(),
                "a dead instance with no operator passes");
        List<Entry> live = passing.stream()
                .filter(entry -> cluster.isListening(entry.definition().address()) && wasReached(entry, cluster))
                .toList();
        Violation.require(
                passingOf(cluster).containsAll(live), "a live instance with no operator is out", live::toString);
        world.setAbandoned(cluster, false);
        // Its operator must keep them out, and let them in again.
        time.runFor(time.between(1, 6000));
        dying.forEach(pod -> pod.isListening = true);
        world.changed(cluster);
        settle();
        rest();
    }

    private List<Entry> passingOf(Cluster cluster) {
        return world.consul.entries().stream()
                .filter(entry -> entry.isOwnedBy(cluster.id)
                        && entry.health() == Health.PASSING
                        && !world.consul.isOut(entry.location()))
                .toList();
    }

    private boolean wasReached(Entry entry, Cluster owner) {
        Target target =
                new Target(entry.definition().address(), entry.definition().port(), false);
        return world.clusters.stream()
                .filter(other -> !other.equals(owner))
                .flatMap(other -> other.leader().stream())
                .anyMatch(guard -> guard.prober.hasReached(target));
    }

    /** It comes back, or is rebuilt without most of its workloads, whose entries must then stay out. */
    private void goDark(Cluster cluster) {
        // A guard that has met a partition may wait this long before it asks again.
        time.runFor(4 * Replica.PEER_TIMEOUT.toNanos());
        world.setDark(cluster, true);
        await(
                () -> world.findsPeers
                        ? passingOf(cluster).stream().noneMatch(entry -> wasReached(entry, cluster))
                        : world.consul.nodesOf(cluster.id).keySet().stream().allMatch(world.consul::isOut),
                Replica.PEER_TIMEOUT.toNanos() + 4 * Replica.INTERVAL.toNanos(),
                "a dark cluster passes");
        if (time.oneIn(2)) {
            world.userOf(cluster).rebuild();
        }
        world.setDark(cluster, false);
        await(() -> world.isOwner(cluster), PATIENCE, "a rebuilt cluster does not take over");
        settle();
        rest();
    }

    private void await(BooleanSupplier condition, long patience, String rule) {
        for (long end = time.now() + patience; !condition.getAsBoolean(); time.runFor(Scheduler.millis(250))) {
            Violation.require(time.now() < end, rule, () -> "after " + Duration.ofNanos(patience));
        }
    }
}
