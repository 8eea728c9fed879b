package dev.allocsync.threads;

import com.google.common.collect.Comparators;
import java.time.Duration;

/** A wait before the next try, which grows with each failure. It starts out over. Not for several threads at once. */
public final class Pause {
    private final Duration longest;
    private long end;
    private int failures;

    /** @param longest no retry waits longer, nor longer than {@link Backoff#LONGEST} */
    public Pause(Duration longest) {
        this.longest = Comparators.min(longest, Backoff.LONGEST);
    }

    public boolean isOver() {
        return Uptime.now() >= end;
    }

    public Duration remaining() {
        return Duration.ofNanos(Math.max(0, end - Uptime.now()));
    }

    /** Returns how many failures there have been in a row. */
    public int backOff() {
        end = Uptime.in(Backoff.after(++failures, longest));
        return failures;
    }

    /** Forgets the failures. */
    public void restart(Duration length) {
        failures = 0;
        end = Uptime.in(length);
    }
}
