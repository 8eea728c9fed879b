package dev.allocsync.threads;

import java.time.Duration;

/** A clock that never jumps, and whose readings can be compared. */
public final class Uptime {
    public static final long NEVER = Long.MAX_VALUE;
    private static final long START = System.nanoTime();

    private Uptime() {}

    /** Nanoseconds since the process began. */
    public static long now() {
        return System.nanoTime() - START;
    }

    public static long in(Duration delay) {
        return now() + delay.toNanos();
    }
}
