package dev.allocsync.controller.reconcile;

import com.google.common.base.Stopwatch;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.run.SyncLoop;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.SerialTask;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Tells {@link NameOwners} of the entries that no status counts, for as long as there are any. In a cluster that was
 * rebuilt, they alone show whose name it is.
 */
public final class UndeclaredNames {
    private static final Duration WHILE_AWAITED = Duration.ofMillis(50);
    private static final Duration AFTERWARDS = Duration.ofSeconds(2);

    /** After this, new workloads go on without Consul's word, so that their status can say why Consul is not read. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private final SyncLoop sync;
    private final NameOwners owners;
    private final Stopwatch running = Stopwatch.createUnstarted();

    public UndeclaredNames(SyncLoop sync, NameOwners owners) {
        this.sync = sync;
        this.owners = owners;
    }

    /** Call it on becoming the leader, after the sync loop has started and before any workload is declared. */
    public void start() {
        owners.awaitConsul();
        running.start();
        new SerialTask(Daemons.pool("names", 1), this::step).ask();
    }

    private Optional<Duration> step() {
        Optional<Map<WorkloadKey, Set<String>>> names = sync.undeclaredNames();
        names.ifPresent(owners::foundUndeclared);
        if (names.isEmpty() && running.elapsed().compareTo(PATIENCE) < 0) {
            return Optional.of(WHILE_AWAITED);
        }
        owners.stopAwaitingConsul();
        return names.filter(Map::isEmpty).isPresent() ? Optional.empty() : Optional.of(AFTERWARDS);
    }
}
