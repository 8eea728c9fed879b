package dev.allocsync.sync;

import com.google.common.collect.Comparators;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** What the parts of the machine share while it takes a step: the time, chance, and the effects so far. */
final class Step {
    static final long NEVER = Long.MAX_VALUE;

    final SyncSettings settings;
    private final RandomGenerator random;
    private List<Effect> effects = new ArrayList<>();
    private long now;

    Step(SyncSettings settings, RandomGenerator random) {
        this.settings = settings;
        this.random = random;
    }

    void begin(long time) {
        now = time;
    }

    List<Effect> end() {
        List<Effect> done = effects;
        effects = new ArrayList<>();
        return done;
    }

    long now() {
        return now;
    }

    /** In whole seconds, as a status keeps it. */
    Instant timeOfDay() {
        return settings.epoch().plusNanos(now).truncatedTo(ChronoUnit.SECONDS);
    }

    long in(Duration delay) {
        return now + delay.toNanos();
    }

    /** No retry waits longer than a resync would. */
    long retryAfter(int failures, Duration longest) {
        return in(Backoff.after(failures, Comparators.min(longest, settings.interval()), random));
    }

    String cluster() {
        return settings.install().clusterId();
    }

    void emit(Effect effect) {
        effects.add(effect);
    }

    void log(Level level, @Nullable WorkloadKey workload, String message) {
        emit(new Effect.Log(level, workload, message, null));
    }
}
