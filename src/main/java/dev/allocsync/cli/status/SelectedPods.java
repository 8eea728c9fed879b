package dev.allocsync.cli.status;

import com.google.common.collect.Maps;
import dev.allocsync.consul.ListedInstance;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Health;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Probe;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.source.CachedPod;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The Pods that a workload selects, itself or through its Service.
 *
 * @param areKnown false if its allocations are no Pods, or the user may not list them
 * @param countUnready whether its Service publishes addresses that are not ready
 */
record SelectedPods(List<CachedPod> all, boolean areKnown, boolean countUnready) {
    static final SelectedPods UNKNOWN = new SelectedPods(List.of(), false, false);

    /** For instances that may come from either of two specs. */
    SelectedPods plus(SelectedPods other) {
        Map<String, CachedPod> byName = new HashMap<>(Maps.uniqueIndex(all, CachedPod::name));
        byName.putAll(Maps.uniqueIndex(other.all, CachedPod::name));
        return new SelectedPods(
                List.copyOf(byName.values()), areKnown && other.areKnown, countUnready || other.countUnready);
    }

    /** Why the instance must not pass; empty if its Pod gives no reason. */
    Function<ListedInstance, String> objections() {
        Map<String, CachedPod> byName = Maps.uniqueIndex(all, CachedPod::name);
        return instance -> {
            String allocation = instance.entry().allocation();
            // An endpoint that is no Pod is named by its address, and a further set of ports follows a colon.
            String name = allocation.replaceFirst(":[0-9]+$", "");
            return !areKnown || Hosts.isIp(allocation) || Hosts.isIp(name) ? "" : objection(instance, byName.get(name));
        };
    }

    private String objection(ListedInstance instance, @Nullable CachedPod pod) {
        if (pod == null) {
            return "its Pod is gone, or no longer selected";
        }
        Allocation allocation = pod.allocation();
        if (allocation == null) {
            return switch (pod.phase()) {
                case LIVE -> "its Pod has no IP";
                case TERMINATING, EVICTED -> "its Pod is terminating";
                case FINISHED -> "its Pod has finished";
            };
        }
        if (!allocation.mayBeAt(instance.entry().origin())) {
            return "its Pod is at another address";
        }
        Map<String, Probe.Fixed> readings = ReadinessCheck.readingsFor(instance.entry(), allocation);
        boolean isUnready = instance.checks().stream()
                .flatMap(check -> Stream.ofNullable(readings.get(check.id())))
                .anyMatch(reading -> reading.status() == Health.CRITICAL);
        // Only the kubelet's word counts: the operator tries a Pod on a lost node for itself.
        return isUnready && !countUnready && !pod.areContainersReady() ? "its Pod is not ready" : "";
    }
}
