package dev.allocsync.sync.install;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Target;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.step.Step;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** This install among others on the same Consul: its ownership of its cluster id, and its guard of each peer. */
public final class Installs {
    private final Step step;
    private final Ownership ownership;
    private final ConsulContact contact;
    private final Map<String, PeerGuard> guards = new TreeMap<>();
    private InstallStatus published = InstallStatus.STANDBY;

    public Installs(Step step) {
        this.step = step;
        ownership = new Ownership(step);
        contact = new ConsulContact(step);
        step.settings().peers().stream()
                // One list of peers can then serve every cluster.
                .filter(peer -> !peer.equals(step.cluster()))
                .forEach(peer -> guards.put(peer, new PeerGuard(step, peer, ownership)));
    }

    public Ownership ownership() {
        return ownership;
    }

    /** It hears of the reads of the first node by itself. */
    public ConsulContact contact() {
        return contact;
    }

    public Standing standing() {
        return ownership.standing(contact.isLost());
    }

    /** Sends the requests that are due, and returns when the next one is. */
    public long advance(Map<InstallStatus.Agent, Integer> agents) {
        long next = ownership.advance();
        for (PeerGuard guard : guards.values()) {
            next = Math.min(next, guard.advance());
        }
        InstallStatus status = new InstallStatus(
                ownership.role(),
                !ownership.isInTerm(),
                ownership.isCutOff(),
                ownership.isMarkedDark(),
                Map.copyOf(Maps.transformValues(guards, PeerGuard::state)),
                agents);
        if (!status.equals(published)) {
            published = status;
            step.emit(new Effect.PublishInstall(status));
        }
        return next;
    }

    public void listed(String peer, Set<Target> targets) {
        guardOf(peer).listed(targets);
    }

    public void connected(String peer, List<Target> answering) {
        guardOf(peer).connected(answering);
    }

    public void read(String cluster, FirstNode node, Ownership.Writes writes) {
        if (cluster.equals(step.cluster())) {
            contact.reached();
            ownership.read(node, writes);
        } else {
            guardOf(cluster).read(node);
        }
    }

    public void updated(String cluster, NodeRecords.Update update) {
        if (cluster.equals(step.cluster())) {
            ownership.updated(update);
        } else {
            guardOf(cluster).updated(update);
        }
    }

    public void failed(String cluster, ConsulFailure failure) {
        if (cluster.equals(step.cluster())) {
            contact.failed(failure);
            ownership.failed(failure);
        } else {
            guardOf(cluster).failed(failure);
        }
    }

    private PeerGuard guardOf(String peer) {
        return requireNonNull(guards.get(peer));
    }
}
