package dev.allocsync.sync;

import com.google.common.collect.Comparators;
import dev.allocsync.model.Install;
import dev.allocsync.threads.Backoff;
import java.time.Duration;

public record SyncSettings(Install install, Duration interval, Duration requestTimeout) {
    /** No retry waits longer than a resync would. */
    Duration longestWait() {
        return Comparators.min(interval, Backoff.LONGEST);
    }
}
