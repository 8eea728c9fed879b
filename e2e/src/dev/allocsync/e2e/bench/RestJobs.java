package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Stage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** What holding many instances costs. */
final class RestJobs {
    private RestJobs() {}

    static void atRest(Lab lab, Results results) throws Exception {
        Stage stage = lab.operator(Mode.CATALOG);
        lab.register(stage, Loads.workload(Lab.size(1000), lab.port));
        stage.awaitResyncs(0);
        results.note("resident memory at 1,000 instances (goal: 165 MiB)", "allocsync", Lab.residentMemory(stage));
        lab.clear(stage.namespace());

        int count = Lab.size(10_000);
        lab.register(stage, Loads.workload(count, lab.port, hangingPort(lab)));
        Lab.awaitInstances(stage, count / 10, "health=\"critical\"");
        results.note(
                "at rest, 10,000 instances, a tenth of the targets hanging",
                "allocsync",
                Counts.overOneInterval(stage) + " and "
                        + Samples.format(1000 * stage.operator().metric("allocsync_probe_lag_seconds_max"))
                        + " at most, registration included");
        results.note("resident memory at 10,000 instances (goal: 178 MiB)", "allocsync", Lab.residentMemory(stage));

        JsonNode health = lab.consul.get("/v1/health/checks/bulk");
        stage.operator().restart();
        awaitProbes(stage, 2 * count);
        results.note(
                "restart over 10,000 instances",
                "allocsync",
                "%d writes; checks %s; %s resident"
                        .formatted(
                                Lab.requests(stage, "write"),
                                lab.consul.get("/v1/health/checks/bulk").equals(health) ? "unchanged" : "CHANGED",
                                Lab.residentMemory(stage)));
    }

    static void fiftyThousand(Lab lab, Results results) throws Exception {
        Stage stage = lab.setup(Mode.CATALOG, List.of("-XX:MaxRAM=1g")).start();
        int count = Lab.size(50_000);
        String spec = Loads.workload(count / 5, lab.port);
        Duration took = lab.timeToRegister(
                stage,
                count,
                count,
                () -> IntStream.range(0, 5).forEach(i -> lab.api.create(stage.namespace(), "bulk" + i, spec)));
        // The first probes all came at once. One more round leaves those behind.
        awaitProbes(stage, stage.operator().metric("allocsync_probes_total") + count);
        Counts counts = Counts.overOneInterval(stage);
        results.note(
                "50,000 instances in five workloads, with a 1 GiB limit",
                "allocsync",
                "registered in %s (one run, cold); then %s; %s resident"
                        .formatted(Samples.format((double) took.toMillis()), counts, Lab.residentMemory(stage)));
        results.ratio(
                "seconds that a probe is late on average, at 50,000 instances", counts.lag() / counts.probes(), 0.5);
    }

    private static void awaitProbes(Stage stage, double total) {
        eventually(
                Lab.LONG,
                () -> assertThat(stage.operator().metric("allocsync_probes_total"))
                        .isGreaterThanOrEqualTo(total));
    }

    /** A socket whose queue is full and never read, so that the kernel leaves further connections unanswered. */
    private static int hangingPort(Lab lab) {
        try {
            ServerSocket server = lab.rig.own(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
            for (int i = 0; i < 2; i++) {
                lab.rig.own(new Socket(server.getInetAddress(), server.getLocalPort()));
            }
            return server.getLocalPort();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private record Counts(long nanos, long writes, long reads, double probes, double lag) {
        /** Wherever it begins, one interval holds the reads of one resync. */
        static Counts overOneInterval(Stage stage) {
            Counts before = of(stage);
            Uninterruptibles.sleepUninterruptibly(Lab.SYNC_INTERVAL);
            Counts after = of(stage);
            return new Counts(
                    after.nanos - before.nanos,
                    after.writes - before.writes,
                    after.reads - before.reads,
                    after.probes - before.probes,
                    after.lag - before.lag);
        }

        private static Counts of(Stage stage) {
            Operator operator = stage.operator();
            return new Counts(
                    System.nanoTime(),
                    Lab.requests(stage, "write"),
                    Lab.requests(stage, "read"),
                    operator.metric("allocsync_probes_total"),
                    operator.metric("allocsync_probe_lag_seconds_sum"));
        }

        @Override
        public String toString() {
            return String.format(
                    Locale.ROOT,
                    "%d writes and %d reads in %.0f s; %.0f probes a second, late by %s on average",
                    writes,
                    reads,
                    nanos / 1e9,
                    probes * 1e9 / nanos,
                    Samples.format(1000 * lag / probes));
        }
    }
}
