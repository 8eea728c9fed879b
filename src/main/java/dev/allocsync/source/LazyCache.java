package dev.allocsync.source;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** A mirror that lists a scope only once it is needed. It guards how far each scope has come. */
final class LazyCache<R extends HasMetadata, V> {
    final PrunedCache<R, V> mirror;
    private final String plural;
    private final Function<String, Informable<R>> scopes;
    private final Runnable onProgress;
    private final Map<String, Optional<Problem>> gaps = new ConcurrentHashMap<>();

    /** @param scopes what to list for a namespace, or for the whole cluster if that is empty */
    LazyCache(String plural, PrunedCache<R, V> mirror, Function<String, Informable<R>> scopes, Runnable onProgress) {
        this.plural = plural;
        this.mirror = mirror;
        this.scopes = scopes;
        this.onProgress = onProgress;
    }

    /** Why the scope cannot be read yet; empty once it has been listed. */
    Optional<Problem> gapIn(String scope) {
        if (gaps.putIfAbsent(scope, Optional.of(new Problem(Reason.PROGRESSING, "listing the " + plural))) == null) {
            Daemons.fatalIfFails(mirror.start(scopes.apply(scope), failure -> failed(scope, failure))
                    .thenRun(() -> {
                        gaps.put(scope, Optional.empty());
                        onProgress.run();
                    }));
        }
        return requireNonNull(gaps.get(scope));
    }

    private void failed(String scope, Throwable failure) {
        if (Throwables.getCausalChain(failure).stream()
                .anyMatch(cause -> cause instanceof KubernetesClientException refusal && refusal.getCode() == 403)) {
            Problem denied = new Problem(
                    Reason.PERMISSION_DENIED,
                    "serviceRef: nothing is changed in Consul until the operator may list and watch " + plural
                            + (scope.isEmpty() ? "; grant that in a ClusterRole" : " in " + scope));
            gaps.computeIfPresent(scope, (unused, gap) -> gap.map(filling -> denied));
            onProgress.run();
        }
    }
}
