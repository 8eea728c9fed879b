package dev.allocsync.probe.secret;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.probe.Secrets;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads a Secret by its name when a probe needs it, and shares the value for a while. A watch would need the right to
 * list every Secret. While the API server is away the last value goes on, so that health is still followed.
 */
public final class CachedSecrets implements Secrets {
    /** How often a Secret is read at most, while it or its target refuses. */
    private static final Duration WHILE_REFUSED = Duration.ofSeconds(1);

    /** How long a probe that has an older value waits for the API server. */
    private static final Duration PATIENCE = Duration.ofMillis(500);

    private final Cache<Key, Slot> slots =
            CacheBuilder.newBuilder().expireAfterAccess(Duration.ofHours(1)).build();
    private final Executor threads = Daemons.pool("secrets", 4);
    private final BiFunction<String, String, @Nullable Secret> api;
    private final Duration lifetime;
    private final LongSupplier clock;

    private record Key(String namespace, SecretKeyRef reference) {}

    /** @param lifetime how long a value, and its consent, are used without another look */
    public CachedSecrets(KubernetesClient client, Duration lifetime) {
        this(
                (namespace, name) ->
                        client.secrets().inNamespace(namespace).withName(name).get(),
                lifetime,
                Uptime::now);
    }

    CachedSecrets(BiFunction<String, String, @Nullable Secret> api, Duration lifetime, LongSupplier clock) {
        this.api = api;
        this.lifetime = lifetime;
        this.clock = clock;
    }

    @Override
    public CompletableFuture<Answer> valueOf(
            String namespace, SecretKeyRef reference, Target target, boolean wasRefused) {
        return slots.asMap()
                .computeIfAbsent(new Key(namespace, reference), Slot::new)
                .valueFor(target, wasRefused)
                .thenApply(value -> value.answerFor(target));
    }

    private final class Slot {
        private final Key key;
        private @Nullable StoredValue last;
        private long readAt;

        /** Null unless a read is under way. */
        private @Nullable CompletableFuture<StoredValue> next;

        Slot(Key key) {
            this.key = key;
        }

        synchronized CompletableFuture<StoredValue> valueFor(Target target, boolean wasRefused) {
            if (next != null) {
                return next;
            }
            if (last != null) {
                boolean isInDoubt = wasRefused || last.answerFor(target) instanceof Withheld;
                if (clock.getAsLong() - readAt < (isInDoubt ? WHILE_REFUSED : lifetime).toNanos()) {
                    return CompletableFuture.completedFuture(last);
                }
            }
            CompletableFuture<StoredValue> read = new CompletableFuture<>();
            next = last == null ? read : read.completeOnTimeout(last, PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
            threads.execute(() -> read.complete(keep(read())));
            return read;
        }

        private StoredValue read() {
            SecretKeyRef reference = key.reference();
            try {
                return StoredValue.of(reference, api.apply(key.namespace(), reference.secret()));
            } catch (KubernetesClientException failure) {
                return failure.getCode() == HttpURLConnection.HTTP_FORBIDDEN
                        ? StoredValue.withheld(
                                reference,
                                "cannot be read; the operator needs the right to get secrets in " + key.namespace())
                        : lastOr(StoredValue.withheld(
                                reference, "cannot be read: " + Text.cut(Text.causeOf(failure), 200)));
            }
        }

        private synchronized StoredValue lastOr(StoredValue failure) {
            return last != null && last.answer() instanceof Value ? last : failure;
        }

        private synchronized StoredValue keep(StoredValue value) {
            last = value;
            readAt = clock.getAsLong();
            next = null;
            return value;
        }
    }
}
