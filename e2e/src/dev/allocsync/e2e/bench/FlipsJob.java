package dev.allocsync.e2e.bench;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Stage;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The operator's CPU time for one flip of a probe. Each allocation has ten services. Nine are probed once a day, and
 * the tenth flips at every probe, at an interval that gives the same rate in a workload of any size. So nothing but
 * flips is measured.
 */
final class FlipsJob {
    private static final int MILLIS_BETWEEN_FLIPS = 20;
    private static final int FLIPS = Lab.size(500);

    private FlipsJob() {}

    static void run(Lab lab, Results results) throws Exception {
        Stage stage = lab.setup(Mode.CATALOG, List.of())
                .set("ALLOCSYNC_SYNC_INTERVAL", "24h")
                .start();
        double small = measure(lab, stage, results, "100", 100);
        double large = measure(lab, stage, results, "10,000", Lab.size(10_000));
        results.ratio("CPU for one flip at 10,000 instances, to that at 100", large / small, 1.5);
    }

    private static double measure(Lab lab, Stage stage, Results results, String size, int instances)
            throws IOException {
        AtomicInteger flips = new AtomicInteger();
        int flipping = flippingPort(lab, flips);
        int allocations = instances / 10;
        lab.clear(stage.namespace());
        lab.register(
                stage,
                Loads.listed(
                        allocations,
                        Loads.list(
                                10,
                                i -> i == 0
                                        ? """
                {"name": "bulk", "port": %d, "checks": [{"type": "http", "path": "/$(allocation.name)", "interval": "%dms"}]}""".formatted(flipping, allocations * MILLIS_BETWEEN_FLIPS)
                                        : """
                {"name": "bulk", "port": %d, "checks": [{"type": "tcp", "port": %d, "interval": "24h", "initialStatus": "passing"}]}""".formatted(i, lab.port))));
        ProcessHandle operator =
                ProcessHandle.of(stage.operator().process().pid()).orElseThrow();
        awaitFlips(flips, flips.get() + FLIPS);

        long writes = Lab.requests(stage, "write");
        int first = flips.get();
        Duration before = operator.info().totalCpuDuration().orElseThrow();
        awaitFlips(flips, first + FLIPS);
        Duration used = operator.info().totalCpuDuration().orElseThrow().minus(before);
        int count = flips.get() - first;
        double millis = used.toNanos() / 1e6 / count;
        results.note(
                "CPU for one flip of a probe, in a workload of " + size + " instances",
                "allocsync",
                String.format(
                        Locale.ROOT,
                        "%.2f ms (%d flips in %d writes)",
                        millis,
                        count,
                        Lab.requests(stage, "write") - writes));
        return millis;
    }

    private static void awaitFlips(AtomicInteger flips, int count) {
        eventually(Lab.LONG, () -> assertThat(flips.get()).as("flips").isGreaterThanOrEqualTo(count));
    }

    /** Each path answers 200 and 503 in turn. */
    private static int flippingPort(Lab lab, AtomicInteger flips) throws IOException {
        Map<String, Integer> probes = new ConcurrentHashMap<>();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1024);
        server.createContext("/", exchange -> {
            int probe = probes.merge(exchange.getRequestURI().getPath(), 1, Integer::sum);
            exchange.sendResponseHeaders(probe % 2 == 1 ? 200 : 503, -1);
            exchange.close();
            flips.addAndGet(probe > 1 ? 1 : 0);
        });
        server.start();
        lab.rig.own(() -> server.stop(0));
        return server.getAddress().getPort();
    }
}
