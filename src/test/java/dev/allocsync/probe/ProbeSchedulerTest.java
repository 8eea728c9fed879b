package dev.allocsync.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.net.InetAddresses;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Target;
import dev.allocsync.model.Verdict;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Specs;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class ProbeSchedulerTest {
    private static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);
    private static final Schedule OFTEN = new Schedule(Duration.ofMillis(10), FOR_EVER, 0, 0, 0);
    private static final Schedule ONCE = new Schedule(FOR_EVER, FOR_EVER, 0, 0, 0);

    private final BlockingQueue<CompletableFuture<Scripts.Outcome>> runs = new LinkedBlockingQueue<>();
    private final AtomicInteger changes = new AtomicInteger();
    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ProbeScheduler scheduler = new ProbeScheduler(
            CheckTargets.parse("127.0.0.0/8"),
            script -> {
                CompletableFuture<Scripts.Outcome> run = new CompletableFuture<>();
                runs.add(run);
                return run;
            },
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
                    verdict -> changes.incrementAndGet());
            await().forever().until(() -> changes.get() == 1);
            assertThat(scheduler.verdict("a").status()).isEqualTo(Health.PASSING);
            assertThat(metrics.scrape())
                    .contains(
                            "allocsync_probes_total{result=\"passing\",type=\"tcp\"} 1.0",
                            "allocsync_probe_lag_seconds_count 1");
        }
    }

    @Test
    void aScriptsOutcomeGivesItsVerdictAndOnlyChangesAreAnnounced() throws Exception {
        scheduler.start(Specs.KEY, "a", script(OFTEN), Health.WARNING, verdict -> changes.incrementAndGet());
        assertThat(scheduler.verdict("a")).isEqualTo(new Verdict(Health.WARNING, "", false));
        assertThat(after(new Scripts.Exited(1, "slow"))).isEqualTo(new Verdict(Health.WARNING, "slow", true));
        assertThat(after(new Scripts.Exited(0, "fine"))).isEqualTo(new Verdict(Health.PASSING, "fine", true));
        assertThat(after(new Scripts.Exited(0, "x".repeat(9000))).output()).hasSize(4096);
        assertThat(changes).hasValue(2);
        assertThat(after(new Scripts.NotStarted("no route")))
                .isEqualTo(new Verdict(Health.PASSING, "the script could not be started: no route", false));
        assertThat(after(new Scripts.Exited(2, ""))).isEqualTo(new Verdict(Health.CRITICAL, "exit code 2", true));
        assertThat(after(new Scripts.TimedOut()).status()).isEqualTo(Health.CRITICAL);
        assertThat(changes).hasValue(4);
    }

    @Test
    void probingGoesOnAfterAFailureOfTheScriptRunnerOrTheListener() throws Exception {
        scheduler.start(Specs.KEY, "a", script(OFTEN), Health.PASSING, verdict -> {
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
            Probe.Http probe = new Probe.Http(OFTEN, silent.target(), Probe.Tls.OFF, "GET", "/", Map.of(), "");
            scheduler.start(Specs.KEY, "slow", probe, Health.PASSING, verdict -> changes.incrementAndGet());
            scheduler.start(Specs.KEY, "slow", probe, Health.CRITICAL, verdict -> changes.incrementAndGet());
            scheduler.start(Specs.KEY, "pace", new Probe.Tcp(OFTEN, other.target()), Health.PASSING, verdict -> {});
            await().forever().until(() -> other.connections.get() > 10 && silent.connections.get() > 0);
            assertThat(silent.connections).hasValue(1);
            assertThat(scheduler.verdict("slow")).isEqualTo(new Verdict(Health.PASSING, "", false));

            scheduler.stop("slow");
            await().forever().until(() -> silent.hangUps.get() == 1);
            assertThat(scheduler.verdict("slow")).isNull();
            assertThat(changes).hasValue(0);
        }
    }

    @Test
    void stoppingCancelsAScript() throws Exception {
        scheduler.start(Specs.KEY, "a", script(OFTEN), Health.PASSING, verdict -> changes.incrementAndGet());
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
                        new Probe.Http(ONCE, target, Probe.Tls.OFF, "GET", "/", Map.of(), ""),
                        Health.CRITICAL,
                        verdict -> changes.incrementAndGet());
            }
            await().forever().until(() -> changes.get() == 900);
            assertThat(IntStream.range(100, 1000))
                    .allMatch(i -> scheduler.verdict("check-" + i).status() == Health.PASSING);
            assertThat(silent.hangUps).hasValue(0);
        }
    }

    @Test
    void namesThatHangHoldUpNoOtherWorkloadEvenOneThatSharesAName() throws Exception {
        CountDownLatch answer = new CountDownLatch(1);
        AtomicInteger hanging = new AtomicInteger();
        Addresses.Lookup lookup = name -> {
            if (name.startsWith("slow")) {
                hanging.incrementAndGet();
                Uninterruptibles.awaitUninterruptibly(answer);
            }
            return new InetAddress[] {InetAddresses.forString("127.0.0.1")};
        };
        try (RawServer server = new RawServer("127.0.0.1", "");
                ProbeScheduler probes = new ProbeScheduler(
                        new Addresses(CheckTargets.parse("127.0.0.0/8"), lookup), Scripts.NONE, metrics)) {
            BiConsumer<String, String> start = (workload, host) -> probes.start(
                    new WorkloadKey("default", workload),
                    workload + "/" + host,
                    new Probe.Tcp(ONCE, new Target(host, server.port(), false)),
                    Health.CRITICAL,
                    verdict -> changes.incrementAndGet());
            IntStream.range(0, 300).forEach(i -> start.accept("bad-" + i / 50, "slow-" + i + ".test"));
            start.accept("bad-0", "db.test");
            start.accept("good", "db.test");

            await().forever().until(() -> probes.verdict("good/db.test").status() == Health.PASSING);
            assertThat(hanging).as("threads that hang").hasValueLessThanOrEqualTo(Lookups.SHARED_THREADS + 6);

            answer.countDown();
            await().forever().until(() -> changes.get() == 302);
        }
    }

    /** Ends the script under way, and waits for the next to start. */
    private Verdict after(Scripts.Outcome outcome) throws InterruptedException {
        runs.take().complete(outcome);
        await().pollInterval(Duration.ofMillis(5)).forever().until(() -> !runs.isEmpty());
        return scheduler.verdict("a");
    }

    private static Probe.Script script(Schedule schedule) {
        return new Probe.Script(schedule, "default", "web-0", "app", List.of("true"));
    }
}
