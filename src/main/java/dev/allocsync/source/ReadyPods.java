package dev.allocsync.source;

import static java.util.stream.Collectors.toSet;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Network;
import dev.allocsync.model.Unconfirmed;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** The addresses of the Pods that a kubelet which still reports calls ready. They are rarely needed, so they are not kept. */
public final class ReadyPods {
    private final Sources sources;
    private final LoadingCache<String, Set<String>> byNamespace = CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofSeconds(1))
            .build(CacheLoader.from(this::addressesIn));

    public ReadyPods(Sources sources) {
        this.sources = sources;
    }

    /** @param address a Pod's own, or its host's */
    public boolean has(String namespace, String address) {
        return byNamespace.getUnchecked(namespace).contains(address);
    }

    private Set<String> addressesIn(String namespace) {
        return sources.pods().cache.in(namespace).stream()
                .map(CachedPod::allocation)
                .filter(Objects::nonNull)
                .filter(this::isReady)
                .flatMap(pod -> Stream.of(pod.host(), pod.driver()))
                .filter(Objects::nonNull)
                .flatMap(Network::addresses)
                .map(Hosts::canonical)
                .collect(toSet());
    }

    private boolean isReady(Allocation pod) {
        return pod.origin().isReady("")
                && !sources.nodes
                        .cache
                        .get(Namespaces.CLUSTER, pod.node())
                        .orElse(CachedNode.UNKNOWN)
                        .hosting(pod)
                        .isUnconfirmed(Unconfirmed.Kind.READINESS);
    }
}
