package dev.allocsync.e2e.faults;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The time that bounds are measured in, which slows down with the machine. It advances by one {@link #BEAT} for each
 * pause of that length and round of requests to the servers, however long the two took. It guards when each beat ended.
 */
final class FairClock {
    static final Duration BEAT = Duration.ofMillis(100);

    private final NavigableMap<Instant, Duration> readings = new TreeMap<>();

    FairClock(Instant start) {
        readings.put(start, Duration.ZERO);
    }

    synchronized void beat(Instant ended) {
        readings.put(Comparators.max(ended, readings.lastKey()), now().plus(BEAT));
    }

    synchronized Duration now() {
        return readings.lastEntry().getValue();
    }

    /** How long it has really been running. */
    synchronized Duration wallTime() {
        return Duration.between(readings.firstKey(), readings.lastKey());
    }

    /** It runs evenly within a beat, and stands before the first and after the last. */
    synchronized Duration at(Instant time) {
        Map.Entry<Instant, Duration> before = readings.floorEntry(time);
        Map.Entry<Instant, Duration> after = readings.higherEntry(time);
        if (before == null || after == null) {
            return before == null ? Duration.ZERO : before.getValue();
        }
        double share = (double) Duration.between(before.getKey(), time).toNanos()
                / Duration.between(before.getKey(), after.getKey()).toNanos();
        return before.getValue().plusNanos((long) (BEAT.toNanos() * share));
    }
}
