package dev.allocsync.sync.step;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Bounds the requests of one kind to the members' agents, so that the threads do not grow with their number. A request
 * that is slow gives its lane up, so that agents which hang do not keep the others waiting.
 */
public final class Lanes {
    private static final int LANES = 8;
    private static final int MOST_REQUESTS = 40;
    private static final long SLOW = Duration.ofMillis(500).toNanos();

    private final Step step;

    /** The oldest first. Each location has one request of a kind at most. */
    private final Map<String, Long> starts = new LinkedHashMap<>();

    public Lanes(Step step) {
        this.step = step;
    }

    public boolean hasRoom() {
        return starts.size() < MOST_REQUESTS && freeAt() <= step.now();
    }

    /** Agents that have failed before get half at most, or enough of them would keep the others from ever being called. */
    public boolean hasRoomForRetry() {
        return starts.size() < MOST_REQUESTS / 2;
    }

    /** When there will be room even if no request ends; never if there is some now. */
    public long nextRoom() {
        return starts.size() < MOST_REQUESTS && freeAt() > step.now() ? freeAt() : Step.NEVER;
    }

    public void take(String location) {
        starts.put(location, step.now());
    }

    public void release(String location) {
        starts.remove(location);
    }

    /** The locations that have one. */
    public Set<String> taken() {
        return Collections.unmodifiableSet(starts.keySet());
    }

    private long freeAt() {
        return starts.size() < LANES ? 0 : List.copyOf(starts.values()).get(starts.size() - LANES) + SLOW;
    }
}
