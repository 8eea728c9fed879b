package dev.allocsync.sim;

import static dev.allocsync.sim.Violation.require;

import dev.allocsync.consul.FirstNode;
import dev.allocsync.model.Owner;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.sync.Effect;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The rules between processes: who may write, who may take a cluster id, and when a guard may take a peer out. */
final class InstallRules {
    private final World world;
    private final Scheduler time;
    private final LostInstances instances;
    private final Map<String, String> owners = new HashMap<>();
    private final Set<String> marks = new HashSet<>();

    /** When two installs last took a node that had no owner, one over the other. */
    private long lastDoubleTake = Long.MIN_VALUE;

    InstallRules(World world, LostInstances instances) {
        this.world = world;
        this.time = world.time;
        this.instances = instances;
    }

    /** Notes who could not answer, and whose Pods are out of reach. */
    void tick() {
        for (Cluster cluster : world.clusters) {
            if (cluster.hasWireFault
                    || cluster.leader().filter(Replica::canAnswer).isEmpty()) {
                cluster.lastMute = time.now();
            }
            if (cluster.isDark
                    || world.clusters.stream()
                            .anyMatch(other -> other.unreachable.contains(cluster)
                                    || other.replicas.stream().anyMatch(one -> one.isCutOff))) {
                cluster.lastUnreachable = time.now();
            }
        }
    }

    void landed(Sending sending, boolean ofInstances) {
        Replica sender = sending.sender;
        if (ofInstances) {
            // A restore takes the fence back too. The loser of a double take learns of it by its next read.
            require(
                    !sending.wasReplaced
                            || (world.consul.restoredAt > 0 && !sender.isInTerm())
                            || lastDoubleTake >= sending.at - Replica.PROBATION.toNanos(),
                    "two leaders write",
                    () -> Journal.describe(sending.request));
            sender.cluster.lastWriter = Math.max(sender.cluster.lastWriter, sender.epoch);
        }
        judgeOwners();
        judgeMarks(sender.cluster, sending.isLate());
        if (sending.request instanceof Effect.MarkInstances request) {
            request.instances().stream()
                    .filter(TriedInstance::isMarked)
                    .forEach(one -> judgeMark(sending, request, one));
        }
    }

    /** An install loses its cluster id only if it could not answer the claim, or had taken the id from the claimant. */
    private void judgeOwners() {
        for (Cluster cluster : world.clusters) {
            Owner owner = world.consul.ownerOf(cluster.id);
            boolean hasLost = owner != null
                    && owner.former() != null
                    && cluster.leaseUids.contains(owner.former().lease());
            String earlier = owners.get(cluster.id);
            if (!world.consul.isConditional
                    && owner != null
                    && owner.former() == null
                    && cluster.leaseUids.contains(earlier)
                    && !cluster.leaseUids.contains(owner.lease())) {
                lastDoubleTake = time.now();
            }
            if (hasLost && !owner.lease().equals(owners.get(cluster.id))) {
                require(
                        cluster.lastMute >= time.now() - 2 * Replica.PROBATION.toNanos(),
                        "a live owner lost its cluster id",
                        owner::toString);
            }
        }
        world.clusters.forEach(cluster -> owners.compute(
                cluster.id,
                (id, old) -> Optional.ofNullable(world.consul.ownerOf(id))
                        .map(Owner::lease)
                        .orElse(null)));
    }

    private void judgeMark(Sending sending, Effect.MarkInstances request, TriedInstance instance) {
        Cluster peer = world.clusters.stream()
                .filter(cluster -> cluster.id.equals(request.cluster()))
                .findFirst()
                .orElseThrow();
        long since = sending.at - Replica.PEER_TIMEOUT.toNanos();
        require(peer.lastMute >= since, "marked while its leader answers", instance::toString);
        require(
                sending.sender.prober.hasLost(instance.target(), since),
                "marked while its address answers, or though it never has",
                instance::toString);
    }

    private void judgeMarks(Cluster guard, boolean isLate) {
        for (Cluster peer : world.clusters) {
            ModelConsul.Node first = world.consul.nodes.get("allocsync-" + peer.id);
            String mark = peer.id + " by " + guard.id;
            if (first == null || !first.checks.containsKey(FirstNode.DARK + guard.id)) {
                marks.remove(mark);
            } else if (marks.add(mark)) {
                // A late mark was decided earlier, and still lands only on a question that nobody has answered.
                long since = time.now() - Replica.PEER_TIMEOUT.toNanos() - (isLate ? 3 * Replica.TIMEOUT.toNanos() : 0);
                boolean hasInstances =
                        instances.hasPassed(entry -> entry.isOwnedBy(peer.id), passing -> passing < since);
                require(peer.lastMute >= since, "taken out while its leader answers", () -> mark);
                require(!guard.neverReached.contains(peer), "taken out though it has never answered", () -> mark);
                require(
                        peer.lastUnreachable >= since || !hasInstances,
                        "taken out while an instance answers",
                        () -> mark);
            }
        }
    }
}
