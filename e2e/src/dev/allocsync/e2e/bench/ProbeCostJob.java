package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.RawTarget;
import dev.allocsync.e2e.rig.Stage;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;

/** The CPU time of the whole process at 1,000 HTTP probes a second: the operator's, and then a Consul agent's. */
final class ProbeCostJob {
    private static final int CHECKS = Lab.size(1000);
    private static final int WARM_UP_SECONDS = 20;

    /** One resync of the operator falls into it. */
    private static final int SECONDS = 30;

    private static final String ANSWER =
            "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok";

    private ProbeCostJob() {}

    static void run(Lab lab, Results results) throws IOException {
        AtomicLong probes = new AtomicLong();
        int port = lab.rig
                .own(new RawTarget("127.0.0.1", request -> {
                    probes.incrementAndGet();
                    return ANSWER;
                }))
                .port();

        Stage stage = lab.operator(Mode.CATALOG);
        lab.register(stage, Loads.listed(CHECKS, """
                [{"name": "bulk", "port": %d, "checks": [{"type": "http", "interval": "1s", "timeout": "2s"}]}]""".formatted(port)));
        double operator =
                measure(results, "allocsync", stage.operator().process().pid(), probes);
        lab.clear(stage.namespace());
        stage.operator().kill();

        String checks = Loads.list(CHECKS, i -> """
                {"id": "c%d", "name": "c", "http": "http://127.0.0.1:%d/", "interval": "1s", "timeout": "2s", "status": "passing"}""".formatted(i, port));
        Consul agent =
                lab.rig.consul(new Consul.Options().config("{\"log_level\": \"warn\", \"checks\": " + checks + "}"));
        eventually(
                Lab.LONG,
                () -> assertThat(agent.get("/v1/health/state/any").size()).isGreaterThan(CHECKS));
        double consul = measure(results, "Consul agent", agent.pid(), probes);

        results.ratio("CPU for an HTTP probe, to a Consul agent's", operator / consul, 0.7);
    }

    /** Gives the microseconds of one probe. */
    private static double measure(Results results, String who, long pid, AtomicLong probes) {
        ProcessHandle process = ProcessHandle.of(pid).orElseThrow();
        awaitProbes(probes, WARM_UP_SECONDS);
        long first = probes.get();
        long start = System.nanoTime();
        Duration before = process.info().totalCpuDuration().orElseThrow();
        awaitProbes(probes, SECONDS);
        double used =
                process.info().totalCpuDuration().orElseThrow().minus(before).toNanos();
        double elapsed = (double) (System.nanoTime() - start);
        long count = probes.get() - first;
        results.note(
                "CPU at 1,000 HTTP probes a second",
                who,
                String.format(
                        Locale.ROOT,
                        "%.0f µs a probe; %.2f of a core at %.0f a second",
                        used / 1e3 / count,
                        used / elapsed,
                        count * 1e9 / elapsed));
        return used / 1e3 / count;
    }

    private static void awaitProbes(AtomicLong probes, int ofEachCheck) {
        long wanted = probes.get() + (long) ofEachCheck * CHECKS;
        eventually(Lab.LONG, () -> assertThat(probes.get()).as("probes").isGreaterThanOrEqualTo(wanted));
    }
}
