package dev.allocsync.sync;

import com.google.common.collect.Comparators;
import dev.allocsync.model.Install;
import dev.allocsync.model.Peers;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;

/**
 * @param hasNodes whether instances go on catalog nodes of the install's own
 * @param isElected whether there is a Lease, and so ownership of those nodes
 * @param probation how long a claim must stand
 * @param epoch the time of day at which the machine's time was zero
 */
public record SyncSettings(
        Install install,
        Duration interval,
        Duration requestTimeout,
        boolean hasNodes,
        boolean isElected,
        Duration probation,
        Peers peers,
        Duration peerTimeout,
        Instant epoch) {
    public static final Duration LONGEST_POLL = Duration.ofSeconds(5);

    /** How often a leader looks for questions and claims, a guard at its peers, and nodes mode at the members. */
    public Duration poll() {
        return Comparators.min(interval, LONGEST_POLL);
    }

    /** How long a leader with these settings is given to answer a question. */
    public Duration answerTime() {
        return Comparators.max(poll().multipliedBy(2), Duration.ofSeconds(2));
    }

    /** The owner must have time to notice a claim. */
    public Duration claimTime() {
        return Collections.max(List.of(probation, interval.multipliedBy(2), Duration.ofSeconds(2)));
    }
}
