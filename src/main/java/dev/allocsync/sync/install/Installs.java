package dev.allocsync.sync.install;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Target;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** This install among others on the same Consul: its ownership of its cluster id, and its guard of each peer. */
public final class Installs {
    private final Step step;
    private final Ownership ownership;
    private final ConsulContact contact;
    private final Map<String, PeerGuard> guards = new TreeMap<>();
    private InstallStatus published = InstallStatus.STANDBY;

    /** When it next looks for other installs. Never while it is looking, or if they are listed. */
    private long searchAt;

    private int failedSearches;

    public Installs(Step step) {
        this.step = step;
        ownership = new Ownership(step);
        contact = new ConsulContact(step);
        searchAt = step.settings().peers().isAll() ? 0 : Step.NEVER;
        step.settings().peers().listed().stream()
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
        long next = Math.min(ownership.advance(), searchIfDue());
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

    /** In agent mode this install's own id is among them if it has left catalog nodes behind. */
    public void found(List<String> clusters, @Nullable ConsulFailure failure) {
        searchAt = step.in(step.settings().interval());
        if (failure != null) {
            if (!failure.isOutage() && Backoff.isWorthLogging(++failedSearches)) {
                step.log(Level.WARN, null, "Cannot look for other installs to guard: " + failure.getMessage());
            }
            return;
        }
        failedSearches = 0;
        guards.entrySet().removeIf(guard -> guard.getValue().isResting() && !clusters.contains(guard.getKey()));
        clusters.stream()
                .filter(cluster -> !isOwn(cluster))
                .forEach(peer -> guards.computeIfAbsent(peer, unused -> new PeerGuard(step, peer, ownership)));
    }

    public void listed(String peer, List<TriedInstance> instances) {
        guardOf(peer).listed(instances);
    }

    public void connected(String peer, Set<Target> answering) {
        guardOf(peer).connected(answering);
    }

    public void marked(Effect.MarkInstances request) {
        guardOf(request.cluster()).marked(request.instances());
    }

    public void read(String cluster, FirstNode node, Ownership.Writes writes) {
        if (isOwn(cluster)) {
            contact.reached();
            ownership.read(node, writes);
        } else {
            guardOf(cluster).read(node);
        }
    }

    public void updated(String cluster, NodeRecords.Update update) {
        if (isOwn(cluster)) {
            ownership.updated(update);
        } else {
            guardOf(cluster).updated(update);
        }
    }

    public void failed(String cluster, ConsulFailure failure) {
        if (isOwn(cluster)) {
            contact.failed(failure);
            ownership.failed(failure);
        } else {
            guardOf(cluster).failed(failure);
        }
    }

    private long searchIfDue() {
        if (!ownership.mayGuard()) {
            return Step.NEVER;
        }
        if (step.now() >= searchAt) {
            searchAt = Step.NEVER;
            Set<String> known = new TreeSet<>(
                    Maps.filterValues(guards, guard -> !guard.isDenied()).keySet());
            if (step.settings().hasNodes()) {
                known.add(step.cluster());
            }
            step.emit(new Effect.ListInstalls(known));
        }
        return searchAt;
    }

    private boolean isOwn(String cluster) {
        return step.settings().hasNodes() && cluster.equals(step.cluster());
    }

    private PeerGuard guardOf(String peer) {
        return requireNonNull(guards.get(peer));
    }
}
