package dev.allocsync.sync.run;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.SyncStatus;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Guards each workload's latest status, which the sync loop publishes and other threads read. */
public final class SyncStatuses {
    private final Map<WorkloadKey, SyncStatus> statuses = new ConcurrentHashMap<>();
    private final List<BiConsumer<WorkloadKey, @Nullable SyncStatus>> listeners = new CopyOnWriteArrayList<>();

    public Optional<SyncStatus> of(WorkloadKey key) {
        return Optional.ofNullable(statuses.get(key));
    }

    /** The listener is called on the loop's thread, so it must not block. It gets null once a workload is forgotten. */
    public void listen(BiConsumer<WorkloadKey, @Nullable SyncStatus> listener) {
        listeners.add(listener);
    }

    void publish(WorkloadKey key, @Nullable SyncStatus status) {
        statuses.compute(key, (same, old) -> status);
        listeners.forEach(listener -> listener.accept(key, status));
    }

    /** Without those of orphans and of the operator's own service. */
    Stream<SyncStatus> ofResources() {
        return statuses.values().stream()
                .filter(status -> !status.version().uid().isEmpty());
    }
}
