package dev.allocsync.threads;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;

/** Waits that double, with jitter, up to a limit. */
public final class Backoff {
    public static final Duration LONGEST = Duration.ofSeconds(30);
    private static final Duration FIRST = Duration.ofMillis(200);

    private Backoff() {}

    /** @param failures how many there have been in a row, from 1 */
    public static Duration after(int failures, Duration longest) {
        return after(failures, longest, ThreadLocalRandom.current());
    }

    public static Duration after(int failures, Duration longest, RandomGenerator random) {
        long full = Math.min(FIRST.toMillis() << Math.min(failures - 1, 16), longest.toMillis());
        return Duration.ofMillis(full - random.nextLong(full / 2 + 1));
    }

    /** The first failure is worth a log line, and then ever fewer are. */
    public static boolean isWorthLogging(int failures) {
        return failures == 1 || (failures >= 16 && Integer.bitCount(failures) == 1) || failures % 256 == 0;
    }
}
