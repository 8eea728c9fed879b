package dev.allocsync.e2e.faults;

import com.google.common.collect.Range;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * A time in which the catalog was wrong about an instance, or would have been had nobody written.
 *
 * @param began holds the moment at which it did
 * @param bound how long it may last. For a loss, that is counted from the end of its excuse, and it needs one
 * @param sightings the looks that showed the catalog wrong
 * @param isDecided whether the instance had been seen right before, and a look showed it right again
 */
record Lapse(
        Subject subject, Kind kind, Range<Instant> began, Duration bound, List<Sighting> sightings, boolean isDecided) {
    enum Kind {
        POD_UNREADY("its Pod is unready"),
        POD_GONE("its Pod is gone"),
        REMOVED("it is out of the spec"),
        TARGET_DEAD("its target is dead"),
        /** The only kind in which the instance should pass. */
        LOST("it is wanted and healthy");

        private final String words;

        Kind(String words) {
            this.words = words;
        }

        String words() {
            return words;
        }
    }

    record Sighting(Range<Instant> when, List<Look.Copy> copies) {}

    boolean isLoss() {
        return kind == Kind.LOST;
    }

    /** Whether a probe of the operator's, or of an agent's, would end it with no word from Kubernetes. */
    boolean endsByProbe() {
        return kind == Kind.TARGET_DEAD;
    }

    boolean endsByAgentsProbe() {
        return endsByProbe()
                && !sightings.isEmpty()
                && sightings.stream().flatMap(one -> one.copies().stream()).allMatch(Look.Copy::isOnAgent);
    }
}
