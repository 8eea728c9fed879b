package dev.allocsync.e2e.faults;

import com.google.common.collect.ImmutableList;
import java.time.Instant;
import java.util.List;

/** The parts of the oracle that follow the user's instances throughout a run. They do no I/O, and are told the time. */
record Oracle(Deaths deaths, Losses losses, Excuses excuses, FairClock clock) {
    Oracle(Excuses excuses, Instant start) {
        this(new Deaths(), new Losses(), excuses, new FairClock(start));
    }

    /** Call it before the first request of a change. */
    void intend(List<App> apps, Instant now) {
        deaths.intend(apps, now);
        losses.intend(apps);
    }

    void see(Look look, boolean afterRestore) {
        deaths.see(look);
        losses.see(look, afterRestore);
    }

    /** It is final only when the run is over, since a fault is entered only once it has ended. */
    Verdict verdict() {
        return new Verdict(
                ImmutableList.<Lapse>builder()
                        .addAll(deaths.lapses())
                        .addAll(losses.lapses())
                        .build(),
                excuses.all(),
                clock);
    }
}
