package dev.allocsync.source;

import com.google.common.collect.Maps;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Resolved;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A selected Pod that lacks some or all of its instances, and why. */
public record UnregisteredPod(String name, String reason) {

    public static final String NO_SERVICE =
            "the workload has no service for it: services is empty, or ipFamilies leaves it out";

    /** @param desired what their workload asks, with every allocation */
    public static List<UnregisteredPod> among(Stream<CachedPod> selected, Desired desired) {
        Map<String, Resolved> byName = Maps.uniqueIndex(
                desired.allocations(), resolved -> resolved.allocation().name());
        return selected.flatMap(
                        pod -> reasonOf(pod, byName.get(pod.name()), desired)
                                .map(reason -> new UnregisteredPod(pod.name(), reason))
                                .stream())
                .toList();
    }

    private static Optional<String> reasonOf(CachedPod pod, @Nullable Resolved resolved, Desired desired) {
        if (pod.allocation() == null) {
            return Optional.of(
                    switch (pod.phase()) {
                        case LIVE -> "it has no IP yet";
                        case TERMINATING -> "it is terminating";
                        case EVICTED -> "it is terminating, after an eviction";
                        case FINISHED -> "it has finished";
                    });
        }
        if (resolved == null || resolved.held()) {
            return Optional.of(Stream.concat(
                            resolved == null ? Stream.empty() : resolved.problems().stream(),
                            desired.problems().stream())
                    .map(Problem::message)
                    .findFirst()
                    .orElse("it has only just started"));
        }
        return resolved.instances().isEmpty() ? Optional.of(NO_SERVICE) : Optional.empty();
    }
}
