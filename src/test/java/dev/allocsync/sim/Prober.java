package dev.allocsync.sim;

import com.google.common.net.InetAddresses;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Target;
import dev.allocsync.model.Verdict;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.Input;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plays one replica's probes, its connections to peers, and its look-ups of host names. */
final class Prober {
    private static final InetAddress ALLOWED = InetAddresses.forString("127.100.0.1");
    private static final InetAddress BARRED = InetAddresses.forString("127.200.0.1");

    private final World world;
    private final Replica replica;
    private final Map<String, Running> running = new HashMap<>();

    /** Of each address that has answered a connection, when it last did not. */
    private final Map<Target, Long> silentAt = new HashMap<>();

    private static final class Running {
        final Effect.StartProbe start;

        @Nullable
        Health verdict;

        Running(Effect.StartProbe start) {
            this.start = start;
        }
    }

    Prober(World world, Replica replica) {
        this.world = world;
        this.replica = replica;
    }

    void start(Effect.StartProbe start) {
        Running probe = new Running(start);
        running.put(start.checkId(), probe);
        replica.after(world.time.between(1, 400), () -> probe(probe));
    }

    void stop(String checkId) {
        running.remove(checkId);
    }

    void lookUp(String host) {
        replica.after(world.time.between(1, 50), () -> replica.post(new Input.LookedUp(host, addressesOf(host))));
    }

    /** The name of what is gone does not resolve. */
    List<InetAddress> addressesOf(String host) {
        return replica.cluster
                .podAt(host)
                .map(pod -> List.of(pod.isBarred ? BARRED : ALLOWED))
                .orElse(List.of());
    }

    Set<Target> answering(List<Target> targets) {
        Set<Target> answering = new HashSet<>();
        for (Target target : targets) {
            if (!replica.isCutOff
                    && world.clusters.stream()
                            .anyMatch(other -> !replica.cluster.unreachable.contains(other)
                                    && !replica.cluster.neverReached.contains(other)
                                    && other.isListening(target.host()))) {
                answering.add(target);
                silentAt.putIfAbsent(target, Long.MIN_VALUE);
            } else {
                silentAt.computeIfPresent(target, (same, old) -> world.time.now());
            }
        }
        return answering;
    }

    /** Whether it has answered this replica, and has been silent to it since that time. */
    boolean hasLost(Target target, long since) {
        return silentAt.getOrDefault(target, Long.MIN_VALUE) >= since;
    }

    boolean hasReached(Target target) {
        return silentAt.containsKey(target);
    }

    private void probe(Running probe) {
        Effect.StartProbe start = probe.start;
        if (!probe.equals(running.get(start.checkId()))) {
            return;
        }
        Health status = replica.cluster.resultOf((Probe.Network) start.probe());
        if (replica.isCutOff && start.isForAgent()) {
            status = Health.CRITICAL;
        }
        if ((!replica.isCutOff || start.isForAgent()) && probe.verdict != status) {
            probe.verdict = status;
            Verdict verdict = Verdict.known(status, status.word());
            replica.post(new Input.Probed(start.workload(), start.allocation(), start.checkId(), verdict));
        }
        replica.after(start.probe().schedule().interval().toNanos(), () -> probe(probe));
    }
}
