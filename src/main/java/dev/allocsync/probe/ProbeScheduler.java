package dev.allocsync.probe;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Text;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Uptime;
import dev.allocsync.tls.TlsFiles;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs each check at once and then every interval, never two probes of one check at a time.
 *
 * <p>The thread of {@link NetworkProbes} owns all state that is not volatile or concurrent. It starts the probes that
 * are due at each tick, since waking for each would cost more than the probe. It reads its connections between two
 * batches, so when thousands are due together some start late, and none times out for it.
 */
public final class ProbeScheduler implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ProbeScheduler.class);
    private static final int BATCH = 48;
    private static final Duration BETWEEN_BATCHES = Duration.ofMillis(1);
    /** A change of cause alone is told no more often, since its write wakes every watcher of Consul. */
    private static final long BETWEEN_CAUSES = Duration.ofSeconds(30).toNanos();

    /** For a connection that only shows whether the network works. */
    private static final Schedule ONE_TRY = new Schedule(CutOff.NOTICED_AFTER, CutOff.NOTICED_AFTER, 0, 0, 0);

    /** Keeps sums of nanoseconds from overflowing. */
    private static final long LONGEST_INTERVAL = Long.MAX_VALUE / 4;

    private final Map<String, Running> checks = new ConcurrentHashMap<>();
    private final Queue<Running> arrivals = new ConcurrentLinkedQueue<>();
    private final Queue<Running> waiting = new PriorityQueue<>((one, other) -> Long.compare(one.dueAt, other.dueAt));
    private final Table<Class<?>, String, Counter> counters = HashBasedTable.create();
    private final CutOff<Running> cutOff = new CutOff<>(Running::isOfReadyPod);
    private final NetworkProbes network;
    private final Scripts scripts;
    private final Secrets secrets;
    private final MeterRegistry metrics;
    private final Timer lag;
    private volatile Predicate<String> isWitness = address -> false;
    private volatile BiPredicate<WorkloadKey, String> isReadyPod = (workload, address) -> false;
    private volatile Consumer<Silence> onSilence = next -> {};
    private Silence silence = Silence.NONE;
    private volatile long lastProgress = Uptime.now();

    public ProbeScheduler(CheckTargets targets, TlsFiles tls, Scripts scripts, Secrets secrets, MeterRegistry metrics) {
        this(new NetworkProbes(targets, new Lookups(), new TlsClient(tls)), scripts, secrets, metrics);
    }

    ProbeScheduler(NetworkProbes network, Scripts scripts, Secrets secrets, MeterRegistry metrics) {
        this.network = network;
        this.scripts = scripts;
        this.secrets = secrets;
        this.metrics = metrics;
        lag = Timer.builder("allocsync.probe.lag")
                .description("How long after its time a probe started")
                .serviceLevelObjectives(LongStream.of(10, 50, 100, 500, 1000, 5000)
                        .mapToObj(Duration::ofMillis)
                        .toArray(Duration[]::new))
                .register(metrics);
        network.execute(this::tick);
    }

    /**
     * Probes at once and then every interval, until stopped. Does nothing if the check is running.
     *
     * @param current the status in Consul, which stands until the thresholds change it
     * @param onChange is given each verdict that differs from the last in its status, in being known, in having an
     *     output at all, or in why it fails. It is called on a probe's thread, in order
     */
    public void start(
            WorkloadKey workload, String checkId, Probe.Periodic probe, Health current, Consumer<Verdict> onChange) {
        start(checkId, new Running(workload, probe, current, false, onChange));
    }

    /** The same for a check that an agent runs. The operator need not reach its target, so its silence always counts. */
    public void startForAgent(
            WorkloadKey workload, String checkId, Probe.Periodic probe, Health current, Consumer<Verdict> onChange) {
        start(checkId, new Running(workload, probe, current, true, onChange));
    }

    private void start(String checkId, Running check) {
        if (checks.putIfAbsent(checkId, check) == null) {
            boolean isFirst = arrivals.isEmpty();
            arrivals.add(check);
            if (isFirst) {
                // Its instance may be waiting for the result, so it does not wait for the next tick.
                network.execute(() -> {
                    admitArrivals();
                    startDue();
                });
            }
        }
    }

    /** Forgets the check. A result that is still on its way is dropped. */
    public void stop(String checkId) {
        Running check = checks.remove(checkId);
        if (check != null) {
            check.stopped = true;
            arrivals.add(check);
        }
    }

    /**
     * Has silence count only while other addresses answer. Call it before the first check starts.
     *
     * @param isOnOwnNode whether a target's host is a Pod on the operator's node, asked once as each check starts
     * @param isOfReadyPod whether a host is a ready Pod of that workload's namespace
     * @param onChange runs on the thread of the probes
     */
    public void watchForCutOff(
            Predicate<String> isOnOwnNode, BiPredicate<WorkloadKey, String> isOfReadyPod, Consumer<Silence> onChange) {
        isWitness = isOnOwnNode.negate();
        isReadyPod = isOfReadyPod;
        onSilence = onChange;
    }

    /** For a leader whose predecessor heard no answer. If it hears none either, silence soon counts. */
    public void expectSilence() {
        network.execute(cutOff::expectSilence);
    }

    /** The {@link Uptime} of the last tick, of which there are many a second, also with no checks. */
    public long lastProgress() {
        return lastProgress;
    }

    @Override
    public void close() {
        checks.keySet().forEach(this::stop);
        network.execute(this::admitArrivals);
        network.close();
    }

    private void tick() {
        boolean backlog = false;
        try {
            admitArrivals();
            settleSilences();
            backlog = startDue();
            lastProgress = Uptime.now();
        } finally {
            network.schedule(backlog ? BETWEEN_BATCHES : NetworkProbes.TICK, this::tick);
        }
    }

    private void settleSilences() {
        CutOff.Due<Running> due = cutOff.advance(Uptime.now());
        // First, so that no Pod is evicted for what is judged next.
        if (!silence.equals(cutOff.silence())) {
            silence = cutOff.silence();
            onSilence.accept(silence);
        }
        due.counted().forEach(check -> check.judge(requireNonNull(check.held)));
        due.tried().forEach(Running::tryToConnect);
        if (!due.repeated().isEmpty()) {
            probeAgain(new HashSet<>(due.repeated()));
        }
    }

    private void probeAgain(Set<Running> again) {
        List<Running> idle = waiting.stream().filter(again::contains).toList();
        waiting.removeIf(again::contains);
        for (Running check : idle) {
            check.dueAt = Uptime.now();
            check.spread = false;
            waiting.add(check);
        }
    }

    /** A check arrives when it starts, and again when it stops. */
    private void admitArrivals() {
        for (Running check = arrivals.poll(); check != null; check = arrivals.poll()) {
            if (check.stopped) {
                check.leave();
            } else {
                check.join();
            }
        }
        // Taking each out of the queue as it stops would be quadratic.
        if (waiting.size() > 2 * checks.size()) {
            waiting.removeIf(check -> check.stopped);
        }
    }

    /** Says whether more are due. */
    private boolean startDue() {
        long now = Uptime.now();
        int started = 0;
        while (started < BATCH && !waiting.isEmpty() && waiting.element().dueAt <= now) {
            Running check = waiting.remove();
            if (check.stopped) {
                continue;
            }
            if (check.isConnected) {
                // Its last answer is still being read. An endless one would else gain a connection at each interval.
                check.dueAt = now + 1;
                waiting.add(check);
            } else {
                check.probe();
                started++;
            }
        }
        return started == BATCH;
    }

    private CompletableFuture<Result> begin(WorkloadKey workload, Probe.Periodic probe, Caller caller) {
        try {
            return probe.match(new Probe.ByKind<>(
                    onNetwork -> network.run(workload, onNetwork, caller),
                    script -> ScriptProbe.run(scripts, script),
                    secret -> new SecretProbe(network, secrets, workload, secret, caller).run()));
        } catch (RuntimeException | Error fault) {
            if (fault instanceof Error) {
                NetworkProbes.escalate(fault);
            }
            return CompletableFuture.completedFuture(
                    Result.unknown("the probe could not be started: " + Text.causeOf(fault)));
        }
    }

    private void count(Probe.Periodic probe, Result result) {
        Counter counter = counters.get(probe.getClass(), result.word());
        if (counter == null) {
            counter = Counter.builder("allocsync.probes")
                    .description("Probes that the operator ran")
                    .tags("type", probe.type(), "result", result.word())
                    .register(metrics);
            counters.put(probe.getClass(), result.word(), counter);
        }
        counter.increment();
    }

    /** A steady check allocates nothing that outlives its probe, which keeps the old generation from filling. */
    private final class Running implements Caller {
        private final WorkloadKey workload;
        private final Consumer<Verdict> onChange;
        private final Probe.Periodic probe;
        private final boolean isForAgent;
        private volatile Thresholds thresholds;
        private volatile boolean stopped;
        private long dueAt = Uptime.now();
        private Verdict told;
        private long mayTellCauseAt;
        private boolean spread;
        private boolean isConnected;
        private boolean hasConnected;
        private long lastBegan;
        private @Nullable Future<?> underWay;
        private @Nullable Result held;

        Running(
                WorkloadKey workload,
                Probe.Periodic probe,
                Health current,
                boolean isForAgent,
                Consumer<Verdict> onChange) {
            this.isForAgent = isForAgent;
            this.workload = workload;
            this.probe = probe;
            this.onChange = onChange;
            thresholds = Thresholds.startingAt(current);
            told = thresholds.verdict();
        }

        void join() {
            waiting.add(this);
            if (!isForAgent && probe.onNetwork().isPresent() && isWitness.test(address())) {
                cutOff.addWitness(this, address());
            }
        }

        void leave() {
            cutOff.remove(this);
            if (underWay != null) {
                underWay.cancel(false);
            }
        }

        void probe() {
            long began = Uptime.now();
            lag.record(began - dueAt, TimeUnit.NANOSECONDS);
            lastBegan = began;
            hasConnected = false;
            CompletableFuture<Result> result = begin(workload, probe, this);
            underWay = result;
            var unused = result.thenAccept(found -> {
                if (network.loop.inEventLoop()) {
                    NetworkProbes.guard(() -> finish(found, began));
                } else {
                    network.execute(() -> finish(found, began));
                }
            });
        }

        @Override
        public void connected() {
            isConnected = true;
            hasConnected = true;
            cutOff.forget(this);
            // A program that hangs still accepts connections, which shows that the network works.
            answered(lastBegan);
        }

        @Override
        public void disconnected() {
            isConnected = false;
        }

        @Override
        public boolean hasLeft() {
            return stopped;
        }

        private void finish(Result result, long began) {
            underWay = null;
            if (stopped) {
                return;
            }
            long now = Uptime.now();
            scheduleNext(now);
            count(probe, result);
            boolean silent = result.contact() == Result.Contact.SILENT
                    && !isForAgent
                    && probe.onNetwork().isPresent();
            if (silent && !hasConnected && !cutOff.silenceCounts(this, began, now)) {
                held = result;
                return;
            }
            held = null;
            cutOff.forget(this);
            judge(result);
            if (result.contact() == Result.Contact.ANSWERED) {
                answered(began);
            }
        }

        private void answered(long began) {
            cutOff.answered(this, began, Uptime.now());
        }

        /** Out of its turn, so the result is not the check's. */
        void tryToConnect() {
            long began = Uptime.now();
            Probe.Tcp connection =
                    new Probe.Tcp(ONE_TRY, probe.onNetwork().orElseThrow().target());
            var unused = begin(workload, connection, () -> {}).thenAccept(result -> {
                if (result.contact() == Result.Contact.ANSWERED) {
                    NetworkProbes.guard(() -> answered(began));
                }
            });
        }

        boolean isOfReadyPod() {
            return isReadyPod.test(workload, address());
        }

        private void judge(Result result) {
            Thresholds next = thresholds.after(result, probe.schedule());
            if (stopped) {
                return;
            }
            thresholds = next.equals(thresholds) ? thresholds : next;
            Verdict now = thresholds.verdict();
            if (told.status() != now.status()
                    || told.known() != now.known()
                    || told.hasRun() != now.hasRun()
                    || (told.output().isEmpty() && !now.output().isEmpty())) {
                tell(now);
            } else if (now.status() != Health.PASSING
                    && !now.cause().equals(told.cause())
                    && Uptime.now() >= mayTellCauseAt) {
                mayTellCauseAt = Uptime.now() + BETWEEN_CAUSES;
                tell(now.withNewCause());
            }
        }

        private void tell(Verdict verdict) {
            told = verdict;
            try {
                onChange.accept(verdict);
            } catch (RuntimeException e) {
                LOG.error("A check's new status was not passed on", e);
            }
        }

        /** Keeps to a random phase of the interval, and skips the turns that a slow probe missed. */
        private void scheduleNext(long now) {
            long interval = Math.min(probe.schedule().interval().toNanos(), LONGEST_INTERVAL);
            dueAt = spread
                    ? now + interval - Math.floorMod(now - dueAt, interval)
                    : now + 1 + ThreadLocalRandom.current().nextLong(interval);
            spread = true;
            waiting.add(this);
        }

        private String address() {
            return probe.onNetwork().orElseThrow().target().host();
        }
    }
}
