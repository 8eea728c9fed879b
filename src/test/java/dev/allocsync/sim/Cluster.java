package dev.allocsync.sim;

import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Standing;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A Kubernetes cluster with one install: its workloads, its Lease, its replicas, and the faults that it has now. */
final class Cluster {
    static final long LEASE = Scheduler.millis(3000);

    static final long USUAL_DELAY = Scheduler.millis(5);

    final String id;
    final int number;
    final Map<String, App> apps = new TreeMap<>();
    final List<Replica> replicas = new ArrayList<>();

    /** By address, with those that are gone. */
    final Map<String, Pod> everyPod = new LinkedHashMap<>();

    /** The tokens that have not been logged out, with their workloads. */
    final Map<Token, WorkloadKey> tokens = new LinkedHashMap<>();

    /** The UIDs of the Lease, the present one first. */
    final List<String> leaseUids = new ArrayList<>();

    /** The clusters whose Pods it cannot reach. */
    final Set<Cluster> unreachable = new HashSet<>();

    /** Those to which it has no route at all. */
    final Set<Cluster> neverReached = new HashSet<>();

    /** The replica that holds the Lease, or held it until it ran out; null if it is released. */
    @Nullable
    Replica holder;

    boolean isReleased;

    /** Whether a replica that had seen no renewal took the Lease, and no leader has found it to be the original since. */
    boolean mayBeCopy;

    /** Whether its Lease is from a snapshot of another cluster, and still has that one's UID. */
    boolean isCopy;

    boolean hasHandedOver;
    long transitions;
    long renewedAt;

    /** The latest of the leaders whose writes have landed. */
    int lastWriter;

    int leaders;

    /** What new replicas start with; null in agent mode. */
    Layout.@Nullable Policy policy;

    Layout.AgentUse agentUse;

    boolean isApiServerUp = true;
    boolean isDark;
    boolean isAbandoned;

    /** Whether it keeps the orphans of a former owner, as it does until its user purges them. */
    boolean holdsOrphans;

    /** What befalls requests to Consul. */
    Supplier<Wire.Fate> fates = () -> Wire.Fate.ANSWERED;

    long longestDelay = USUAL_DELAY;
    boolean hasWireFault;

    /** When it last had no leader that could answer a question or a claim, and when its Pods were last out of reach. */
    long lastMute;

    long lastUnreachable;

    Cluster(String id, int number, Layout.AgentUse agentUse) {
        this.agentUse = agentUse;
        this.id = id;
        this.number = number;
        policy = agentUse == Layout.AgentUse.ONE ? null : Layout.Policy.FILL;
        leaseUids.add("lease-" + number);
    }

    Optional<Replica> leader() {
        return Optional.ofNullable(holder).filter(replicas::contains);
    }

    /** For a leader that has lost Consul: whether a standby asks for the Lease. A seed is too short for a second time. */
    boolean handsOver(Replica leader, long now) {
        boolean isWanted = !hasHandedOver
                && !hasWireFault
                && replicas.stream().anyMatch(one -> !one.equals(leader) && one.epoch == 0 && now >= one.pausedUntil);
        hasHandedOver |= isWanted;
        return isWanted;
    }

    /** It starts again from a snapshot of the other's etcd, though with its own workloads, which stand for older ones. */
    void restoreFrom(Cluster original, long now) {
        List.copyOf(replicas).forEach(Replica::exit);
        leaseUids.clear();
        leaseUids.addAll(original.leaseUids);
        transitions = original.transitions;
        holder = null;
        isReleased = false;
        renewedAt = now;
        isCopy = true;
    }

    void settleLineage(Standing told) {
        if (told.lineage() == Standing.Lineage.UNKNOWN || !told.lease().equals(leaseUids.get(0))) {
            return;
        }
        mayBeCopy = false;
        String next = told.lease() + "." + number + "." + leaders;
        if (told.lineage() == Standing.Lineage.COPY) {
            leaseUids.clear();
            isCopy = false;
        }
        if (told.lineage() != Standing.Lineage.ORIGINAL) {
            leaseUids.add(0, next);
        }
    }

    boolean has(Pod pod) {
        return pod.app.equals(apps.get(pod.app.key.name())) && pod.equals(pod.app.pods.get(pod.name));
    }

    /** Empty unless its program runs. */
    Optional<Pod> podAt(String address) {
        return Optional.ofNullable(everyPod.get(address))
                .filter(pod -> has(pod) || (pod.isReplaced && apps.containsValue(pod.app)));
    }

    Health resultOf(Probe.Network probe) {
        return isListening(probe.target().host()) && probe.target().port() != App.CLOSED_PORT
                ? Health.PASSING
                : Health.CRITICAL;
    }

    boolean isListening(String address) {
        return !isDark && podAt(address).filter(Pod::answers).isPresent();
    }
}
