package dev.allocsync.sync.step;

import com.google.common.collect.Comparators;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.SyncSettings;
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
public final class Step {
    public static final long NEVER = Long.MAX_VALUE;

    private final SyncSettings settings;
    private final RandomGenerator random;
    private List<Effect> effects = new ArrayList<>();
    private long now;

    public Step(SyncSettings settings, RandomGenerator random) {
        this.settings = settings;
        this.random = random;
    }

    public void begin(long time) {
        now = time;
    }

    public List<Effect> end() {
        List<Effect> done = effects;
        effects = new ArrayList<>();
        return done;
    }

    public SyncSettings settings() {
        return settings;
    }

    public long now() {
        return now;
    }

    /** In whole seconds, as a status keeps it. */
    public Instant timeOfDay() {
        return settings.epoch().plusNanos(now).truncatedTo(ChronoUnit.SECONDS);
    }

    public long in(Duration delay) {
        return now + delay.toNanos();
    }

    /** No retry waits longer than a resync would. */
    public long retryAfter(int failures, Duration longest) {
        return in(Backoff.after(failures, Comparators.min(longest, settings.interval()), random));
    }

    public String cluster() {
        return settings.install().clusterId();
    }

    public void emit(Effect effect) {
        effects.add(effect);
    }

    public void log(Level level, @Nullable WorkloadKey workload, String message) {
        emit(new Effect.Log(level, workload, message, null));
    }
}
