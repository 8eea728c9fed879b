package dev.allocsync.sync.run;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.allocsync.model.Health;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.SyncStatus;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Counts instances by workload and by service. It is told of each status on the loop's thread. */
public final class WorkloadMetrics {
    private final MeterRegistry meters;
    private final Predicate<WorkloadKey> hasServices;
    private final Map<WorkloadKey, Map<Series, Count>> byWorkload = new HashMap<>();

    private record Series(String name, String description, Tags tags) {}

    private record Count(AtomicInteger value, Gauge gauge) {}

    /** @param hasServices false for a workload that has only upstreams or is being deleted */
    public WorkloadMetrics(MeterRegistry meters, Predicate<WorkloadKey> hasServices) {
        this.meters = meters;
        this.hasServices = hasServices;
    }

    /** @param status null once the workload is gone */
    public void statusChanged(WorkloadKey key, @Nullable SyncStatus status) {
        SyncStatus.Counts counts = status == null ? null : status.counts();
        if (status == null || !hasServices.test(key)) {
            publish(key, Map.of());
            byWorkload.remove(key);
        } else if (counts != null) {
            publish(key, seriesOf(key, counts));
        }
    }

    private static Map<Series, Integer> seriesOf(WorkloadKey key, SyncStatus.Counts counts) {
        Tags workload = Tags.of("namespace", key.namespace(), "workload", key.name());
        Map<Series, Integer> values = new HashMap<>();
        for (Health health : Health.values()) {
            values.put(
                    new Series(
                            "allocsync.workload.instances",
                            "Instances in Consul, by workload",
                            workload.and("health", health.word())),
                    counts.instances().getOrDefault(health, 0));
        }
        counts.availability()
                .forEach((name, instances) -> Map.of("serving", instances.serving(), "failing", instances.failing())
                        .forEach((state, count) -> values.merge(
                                new Series(
                                        "allocsync.service.instances",
                                        "Instances that are not drained, by service",
                                        // Consul ignores the case of a name. A ServiceMonitor's scrape has a label
                                        // "service".
                                        workload.and("consul_service", name.toLowerCase(Locale.ROOT), "state", state)),
                                count,
                                Integer::sum)));
        return values;
    }

    private void publish(WorkloadKey key, Map<Series, Integer> values) {
        Map<Series, Count> counts = byWorkload.computeIfAbsent(key, unused -> new HashMap<>());
        for (Series gone : List.copyOf(Sets.difference(counts.keySet(), values.keySet()))) {
            meters.remove(requireNonNull(counts.remove(gone)).gauge());
        }
        values.forEach((series, value) -> counts.computeIfAbsent(series, unused -> register(series, value))
                .value()
                .set(value));
    }

    private Count register(Series series, int first) {
        AtomicInteger value = new AtomicInteger(first);
        return new Count(
                value,
                Gauge.builder(series.name(), value::get)
                        .description(series.description())
                        .tags(series.tags())
                        .register(meters));
    }
}
