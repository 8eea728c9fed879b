package dev.allocsync.threads;

import dev.allocsync.model.WorkloadKey;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Runs one step on a shared pool whenever it is asked to. It guards that no two runs overlap, and that no request is lost. */
public final class SerialTask {
    private static final Logger LOG = LoggerFactory.getLogger(SerialTask.class);

    private final ScheduledExecutorService pool;

    private final Supplier<Optional<Duration>> step;
    private @Nullable Future<?> timer;
    private boolean running;
    private boolean asked;

    /**
     * @param pool a {@link Daemons#pool}, so that an {@link Error} in the step ends the process
     * @param step returns when to run again unasked; if it throws an exception, that is logged and it runs again later
     */
    public SerialTask(ScheduledExecutorService pool, Supplier<Optional<Duration>> step) {
        this.pool = pool;
        this.step = step;
    }

    /** Its log lines carry the workload. */
    public SerialTask(ScheduledExecutorService pool, WorkloadKey workload, Supplier<Optional<Duration>> step) {
        this(pool, () -> {
            try (MDC.MDCCloseable unused = WorkloadLog.enter(workload)) {
                return step.get();
            }
        });
    }

    public synchronized void ask() {
        asked = true;
        if (!running) {
            running = true;
            pool.execute(this::run);
        }
    }

    private void run() {
        synchronized (this) {
            asked = false;
            if (timer != null) {
                timer.cancel(false);
            }
        }
        Optional<Duration> again;
        try {
            again = step.get();
        } catch (RuntimeException fault) {
            LOG.error("Unexpected failure; trying again", fault);
            again = Optional.of(Backoff.LONGEST);
        }
        finish(again);
    }

    private synchronized void finish(Optional<Duration> again) {
        running = false;
        if (asked) {
            ask();
        } else {
            timer = again.map(delay -> pool.schedule(this::ask, delay.toNanos(), TimeUnit.NANOSECONDS))
                    .orElse(null);
        }
    }
}
