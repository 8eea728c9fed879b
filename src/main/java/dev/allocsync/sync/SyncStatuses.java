package dev.allocsync.sync;

import static java.util.Comparator.comparing;

import dev.allocsync.consul.Token;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Health;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Guards what the sync loop has to tell other threads: each workload's standing, and the metrics. */
public final class SyncStatuses {
    private final Map<WorkloadKey, SyncStatus> standings = new ConcurrentHashMap<>();
    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final AtomicLong lastSyncSeconds = new AtomicLong();
    private volatile Map<WorkloadKey, Integer> entryCounts = Map.of();

    private volatile @Nullable MarksInUse marksInUse;
    private final Counter resyncs;
    final Counter driftRepairs;
    final Counter orphansRemoved;
    final Timer changeLatency;

    private record MarksInUse(Set<String> marks, long nanoTime) {}

    public SyncStatuses(MeterRegistry meters) {
        resyncs = Counter.builder("allocsync.resyncs")
                .description("Full reads of Consul that succeeded")
                .register(meters);
        driftRepairs = Counter.builder("allocsync.drift.repairs")
                .description("Instances written again because Consul had changed")
                .register(meters);
        orphansRemoved = Counter.builder("allocsync.orphans.removed")
                .description("Instances removed because their workload is gone")
                .register(meters);
        changeLatency = Timer.builder("allocsync.change.latency")
                .description("Time from seeing a change until Consul holds it")
                .serviceLevelObjectives(LongStream.of(10, 25, 50, 100, 250, 1000, 5000, 30_000)
                        .mapToObj(Duration::ofMillis)
                        .toArray(Duration[]::new))
                .register(meters);
        Gauge.builder("allocsync.last.sync.timestamp.seconds", lastSyncSeconds::get)
                .description("When Consul was last read in full")
                .register(meters);
        for (Health health : Health.values()) {
            Gauge.builder(
                            "allocsync.instances",
                            () -> ofWorkloads()
                                    .mapToInt(one -> one.tally().instances().getOrDefault(health, 0))
                                    .sum())
                    .description("Instances in Consul")
                    .tag("health", health.word())
                    .register(meters);
        }
        for (boolean ready : List.of(true, false)) {
            Gauge.builder(
                            "allocsync.workloads",
                            () -> ofWorkloads()
                                    .filter(one -> one.problems().isEmpty() == ready)
                                    .count())
                    .description("Workloads, by whether they are free of problems")
                    .tag("ready", Boolean.toString(ready))
                    .register(meters);
        }
    }

    public Optional<SyncStatus> standingOf(WorkloadKey key) {
        return Optional.ofNullable(standings.get(key));
    }

    public interface Listener {
        /** Called on the loop's thread, so it must not block. The standing is null once the workload is forgotten. */
        void standingChanged(WorkloadKey key, @Nullable SyncStatus standing);
    }

    public void listen(Listener listener) {
        listeners.add(listener);
    }

    /** How many owned entries each workload mark has. */
    public Map<WorkloadKey, Integer> entryCounts() {
        return entryCounts;
    }

    /** Whether the loop has found, since that {@link System#nanoTime}, no entry and no declaration that needs the token. */
    public boolean isUnused(Token token, long since) {
        MarksInUse known = marksInUse;
        return known != null && known.nanoTime() - since > 0 && !known.marks().contains(token.mark());
    }

    void marksInUse(Set<String> marks) {
        marksInUse = new MarksInUse(marks, System.nanoTime());
    }

    void publish(WorkloadKey key, SyncStatus standing) {
        if (!standing.equals(standings.put(key, standing))) {
            listeners.forEach(listener -> listener.standingChanged(key, standing));
        }
    }

    /** For a workload that could not be compared with Consul: its counts stay as they last were. */
    void publishDoubt(Declaration declaration, Problem cause, String doubt) {
        Desired desired = declaration.desired();
        Tally tally = standingOf(declaration.key())
                .map(standing -> standing.tally().inDoubt(doubt))
                .orElseGet(() -> Tally.unknown(desired.allocations().size(), doubt));
        List<Problem> problems = Stream.concat(desired.allProblems().limit(SyncStatus.MAX_PROBLEMS), Stream.of(cause))
                .sorted(comparing(Problem::reason))
                .toList();
        publish(declaration.key(), new SyncStatus(declaration.version(), problems, desired.notices(), false, tally));
    }

    void withdraw(WorkloadKey key) {
        standings.remove(key);
        listeners.forEach(listener -> listener.standingChanged(key, null));
    }

    void count(View view) {
        entryCounts = view.counts();
    }

    void resynced() {
        lastSyncSeconds.set(Instant.now().getEpochSecond());
        resyncs.increment();
    }

    private Stream<SyncStatus> ofWorkloads() {
        return standings.values().stream()
                .filter(standing -> !standing.version().uid().isEmpty());
    }
}
