package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/**
 * What the status of each object has given, for a while after it has stopped giving it. A cache's thread notes, and any
 * thread reads. What is present is kept too, so that a reader which is ahead of the note misses nothing.
 *
 * @param <T> an address, or a route's parent
 */
final class LastKnown<T> {
    /** Runs a task once a lost value has been kept for long enough. */
    static final Executor AFTER_FIVE_MINUTES = CompletableFuture.delayedExecutor(5, TimeUnit.MINUTES);

    private static final long PRESENT = 0;

    private final Executor later;
    private final BiConsumer<String, String> onExpiry;

    /** By namespace and name, each value with the number of its loss. */
    private final Table<String, String, Map<T, Long>> kept = HashBasedTable.create();

    private long losses;

    /** @param onExpiry is given the namespace and name of an object of which something is no longer kept */
    LastKnown(Executor later, BiConsumer<String, String> onExpiry) {
        this.later = later;
        this.onExpiry = onExpiry;
    }

    /** @param isWaiting whether what is missing may yet come back or be replaced; else it is forgotten */
    synchronized void note(String namespace, String name, List<T> present, boolean isWaiting) {
        Map<T, Long> before = requireNonNullElse(kept.remove(namespace, name), Map.of());
        Map<T, Long> after = new LinkedHashMap<>(2);
        present.forEach(value -> after.put(value, PRESENT));
        if (isWaiting) {
            before.forEach((value, loss) ->
                    after.computeIfAbsent(value, lost -> loss == PRESENT ? lose(namespace, name, lost) : loss));
        }
        if (!after.isEmpty()) {
            kept.put(namespace, name, after);
        }
    }

    synchronized List<T> of(String namespace, String name) {
        Map<T, Long> values = kept.get(namespace, name);
        return values == null ? List.of() : List.copyOf(values.keySet());
    }

    private long lose(String namespace, String name, T value) {
        long loss = ++losses;
        later.execute(() -> {
            if (expire(namespace, name, value, loss)) {
                onExpiry.accept(namespace, name);
            }
        });
        return loss;
    }

    private synchronized boolean expire(String namespace, String name, T value, long loss) {
        Map<T, Long> values = kept.get(namespace, name);
        return values != null && values.remove(value, loss);
    }
}
