package dev.allocsync.threads;

import java.time.Duration;

/**
 * Allows a burst, and then one use in each gap. Unlike Guava's limiter it has a burst of any size and tells how long to
 * wait. Times are the caller's, in nanoseconds from 0. It starts out full. Not for several threads at once.
 */
public final class TokenBucket {
    private final int size;
    private final long gap;
    private long fullAt;

    /** @param size how many uses may come at once */
    public TokenBucket(int size, Duration gap) {
        this.size = size;
        this.gap = gap.toNanos();
    }

    /** When it has a token, which may be long ago. */
    public long readyAt() {
        return fullAt - (size - 1) * gap;
    }

    /** Gives back all that was taken. */
    public void fill(long now) {
        fullAt = Math.min(fullAt, now);
    }

    public void take(long now) {
        fullAt = Math.max(fullAt, now) + gap;
    }
}
