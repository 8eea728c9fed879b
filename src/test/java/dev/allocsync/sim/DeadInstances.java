package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Nothing dead passes: a second after Kubernetes says so, or after its check can have noticed. */
final class DeadInstances implements Rule {
    private static final long SECOND = Scheduler.millis(1000);

    private final World world;
    private final Excuses excuses;

    /** For each address and port that there has been: why it should not pass, and since when. */
    private final Map<Place, Map<Lapse, Long>> deaths = new HashMap<>();

    /** Those that are dead and pass, and whether they are still within their bound. */
    private Map<Place, Boolean> passing = Map.of();

    private record Place(String address, int port) {}

    DeadInstances(World world, Excuses excuses) {
        this.world = world;
        this.excuses = excuses;
    }

    /** Call it at each change of the cluster's workloads. */
    void follow(Cluster cluster) {
        for (Pod pod : cluster.everyPod.values()) {
            App app = pod.app;
            boolean exists = cluster.has(pod);
            for (int port : App.PORTS) {
                Map<Lapse, Long> since =
                        deaths.computeIfAbsent(new Place(pod.address, port), unused -> new EnumMap<>(Lapse.class));
                note(since, Lapse.GONE_PASSES, !exists);
                if (exists) {
                    note(since, Lapse.UNREADY_PASSES, !pod.isReady);
                    note(since, Lapse.DRAINED_PASSES, app.isDrained(pod));
                    note(since, Lapse.WITHDRAWN_PASSES, app.version.deleting() || !app.services.containsKey(port));
                    note(since, Lapse.DEAD_PASSES, cluster.isDark || !pod.answers());
                } else {
                    since.keySet().retainAll(List.of(Lapse.GONE_PASSES, Lapse.DEAD_PASSES));
                    // It may stay for its successor, and must then still be probed.
                    note(
                            since,
                            Lapse.DEAD_PASSES,
                            app.isListed && cluster.apps.containsValue(app) && !cluster.isListening(pod.address));
                }
            }
        }
    }

    /** Whether something dead passed at the last look. */
    boolean isWaiting() {
        return !passing.isEmpty();
    }

    @Override
    public void judge(ListMultimap<String, Entry> catalog) {
        Map<Place, Boolean> now = new LinkedHashMap<>();
        for (Entry entry : catalog.values()) {
            Place place =
                    new Place(entry.definition().address(), entry.definition().port());
            Map<Lapse, Long> causes = deaths.getOrDefault(place, Map.of());
            if (!causes.isEmpty() && entry.health() == Health.PASSING && !world.consul.isOut(entry.location())) {
                causes.forEach((cause, since) -> now.merge(place, judge(entry, cause, since), Boolean::logicalAnd));
            }
        }
        passing.forEach((place, isInTime) -> {
            if (!now.containsKey(place) && !deaths.get(place).isEmpty()) {
                excuses.totals.stoppedPassing(isInTime);
            }
        });
        passing = now;
    }

    /** Returns whether it is within its bound, with no excuse. */
    private boolean judge(Entry entry, Lapse cause, long since) {
        boolean isProbed = cause == Lapse.DEAD_PASSES;
        long bound = SECOND + (isProbed ? world.consul.timeToNotice(entry) : 0);
        if (world.time.now() <= since + bound) {
            return true;
        }
        Lapse lapse = isProbed && world.consul.isAgent(entry.location()) ? Lapse.DEAD_PASSES_ON_AGENT : cause;
        excuses.require(lapse, List.of(entry), since, bound);
        return false;
    }

    private void note(Map<Lapse, Long> since, Lapse cause, boolean holds) {
        if (holds) {
            since.putIfAbsent(cause, world.time.now());
        } else {
            since.remove(cause);
        }
    }
}
