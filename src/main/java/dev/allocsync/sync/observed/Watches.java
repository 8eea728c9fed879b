package dev.allocsync.sync.observed;

import dev.allocsync.sync.Effect;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Watches the locations that may change behind the operator's back, and has each read when it does. Our own writes wake
 * a watch too, so the other locations are left to the resync.
 */
public final class Watches {
    static final Duration LENGTH = Duration.ofMinutes(5);

    /** Each takes two connections, of the 200 that Consul allows a client. Further locations are polled. */
    private static final int MOST = 32;

    private final Step step;
    private final Locations locations;

    /** By location, with the one that ends first at the front. */
    private final Map<String, Long> ends = new LinkedHashMap<>();

    /** Those of {@link #ends} that have a watch. */
    private final Set<String> running = new HashSet<>();

    private long pollAt;
    private boolean followsLostLeader;

    public Watches(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    /** For {@link #LENGTH} from now. */
    public void watch(String location) {
        ends.remove(location);
        ends.put(location, step.in(LENGTH));
    }

    /** The last leader did not give its Lease up, so the outcome of its last writes is unknown. */
    public void followLostLeader() {
        followsLostLeader = true;
    }

    /** Call it when one that Consul already had is read for the first time. */
    public void firstRead(KnownLocation location) {
        if (followsLostLeader && (location.number() >= 0 || location.size() > 0)) {
            watch(location.name());
        }
    }

    public void changed(String name) {
        KnownLocation location = locations.find(name);
        if (location != null && location.isOpen()) {
            location.reads().readForWatch();
        }
    }

    /** Starts and stops the watches, and returns when it next has something due. */
    public long advance() {
        if (ends.isEmpty()) {
            return Step.NEVER;
        }
        for (String name : List.copyOf(ends.keySet())) {
            if (ends.getOrDefault(name, 0L) <= step.now() || locations.find(name) == null) {
                ends.remove(name);
                if (running.remove(name)) {
                    step.emit(new Effect.StopWatch(name));
                }
            }
        }
        boolean isPollDue = step.now() >= pollAt;
        pollAt = isPollDue ? step.in(step.settings().poll()) : pollAt;
        for (String name : ends.keySet()) {
            if (running.size() < MOST && running.add(name)) {
                step.emit(new Effect.StartWatch(name));
            } else if (isPollDue && !running.contains(name)) {
                changed(name);
            }
        }
        long firstEnd = ends.values().stream().findFirst().orElse(Step.NEVER);
        return running.size() < ends.size() ? Math.min(firstEnd, pollAt) : firstEnd;
    }
}
