package dev.allocsync.cli.run;

import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The ways in which the operator ends. */
final class Exit {
    private static final Logger LOG = LoggerFactory.getLogger(Exit.class);

    private Exit() {}

    /** Writes nothing more: whoever leads next starts from what Consul holds. */
    static void abort(String why, @Nullable Throwable fault) {
        try {
            LOG.error("{}; exiting", why, fault);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    /** On SIGTERM, gives {@code stop} most of the limit, and exits with 0 within the limit whatever it does. */
    static void onSignal(Duration limit, Consumer<Duration> stop) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            LOG.info("Stopping");
            stopAndHalt(limit, stop, 0);
        }));
    }

    /** Stops as on SIGTERM, but exits with 1, so that the process is started again. */
    static void restart(String why, Duration limit, Consumer<Duration> stop) {
        LOG.warn("{}; exiting, to be started again", why);
        stopAndHalt(limit, stop, 1);
    }

    private static void stopAndHalt(Duration limit, Consumer<Duration> stop, int status) {
        Duration margin = Comparators.min(limit.dividedBy(10), Duration.ofSeconds(1));
        Thread stopping = new Thread(() -> stop.accept(limit.minus(margin.multipliedBy(2))), "stop");
        stopping.start();
        Uninterruptibles.joinUninterruptibly(stopping, limit.minus(margin));
        Runtime.getRuntime().halt(status);
    }
}
