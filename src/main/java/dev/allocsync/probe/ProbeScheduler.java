package dev.allocsync.probe;

import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Text;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Daemons;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs each check at once and then every interval, never two probes of one check at a time.
 *
 * <p>One thread keeps the schedule and owns all state but {@link #checks} and each check's verdict. Probes that are due
 * start in small batches, each after the network thread has had a turn. So when thousands are due together, some start
 * late; none times out because the operator was busy.
 */
public final class ProbeScheduler implements Probes, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ProbeScheduler.class);
    private static final int BATCH = 32;
    private static final Duration BETWEEN_BATCHES = Duration.ofMillis(4);
    /** Keeps sums of nanoseconds from overflowing. */
    private static final long LONGEST_INTERVAL = Long.MAX_VALUE / 4;

    private final Map<String, Running> checks = new ConcurrentHashMap<>();
    private final Queue<Running> due = new ArrayDeque<>();
    private final Map<String, Counter> counters = new HashMap<>();
    private final ScheduledThreadPoolExecutor clock;
    private final Addresses addresses;
    private final Scripts scripts;
    private final MeterRegistry metrics;
    private final Timer lag;
    private @Nullable NetworkProbes network;
    private int leftInBatch = BATCH;

    public ProbeScheduler(CheckTargets targets, Scripts scripts, MeterRegistry metrics) {
        this(new Addresses(targets, InetAddress::getAllByName), scripts, metrics);
    }

    ProbeScheduler(Addresses addresses, Scripts scripts, MeterRegistry metrics) {
        this.addresses = addresses;
        this.scripts = scripts;
        this.metrics = metrics;
        lag = Timer.builder("allocsync.probe.lag")
                .description("How long after its time a probe started")
                .serviceLevelObjectives(LongStream.of(10, 50, 100, 500, 1000, 5000)
                        .mapToObj(Duration::ofMillis)
                        .toArray(Duration[]::new))
                .register(metrics);
        clock = new ScheduledThreadPoolExecutor(
                1, Daemons.named("probe-schedule"), new ThreadPoolExecutor.DiscardPolicy());
        clock.setRemoveOnCancelPolicy(true);
        clock.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    @Override
    public void start(
            WorkloadKey workload, String checkId, Probe.Periodic probe, Health current, Consumer<Verdict> onChange) {
        Running check = new Running(workload, probe, current, onChange);
        if (checks.putIfAbsent(checkId, check) == null) {
            clock.execute(check);
        }
    }

    @Override
    public void stop(String checkId) {
        Running check = checks.remove(checkId);
        if (check != null) {
            check.stopped = true;
            clock.execute(check::cancel);
        }
    }

    @Override
    public @Nullable Verdict verdict(String checkId) {
        Running check = checks.get(checkId);
        return check == null ? null : check.thresholds.verdict();
    }

    @Override
    public void close() {
        checks.keySet().forEach(this::stop);
        clock.execute(() -> {
            if (network != null) {
                network.close();
            }
            addresses.close();
            clock.shutdown();
        });
    }

    private void startDue() {
        while (leftInBatch > 0 && !due.isEmpty()) {
            Running check = due.remove();
            if (check.stopped) {
                continue;
            }
            check.probe();
            if (--leftInBatch == 0) {
                Runnable nextBatch = () -> {
                    leftInBatch = BATCH;
                    startDue();
                };
                if (network == null) {
                    var unused = clock.schedule(nextBatch, BETWEEN_BATCHES.toNanos(), TimeUnit.NANOSECONDS);
                } else {
                    network.afterTurn(BETWEEN_BATCHES, () -> clock.execute(nextBatch));
                }
            }
        }
    }

    private CompletableFuture<Result> begin(WorkloadKey workload, Probe.Periodic probe) {
        try {
            if (probe instanceof Probe.Script script) {
                return ScriptProbe.run(scripts, script);
            }
            if (network == null) {
                network = new NetworkProbes(addresses);
            }
            return network.run(workload, (Probe.Network) probe);
        } catch (RuntimeException e) {
            return CompletableFuture.completedFuture(
                    Result.unknown("the probe could not be started: " + Text.causeOf(e)));
        }
    }

    private void count(Probe.Periodic probe, Result result) {
        String type = probe.getClass().getSimpleName();
        counters.computeIfAbsent(
                        type + result.word(),
                        key -> Counter.builder("allocsync.probes")
                                .description("Probes that the operator ran")
                                .tags("type", type.toLowerCase(Locale.ROOT), "result", result.word())
                                .register(metrics))
                .increment();
    }

    private final class Running implements Runnable {
        private final WorkloadKey workload;
        private final Probe.Periodic probe;
        private final Consumer<Verdict> onChange;
        private volatile Thresholds thresholds;
        private volatile boolean stopped;
        private long dueAt = System.nanoTime();
        private boolean spread;
        /** The wait for the next probe, or the probe under way. */
        private @Nullable Future<?> pending;

        Running(WorkloadKey workload, Probe.Periodic probe, Health current, Consumer<Verdict> onChange) {
            this.workload = workload;
            this.probe = probe;
            this.onChange = onChange;
            thresholds = Thresholds.startingAt(current);
        }

        @Override
        public void run() {
            due.add(this);
            startDue();
        }

        void cancel() {
            if (pending != null) {
                pending.cancel(false);
            }
        }

        void probe() {
            lag.record(System.nanoTime() - dueAt, TimeUnit.NANOSECONDS);
            CompletableFuture<Result> result = begin(workload, probe);
            pending = result;
            var unused = result.thenAcceptAsync(this::finish, clock);
        }

        private void finish(Result result) {
            if (stopped) {
                return;
            }
            count(probe, result);
            Verdict before = thresholds.verdict();
            Thresholds after = thresholds.after(result, probe.schedule());
            thresholds = after;
            scheduleNext();
            if (before.status() != after.verdict().status()
                    || before.known() != after.verdict().known()
                    || (before.output().isEmpty() && !after.verdict().output().isEmpty())) {
                try {
                    onChange.accept(after.verdict());
                } catch (RuntimeException e) {
                    LOG.error("A check's new status was not passed on", e);
                }
            }
        }

        /** Keeps to a random phase of the interval, and skips the turns that a slow probe missed. */
        private void scheduleNext() {
            long interval = Math.min(probe.schedule().interval().toNanos(), LONGEST_INTERVAL);
            long now = System.nanoTime();
            dueAt = spread
                    ? now + interval - Math.floorMod(now - dueAt, interval)
                    : now + 1 + ThreadLocalRandom.current().nextLong(interval);
            spread = true;
            pending = clock.schedule(this, dueAt - now, TimeUnit.NANOSECONDS);
        }
    }
}
