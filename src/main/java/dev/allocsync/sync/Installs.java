package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** This install among others on the same Consul: its ownership of its cluster id, and its guard of each peer. */
final class Installs {
    private final Step step;
    private final Ownership ownership;
    private final BooleanSupplier isCutOff;
    private final Map<String, PeerGuard> guards = new TreeMap<>();
    private InstallStatus published = InstallStatus.STANDBY;

    Installs(Step step, Ownership ownership, BooleanSupplier isCutOff) {
        this.step = step;
        this.ownership = ownership;
        this.isCutOff = isCutOff;
        BooleanSupplier mayAct = () -> ownership.authority() == Ownership.Authority.ALL && !isCutOff.getAsBoolean();
        step.settings.peers().stream()
                // One list of peers can then serve every cluster.
                .filter(peer -> !peer.equals(step.cluster()))
                .forEach(peer -> guards.put(peer, new PeerGuard(step, peer, mayAct)));
    }

    /** Sends the requests that are due, and returns when the next one is. */
    long advance(Map<InstallStatus.Agent, Integer> agents) {
        long next = ownership.advance();
        for (PeerGuard guard : guards.values()) {
            next = Math.min(next, guard.advance());
        }
        FirstNode own = ownership.firstNode();
        InstallStatus status = new InstallStatus(
                ownership.role(),
                !ownership.isInTerm(),
                isCutOff.getAsBoolean(),
                ownership.isOwner() && own != null && !own.idsOf(FirstNode.DARK).isEmpty(),
                Map.copyOf(Maps.transformValues(guards, PeerGuard::state)),
                agents);
        if (!status.equals(published)) {
            published = status;
            step.emit(new Effect.PublishInstall(status));
        }
        return next;
    }

    PeerGuard guardOf(String peer) {
        return requireNonNull(guards.get(peer));
    }

    void read(String cluster, FirstNode node) {
        if (cluster.equals(step.cluster())) {
            ownership.read(node);
        } else {
            guardOf(cluster).read(node);
        }
    }

    void updated(String cluster, NodeRecords.Update update) {
        if (cluster.equals(step.cluster())) {
            ownership.updated(update);
        } else {
            guardOf(cluster).updated(update);
        }
    }

    void failed(String cluster, ConsulFailure failure) {
        if (cluster.equals(step.cluster())) {
            ownership.failed(failure);
        } else {
            guardOf(cluster).failed(failure);
        }
    }
}
