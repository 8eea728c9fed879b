package dev.allocsync.sync.run;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.Health;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.SyncStatus;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts instances by workload. It is told of each status on the loop's thread. */
public final class WorkloadMetrics {
    private final MeterRegistry meters;
    private final Predicate<WorkloadKey> hasServices;
    private final Map<WorkloadKey, Gauges> byWorkload = new HashMap<>();

    private record Gauges(AtomicReference<Map<Health, Integer>> instances, List<Gauge> all) {}

    /** @param hasServices false for a workload that has only upstreams or is being deleted, which is no service that is down */
    public WorkloadMetrics(MeterRegistry meters, Predicate<WorkloadKey> hasServices) {
        this.meters = meters;
        this.hasServices = hasServices;
    }

    /** @param status null once the workload is gone */
    public void statusChanged(WorkloadKey key, @Nullable SyncStatus status) {
        SyncStatus.Counts counts = status == null ? null : status.counts();
        if (status == null || !hasServices.test(key)) {
            Optional.ofNullable(byWorkload.remove(key))
                    .ifPresent(gone -> gone.all().forEach(meters::remove));
        } else if (counts != null) {
            byWorkload
                    .computeIfAbsent(key, unused -> register(key, counts))
                    .instances()
                    .set(counts.instances());
        }
    }

    private Gauges register(WorkloadKey key, SyncStatus.Counts first) {
        AtomicReference<Map<Health, Integer>> instances = new AtomicReference<>(first.instances());
        return new Gauges(
                instances,
                Stream.of(Health.values())
                        .map(health -> Gauge.builder(
                                        "allocsync.workload.instances",
                                        () -> requireNonNull(instances.get()).getOrDefault(health, 0))
                                .description("Instances in Consul, by workload")
                                .tags("namespace", key.namespace(), "workload", key.name(), "health", health.word())
                                .register(meters))
                        .toList());
    }
}
