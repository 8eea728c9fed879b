package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.Consul;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;

/** Notes when Consul's checks reach each index, by polling a list that is empty and so costs little. */
final class IndexClock implements AutoCloseable {
    private static final long LEAST_PAUSE = TimeUnit.MILLISECONDS.toNanos(4);

    private final ConcurrentNavigableMap<Long, Long> firstSeen = new ConcurrentSkipListMap<>();
    private final CompletableFuture<Void> polling;
    private volatile boolean closed;

    IndexClock(Consul consul) {
        polling = CompletableFuture.runAsync(() -> poll(consul), Api.THREADS);
    }

    /** The {@link System#nanoTime} of the first answer with this index or a later one. */
    long timeOf(long index) {
        eventually(() -> assertThat(firstSeen.ceilingKey(index))
                .as("an index from %d on", index)
                .isNotNull());
        return requireNonNull(firstSeen.ceilingEntry(index)).getValue();
    }

    /** The pause grows with the time gone by, and adds half a percent to a long job at most. */
    private void poll(Consul consul) {
        long start = System.nanoTime();
        while (!closed) {
            long index = consul.send("GET", "/v1/health/state/unknown", "")
                    .headers()
                    .firstValueAsLong("X-Consul-Index")
                    .orElseThrow();
            long now = System.nanoTime();
            firstSeen.putIfAbsent(index, now);
            Uninterruptibles.sleepUninterruptibly(Duration.ofNanos(Math.max(LEAST_PAUSE, (now - start) / 200)));
        }
    }

    @Override
    public void close() {
        closed = true;
        polling.join();
    }
}
