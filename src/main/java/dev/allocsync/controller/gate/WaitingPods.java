package dev.allocsync.controller.gate;

import static java.util.Objects.requireNonNull;

import dev.allocsync.source.CachedPod;
import dev.allocsync.source.Pods;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.SerialTask;
import dev.allocsync.threads.Uptime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Looks after the Pods whose gate is shut: it opens those that have no instance to wait for, and has the others say
 * why they wait. It guards who waits since when, on a thread of its own.
 */
public final class WaitingPods {
    private static final Duration LOOK_AGAIN = Duration.ofSeconds(1);

    /** A gate that opens within this time needs no explanation, and an explanation stands for at least as long. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** In each look, so that an outage during a large rollout does not flood the API server. */
    private static final int MOST_EXPLANATIONS = 10;

    private final ReadinessGate gate;
    private final Pods pods;
    private final Set<PodKey> arrivals = ConcurrentHashMap.newKeySet();
    private final Map<PodKey, Wait> waiting = new LinkedHashMap<>();
    private final SerialTask looks = new SerialTask(Daemons.pool("gates", 1), this::look);
    private long nextRoundAt = Uptime.now();

    private record PodKey(String namespace, String name) {}

    /** @param told what its condition says, as far as this process knows */
    private record Wait(String uid, long explainAt, ReadinessGate.@Nullable Obstacle told) {}

    public WaitingPods(ReadinessGate gate, Pods pods) {
        this.gate = gate;
        this.pods = pods;
    }

    /** For the leader. */
    public void start() {
        pods.followGates((namespace, name) -> {
            arrivals.add(new PodKey(namespace, name));
            looks.ask();
        });
    }

    private Optional<Duration> look() {
        List<PodKey> due = new ArrayList<>(arrivals);
        due.forEach(arrivals::remove);
        boolean isRound = Uptime.now() >= nextRoundAt;
        if (isRound) {
            due.addAll(waiting.keySet());
        }
        int explained = 0;
        for (PodKey key : due) {
            explained += lookAt(key, isRound && explained < MOST_EXPLANATIONS) ? 1 : 0;
        }
        nextRoundAt = isRound ? Uptime.now() + LOOK_AGAIN.toNanos() : nextRoundAt;
        return waiting.isEmpty() ? Optional.empty() : Optional.of(Duration.ofNanos(nextRoundAt - Uptime.now()));
    }

    /** Returns whether it has tried to explain. */
    private boolean lookAt(PodKey key, boolean mayExplain) {
        CachedPod pod = pods.get(key.namespace(), key.name())
                .filter(CachedPod::awaitsGate)
                .orElse(null);
        if (pod == null) {
            waiting.remove(key);
            return false;
        }
        long later = Uptime.now() + PATIENCE.toNanos();
        // While its containers start, the gate is not what holds it up.
        Wait wait = requireNonNull(waiting.compute(
                key,
                (same, old) -> old != null && old.uid().equals(pod.uid()) && pod.areContainersReady()
                        ? old
                        : new Wait(pod.uid(), later, null)));
        ReadinessGate.Obstacle obstacle =
                gate.openOrSayWhyNot(key.namespace(), pod).orElse(null);
        if (obstacle == null || obstacle.equals(wait.told()) || !mayExplain || Uptime.now() < wait.explainAt()) {
            return false;
        }
        waiting.put(key, new Wait(pod.uid(), later, gate.explain(key.namespace(), pod, obstacle) ? obstacle : null));
        return true;
    }
}
