package dev.allocsync.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.net.InetAddresses;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Target;
import dev.allocsync.model.Verdict;
import dev.allocsync.resolve.Specs;
import dev.allocsync.threads.Uptime;
import dev.allocsync.tls.TlsFiles;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class ProbeSchedulerTest {
    private static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);
    private static final Schedule OFTEN = new Schedule(Duration.ofMillis(10), FOR_EVER, 0, 0, 0);
    private static final Schedule ONCE = new Schedule(FOR_EVER, FOR_EVER, 0, 0, 0);
    private static final TlsFiles NO_FILES = new TlsFiles("ALLOCSYNC_CHECK", null, null, null);

    private final Map<String, Verdict> verdicts = new ConcurrentHashMap<>();
    private final BlockingQueue<CompletableFuture<Scripts.Outcome>> runs = new LinkedBlockingQueue<>();
    private final AtomicInteger changes = new AtomicInteger();
    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ProbeScheduler scheduler = new ProbeScheduler(
            CheckTargets.parse("127.0.0.0/8"),
            NO_FILES,
            script -> {
                CompletableFuture<Scripts.Outcome> run = new CompletableFuture<>();
                runs.add(run);
                return run;
            },
            Secrets.NONE,
            metrics);

    @AfterEach
    void close() {
        scheduler.close();
    }

    @Test
    void theFirstProbeRunsAtOnceWhateverTheInterval() throws Exception {
        try (RawServer server = new RawServer("127.0.0.1", "")) {
            scheduler.start(
                    Specs.KEY,
                    "a",
                    new Probe.Tcp(ONCE, new Target("localhost", server.port(), false)),
                    Health.CRITICAL,
                    note("a"));
            await().forever().until(() -> changes.get() == 1);
            assertThat(verdicts.get("a").status()).isEqualTo(Health.PASSING);
            assertThat(metrics.scrape())
                    .contains(
                            "allocsync_probes_total{result=\"passing\",type=\"tcp\"} 1.0",
                            "allocsync_probe_lag_seconds_count 1");
        }
    }

    @Test
    void anAnswerWithoutEndHasOneConnectionUntilItsCheckStops() throws Exception {
        try (RawServer endless = new RawServer("127.0.0.1", "HTTP/1.1 200 OK\r\n\r\nand so on");
                RawServer other = new RawServer("127.0.0.1", "HTTP/1.1 204 No Content\r\n\r\n")) {
            for (RawServer server : List.of(endless, other)) {
                Probe.Http probe =
                        new Probe.Http(OFTEN, server.target(), Probe.Tls.OFF, "GET", "/", Map.of(), "", false);
                scheduler.start(Specs.KEY, "" + server.port(), probe, Health.CRITICAL, note("" + server.port()));
            }
            await().forever().until(() -> changes.get() == 2 && other.connections.get() > 10);
            assertThat(verdicts.values()).allMatch(verdict -> verdict.status() == Health.PASSING);
            assertThat(endless.connections).hasValue(1);

            scheduler.stop("" + endless.port());
            await().forever().until(() -> endless.hangUps.get() == 1);
        }
    }

    @Test
    void aRefusedSecretIsReadAgainBeforeTheCheckFails() throws Exception {
        Secrets rotated = (namespace, reference, target, wasRefused) ->
                CompletableFuture.completedFuture(new Secrets.Value(wasRefused ? "new" : "old"));
        try (RawServer server = new RawServer("127.0.0.1", "HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n");
                ProbeScheduler probes = new ProbeScheduler(
                        CheckTargets.parse("127.0.0.0/8"), NO_FILES, Scripts.NONE, rotated, metrics)) {
            Probe.Http request = new Probe.Http(ONCE, server.target(), Probe.Tls.OFF, "GET", "/", Map.of(), "", true);
            probes.start(
                    Specs.KEY,
                    "a",
                    new Probe.WithSecrets(request, Map.of("X-Key", new SecretKeyRef("db", "key"))),
                    Health.PASSING,
                    note("a"));

            await().forever().until(() -> changes.get() == 1 && server.requests.size() == 2);
            assertThat(String.join("", server.requests)).contains("X-Key: old\r\n", "X-Key: new\r\n");
            assertThat(verdicts.get("a").output()).endsWith(": 401 Unauthorized");
        }
    }

    @Test
    void aScriptsOutcomeGivesItsVerdictAndOnlyChangesAreAnnounced() throws Exception {
        scheduler.start(Specs.KEY, "a", script(OFTEN), Health.WARNING, note("a"));
        assertThat(after(new Scripts.Exited(1, "slow")))
                .isEqualTo(new Verdict(Health.WARNING, "slow", true, "exit code 1", false));
        assertThat(after(new Scripts.Exited(0, "x".repeat(9000))).output()).hasSize(4096);
        assertThat(after(new Scripts.Exited(0, "fine")).status()).isEqualTo(Health.PASSING);
        assertThat(changes).hasValue(2);
        assertThat(after(new Scripts.NotStarted("no route")))
                .isEqualTo(Verdict.unknown(Health.PASSING, "the script could not be started: no route"));
        assertThat(after(new Scripts.Exited(2, ""))).isEqualTo(Verdict.known(Health.CRITICAL, "exit code 2"));
        assertThat(after(new Scripts.Exited(2, "other words")).output()).isEqualTo("exit code 2");
        assertThat(changes).hasValue(4);

        assertThat(after(new Scripts.TimedOut()).isNewCause()).isTrue();
        assertThat(after(new Scripts.Exited(3, "")).cause())
                .as("so soon after the last")
                .startsWith("the script did not end");
        assertThat(changes).hasValue(5);
    }

    @Test
    void probingGoesOnAfterAFailureOfTheScriptRunnerOrTheListener() throws Exception {
        scheduler.start(Specs.KEY, "a", script(OFTEN), Health.PASSING, verdict -> {
            verdicts.put("a", verdict);
            throw new IllegalStateException("expected by the test");
        });
        runs.take().completeExceptionally(new IOException("gone"));
        assertThat(after(new Scripts.Exited(2, "")).status()).isEqualTo(Health.CRITICAL);
        assertThat(after(new Scripts.Exited(0, "")).status()).isEqualTo(Health.PASSING);
    }

    @Test
    void aSlowProbeIsNotOverlappedAndEndsWithItsCheck() throws Exception {
        try (RawServer silent = new RawServer("127.0.0.1", "");
                RawServer other = new RawServer("127.0.0.1", "")) {
            Probe.Http probe = new Probe.Http(OFTEN, silent.target(), Probe.Tls.OFF, "GET", "/", Map.of(), "", false);
            scheduler.start(Specs.KEY, "slow", probe, Health.PASSING, note("a"));
            scheduler.start(Specs.KEY, "slow", probe, Health.CRITICAL, note("a"));
            scheduler.start(Specs.KEY, "pace", new Probe.Tcp(OFTEN, other.target()), Health.PASSING, verdict -> {});
            await().forever().until(() -> other.connections.get() > 10 && silent.connections.get() > 0);
            assertThat(silent.connections).hasValue(1);

            scheduler.stop("slow");
            await().forever().until(() -> silent.hangUps.get() == 1);
            assertThat(changes).hasValue(0);
        }
    }

    @Test
    void stoppingCancelsAScript() throws Exception {
        scheduler.start(Specs.KEY, "a", script(OFTEN), Health.PASSING, note("a"));
        CompletableFuture<Scripts.Outcome> run = runs.take();
        scheduler.stop("a");
        await().forever().until(run::isCancelled);
        assertThat(changes).hasValue(0);
    }

    @Test
    void targetsThatHangHoldUpNoOthers() throws Exception {
        try (RawServer silent = new RawServer("127.0.0.1", "");
                RawServer quick = new RawServer("127.0.0.1", "HTTP/1.1 204 No Content\r\n\r\n")) {
            for (int i = 0; i < 1000; i++) {
                Target target = (i < 100 ? silent : quick).target();
                scheduler.start(
                        Specs.KEY,
                        "check-" + i,
                        new Probe.Http(ONCE, target, Probe.Tls.OFF, "GET", "/", Map.of(), "", false),
                        Health.CRITICAL,
                        note("check-" + i));
            }
            await().forever().until(() -> changes.get() == 900);
            assertThat(IntStream.range(100, 1000))
                    .allMatch(i -> verdicts.get("check-" + i).status() == Health.PASSING);
            assertThat(silent.hangUps).hasValue(0);
        }
    }

    @Test
    void anErrorReachesTheUncaughtExceptionHandlerAndStopsNothing() {
        List<Throwable> faults = new CopyOnWriteArrayList<>();
        AtomicInteger calls = new AtomicInteger();
        NetworkProbes network = network(name -> new InetAddress[0]);
        network.execute(() -> Thread.currentThread().setUncaughtExceptionHandler((thread, fault) -> faults.add(fault)));
        Scripts failingOnce = script -> {
            if (calls.incrementAndGet() == 1) {
                throw new StackOverflowError("in the runner");
            }
            return CompletableFuture.completedFuture(new Scripts.Exited(2, ""));
        };
        try (ProbeScheduler probes = new ProbeScheduler(network, failingOnce, Secrets.NONE, metrics)) {
            probes.start(Specs.KEY, "a", script(OFTEN), Health.PASSING, verdict -> {
                if (verdict.known()) {
                    throw new AssertionError("in the listener");
                }
            });

            await().forever().until(() -> calls.get() > 3);
            assertThat(faults).extracting(Throwable::getMessage).containsExactly("in the runner", "in the listener");
        }
    }

    @Test
    void progressStopsWhileTheThreadHangs() throws Exception {
        CountDownLatch hanging = new CountDownLatch(1);
        CountDownLatch goOn = new CountDownLatch(1);
        long idle = Uptime.now();
        await().forever().until(() -> scheduler.lastProgress() > idle);
        scheduler.start(Specs.KEY, "a", script(ONCE), Health.PASSING, verdict -> {
            hanging.countDown();
            Uninterruptibles.awaitUninterruptibly(goOn);
        });
        runs.take().complete(new Scripts.Exited(0, ""));
        hanging.await();
        long stuck = Uptime.now();

        assertThat(scheduler.lastProgress()).isLessThan(stuck);
        goOn.countDown();
        await().forever().until(() -> scheduler.lastProgress() > stuck);
    }

    @Test
    void aNameThatGetsNoThreadKeepsItsStatus() {
        CountDownLatch answer = new CountDownLatch(1);
        Schedule hasty = new Schedule(FOR_EVER, Duration.ofMillis(100), 0, 0, 0);
        NetworkProbes network = network(name -> {
            Uninterruptibles.awaitUninterruptibly(answer);
            throw new UnknownHostException(name);
        });
        try (ProbeScheduler probes = new ProbeScheduler(network, Scripts.NONE, Secrets.NONE, metrics)) {
            for (int i = 0; i <= Lookups.SHARED_THREADS; i++) {
                String host = "host-" + i + ".test";
                probes.start(
                        Specs.KEY, host, new Probe.Tcp(hasty, new Target(host, 1, false)), Health.PASSING, note(host));
            }

            await().forever().until(() -> verdicts.size() > Lookups.SHARED_THREADS);
            assertThat(verdicts.values())
                    .filteredOn(verdict -> verdict.status() != Health.CRITICAL)
                    .containsExactly(Verdict.unknown(
                            Health.PASSING, "the probe could not be started: lookups of other names hang"));
        } finally {
            answer.countDown();
        }
    }

    @Test
    void aSilenceHasAnotherAddressTriedAtOnceAndCountsOnlyIfThatAnswers() throws Exception {
        AtomicReference<Silence> silence = new AtomicReference<>(Silence.NONE);
        AtomicBoolean cut = new AtomicBoolean();
        NetworkProbes network = network(name -> {
            if (cut.get() || name.startsWith("gone")) {
                throw new UnknownHostException(name);
            }
            return new InetAddress[] {InetAddresses.forString("127.0.0.1")};
        });
        try (RawServer server = new RawServer("127.0.0.1", "");
                ProbeScheduler probes = new ProbeScheduler(network, Scripts.NONE, Secrets.NONE, metrics)) {
            probes.watchForCutOff(host -> false, (workload, host) -> false, silence::set);
            // Each is probed once, so only a try out of turn can show that the network works.
            Consumer<String> start = host -> probes.start(
                    Specs.KEY,
                    host,
                    new Probe.Tcp(ONCE, new Target(host, server.port(), false)),
                    Health.WARNING,
                    note(host));
            start.accept("live.test");
            await().forever().until(() -> having(Health.PASSING) == 1);
            start.accept("gone.test");
            await().forever().until(() -> having(Health.CRITICAL) == 1);

            cut.set(true);
            start.accept("late.test");
            await().forever().until(() -> silence.get().keepsStatuses());
            cut.set(false);

            await().forever()
                    .until(() -> having(Health.PASSING) == 2 && silence.get().equals(Silence.NONE));
            assertThat(changes).hasValue(3);
        }
    }

    @Test
    void programsThatAllHangAreCriticalSinceTheyStillAcceptConnections() throws Exception {
        AtomicReference<Silence> silence = new AtomicReference<>(Silence.NONE);
        scheduler.watchForCutOff(host -> false, (workload, host) -> true, silence::set);
        Schedule schedule = new Schedule(FOR_EVER, Duration.ofMillis(500), 0, 0, 0);
        try (ServerSocket one = new ServerSocket(0, 10, InetAddresses.forString("127.0.0.1"));
                ServerSocket other = new ServerSocket(0, 10, InetAddresses.forString("127.0.0.2"))) {
            for (ServerSocket hung : List.of(one, other)) {
                String host = hung.getInetAddress().getHostAddress();
                Probe.Grpc probe =
                        new Probe.Grpc(schedule, new Target(host, hung.getLocalPort(), false), Probe.Tls.OFF, "");
                scheduler.start(Specs.KEY, host, probe, Health.PASSING, note(host));
            }

            await().forever().until(() -> having(Health.CRITICAL) == 2);
            assertThat(silence).hasValue(Silence.NONE);
        }
    }

    private long having(Health status) {
        return verdicts.values().stream()
                .filter(verdict -> verdict.status() == status)
                .count();
    }

    private Consumer<Verdict> note(String check) {
        return verdict -> {
            verdicts.put(check, verdict);
            changes.incrementAndGet();
        };
    }

    private static NetworkProbes network(Lookups.Lookup lookup) {
        return new NetworkProbes(
                CheckTargets.parse("127.0.0.0/8"), new Lookups(lookup, Duration.ofHours(1)), new TlsClient(NO_FILES));
    }

    /** Ends the script under way, and waits for the next to start. */
    private Verdict after(Scripts.Outcome outcome) throws InterruptedException {
        runs.take().complete(outcome);
        await().pollInterval(Duration.ofMillis(5)).forever().until(() -> !runs.isEmpty());
        return verdicts.get("a");
    }

    private static Probe.Script script(Schedule schedule) {
        return new Probe.Script(schedule, "default", "web-0", "app", List.of("true"));
    }
}
