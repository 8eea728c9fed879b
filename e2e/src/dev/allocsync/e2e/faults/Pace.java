package dev.allocsync.e2e.faults;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;

/** Time as a part of the scenario: how long a fault lasts, and how fast the user works. */
final class Pace {
    private Pace() {}

    static void pause(long millis) {
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(millis));
    }
}
