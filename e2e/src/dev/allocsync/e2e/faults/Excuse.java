package dev.allocsync.e2e.faults;

import com.google.common.collect.Range;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Predicate;

/**
 * A fault's leave for the catalog to be wrong about some instances, for some time.
 *
 * @param names picks the lapses that the fault can cause or prolong
 * @param fault when it was at work
 * @param grace how long the operator then has to recover, before a lapse's own bound begins
 */
record Excuse(Reason reason, Predicate<Lapse> names, Range<Instant> fault, Duration grace) {
    enum Reason {
        LEADER("a change of leader", true),
        API_SERVER("the API server", true),
        CONSUL("Consul's servers", true),
        REQUEST("a failed request", true),
        RESTORE("a restore", false),
        LATE_WRITE("a late write", false),
        AGENT("an agent in trouble", false),
        NEW_PROBES("an agent's new probes", false),
        ORPHAN("a finalizer taken off", false);

        private final String words;
        private final boolean delaysRepairs;

        Reason(String words, boolean delaysRepairs) {
            this.words = words;
            this.delaysRepairs = delaysRepairs;
        }

        String words() {
            return words;
        }

        /** Whether it also prolongs each other excuse that it overlaps, whichever instances that one names. */
        boolean delaysRepairs() {
            return delaysRepairs;
        }
    }
}
