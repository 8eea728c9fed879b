package dev.allocsync.controller.restart;

import com.google.common.collect.Comparators;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.controller.Workloads;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Reading;
import dev.allocsync.model.Source;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.Pods;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import dev.allocsync.threads.SerialTask;
import java.time.Duration;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Applies {@code checkRestart}. It guards each workload's rule, which the sync loop feeds and its own threads act on. */
public final class Restarts {
    /** While an eviction waits for its turn: nothing announces that a Pod is gone, or that a grace has ended. */
    private static final Duration LOOK_AGAIN = Duration.ofSeconds(1);

    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    private final Workloads workloads;
    private final Pods pods;
    private final Evictions evictions;
    private final InstantSource clock;
    private final Map<WorkloadKey, Declaration.Version> versions = new ConcurrentHashMap<>();
    private final Map<WorkloadKey, WorkloadRestarts> byWorkload = new ConcurrentHashMap<>();
    private final ScheduledExecutorService threads = Daemons.pool("restarts", 4);

    public Restarts(Workloads workloads, Pods pods, Evictions evictions, InstantSource clock) {
        this.workloads = workloads;
        this.pods = pods;
        this.evictions = evictions;
        this.clock = clock;
    }

    /** Takes each change of an allocation's readings, in order. An empty list forgets it. It never blocks. */
    public void observe(WorkloadKey key, String allocation, List<Reading> readings) {
        WorkloadRestarts known =
                readings.isEmpty() ? byWorkload.get(key) : byWorkload.computeIfAbsent(key, WorkloadRestarts::new);
        if (known != null && known.rule.observe(allocation, readings)) {
            known.looks.ask();
        }
    }

    /** Says which version of the spec the readings so far are of. Null forgets the workload. It never blocks. */
    public void statusChanged(WorkloadKey key, @Nullable SyncStatus status) {
        if (status == null) {
            versions.remove(key);
            byWorkload.remove(key);
        } else if (!status.version().equals(versions.put(key, status.version()))) {
            Optional.ofNullable(byWorkload.get(key)).ifPresent(known -> known.looks.ask());
        }
    }

    /** Looks at a workload when its ill checks change or fall due, and while an eviction is under way. */
    private final class WorkloadRestarts {
        private final WorkloadKey key;
        private final RestartRule rule = new RestartRule(clock);
        private final EvictionLimiter limiter = new EvictionLimiter(clock);
        private final Pause nextTry = new Pause(LONGEST_WAIT);
        private final SerialTask looks;

        /** The allocations whose eviction was refused, in the order in which they are tried again. */
        private final Set<String> refused = new LinkedHashSet<>();

        private Duration grace = Duration.ZERO;

        WorkloadRestarts(WorkloadKey key) {
            this.key = key;
            looks = new SerialTask(threads, key, this::look);
        }

        private Optional<Duration> look() {
            Optional<ConsulWorkload> workload = current();
            if (workload.isEmpty() || !equals(byWorkload.get(key))) {
                // The status of a newer spec asks for a look of its own.
                return Optional.empty();
            }
            if (!nextTry.isOver()) {
                return Optional.of(nextTry.remaining());
            }
            if (!act(workload.get())) {
                nextTry.backOff();
                return Optional.of(nextTry.remaining());
            }
            nextTry.restart(Duration.ZERO);
            return limiter.isWaiting()
                    ? Optional.of(LOOK_AGAIN)
                    : rule.untilDue().map(wait -> wait.isZero() ? LOOK_AGAIN : Comparators.min(wait, LONGEST_WAIT));
        }

        /** Empty while the readings are those of an older spec. */
        private Optional<ConsulWorkload> current() {
            return workloads
                    .get(key)
                    .filter(workload -> Declaration.Version.of(workload).equals(versions.get(key)));
        }

        /** False if something that is due could not be done. */
        private boolean act(ConsulWorkload workload) {
            Map<String, Reading> evictable = new LinkedHashMap<>();
            boolean done = true;
            for (Reading reading : rule.due()) {
                if (evictions.exemption(reading.allocation()).isEmpty()) {
                    evictable.put(reading.allocation().name(), reading);
                } else if (done) {
                    done = restart(workload, reading) == Evictions.Outcome.DONE;
                }
            }
            refused.retainAll(evictable.keySet());
            // A budget may refuse one Pod and allow another.
            Optional<Reading> next = evictable.keySet().stream()
                    .filter(name -> !refused.contains(name))
                    .findFirst()
                    .or(() -> refused.stream().findFirst())
                    .map(evictable::get);
            if (next.isEmpty() && !limiter.isWaiting()) {
                return done;
            }
            grace = next.map(reading -> reading.rule().grace()).orElse(grace);
            List<EvictionLimiter.Member> members = Source.of(workload.getSpec()).podSelector().stream()
                    .flatMap(selector -> pods.matching(key.namespace(), selector))
                    .filter(pod -> pod.phase() != CachedPod.Phase.FINISHED)
                    .map(Restarts::memberOf)
                    .toList();
            if (limiter.isFree(members, grace) && next.isPresent()) {
                done &= evict(workload, next.get(), members);
            }
            return done;
        }

        private boolean evict(ConsulWorkload workload, Reading reading, List<EvictionLimiter.Member> members) {
            String name = reading.allocation().name();
            Evictions.Outcome outcome = restart(workload, reading);
            if (outcome == Evictions.Outcome.DONE) {
                // The budget has changed, so the Pod that has been ill the longest is next again.
                refused.clear();
                limiter.evicted(
                        ((Origin.Pod) reading.allocation().origin()).uid(),
                        members,
                        reading.rule().grace());
            } else if (outcome == Evictions.Outcome.REFUSED) {
                refused.remove(name);
                refused.add(name);
            }
            return outcome == Evictions.Outcome.DONE;
        }

        private Evictions.Outcome restart(ConsulWorkload workload, Reading reading) {
            BooleanSupplier stillDue =
                    () -> current().isPresent() && rule.isDue(reading) && isUnchanged(reading.allocation());
            Evictions.Outcome outcome = evictions.restart(
                    workload,
                    reading,
                    stillDue,
                    !refused.contains(reading.allocation().name()));
            if (outcome == Evictions.Outcome.DONE) {
                rule.reported(reading);
            }
            return outcome;
        }

        /** The Pod cache is ahead of the readings: the Pod may have withdrawn its consent, or started again. A stale one proves nothing. */
        private boolean isUnchanged(Allocation allocation) {
            return !(allocation.origin() instanceof Origin.Pod)
                    || pods.get(key.namespace(), allocation.name())
                            .filter(pod -> pods.isCurrent(key.namespace()))
                            .map(CachedPod::allocation)
                            .filter(now -> now.origin().equals(allocation.origin()))
                            .isPresent();
        }
    }

    private static EvictionLimiter.Member memberOf(CachedPod pod) {
        Allocation allocation = pod.allocation();
        return new EvictionLimiter.Member(
                pod.uid(),
                allocation != null && allocation.origin() instanceof Origin.Pod origin ? origin.startedAt() : null,
                pod.phase() != CachedPod.Phase.LIVE,
                pod.phase() == CachedPod.Phase.EVICTED);
    }
}
