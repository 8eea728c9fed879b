package dev.allocsync.sync.machine;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.step.Step;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The workloads that are declared or have entries, in the order in which they became known. */
final class Workloads {
    private final Step step;
    private final Map<WorkloadKey, Workload> byKey = new LinkedHashMap<>();

    Workloads(Step step) {
        this.step = step;
    }

    Collection<Workload> all() {
        return Collections.unmodifiableCollection(byKey.values());
    }

    Stream<AllocationKey> allocations() {
        return all().stream().flatMap(workload -> workload.allocations().stream());
    }

    Workload get(WorkloadKey key) {
        return requireNonNull(find(key));
    }

    @Nullable
    Workload find(WorkloadKey key) {
        return byKey.get(key);
    }

    /** Unless it has it already. */
    Workload add(WorkloadKey key) {
        return byKey.computeIfAbsent(key, unused -> new Workload(step, key));
    }

    void remove(Workload workload) {
        byKey.remove(workload.key(), workload);
    }
}
