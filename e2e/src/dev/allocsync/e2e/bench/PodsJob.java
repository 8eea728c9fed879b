package dev.allocsync.e2e.bench;

import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** One Pod of many turns unready, and ready again. That Pod has a service name of its own, so that the consumer's read is small. */
final class PodsJob {
    static final String JOB = "one Pod of 5,000 turns unready";

    private static final int COUNT = Lab.size(5000);
    private static final int WARM_UPS = 50;
    private static final int ROUNDS = 51;

    private PodsJob() {}

    static void run(Lab lab, Results results) throws Exception {
        Stage stage = lab.operator(Mode.CATALOG);
        String pods = "/api/v1/namespaces/" + stage.namespace().name() + "/pods";
        Api.inParallel(COUNT, i -> {
            lab.api.send("POST", pods, """
                    {"metadata": {"name": "p%d", "labels": {"app": "web", "name": "%s"}}, "spec": {"nodeName": "node-1",
                      "containers": [{"name": "app", "image": "app", "ports": [{"name": "http", "containerPort": 80}]}]}}""".formatted(i, i == 0 ? "one" : "rest"));
            lab.api.send("PATCH", pods + "/p" + i + "/status", status(i, true));
        });
        lab.api.create(stage.namespace(), "pods", """
                {"podSelector": {"matchLabels": {"app": "web"}}, "services": [{"name": "$(label.name)", "port": "http"}]}""");
        Lab.awaitInstances(stage, COUNT);
        stage.namespace().workload("pods").awaitReady();

        long writes = Lab.requests(stage, "write");
        Supplier<Duration> flip =
                lab.consumer("one").flips(ready -> lab.api.send("PATCH", pods + "/p0/status", status(0, ready)));
        Supplier<Duration> removal = () -> {
            Duration out = flip.get();
            var unused = flip.get();
            return out;
        };
        Samples idle = Samples.of(WARM_UPS, ROUNDS, round -> removal.get());
        results.time(JOB, "allocsync", idle);

        results.note(
                JOB,
                "allocsync",
                "%d writes for %d changes; %s resident"
                        .formatted(
                                Lab.requests(stage, "write") - writes,
                                2 * (WARM_UPS + ROUNDS),
                                Lab.residentMemory(stage)));

        List<Duration> times = new ArrayList<>();
        while (times.size() < 50) {
            times.addAll(duringRegistration(lab, stage, flip));
        }
        Samples busy = Samples.of(times);
        results.time(JOB + ", while 10,000 other instances are being registered", "allocsync", busy);
        results.ratio(
                "the slowest removal of a Pod during a registration, to the median when idle",
                busy.slowest() / idle.median(),
                10);
    }

    /** The times of the removals that began between the request and the last instance. */
    private static List<Duration> duringRegistration(Lab lab, Stage stage, Supplier<Duration> flip) {
        int others = Lab.size(10_000);
        String spec = Loads.workload(others, lab.port);
        AtomicLong start = new AtomicLong();
        CompletableFuture<Duration> registration = CompletableFuture.supplyAsync(
                () -> lab.timeToRegister(stage, others, COUNT + others, () -> {
                    start.set(System.nanoTime());
                    lab.api.create(stage.namespace(), "bulk", spec);
                }),
                Api.THREADS);
        NavigableMap<Long, Duration> byStart = new TreeMap<>();
        while (!registration.isDone()) {
            Duration took = flip.get();
            byStart.put(System.nanoTime() - took.toNanos(), took);
            var unused = flip.get();
        }
        long nanos = registration.join().toNanos();
        stage.namespace().workload("bulk").delete().awaitGone();
        Lab.awaitInstances(stage, COUNT);
        return List.copyOf(byStart.subMap(start.get(), start.get() + nanos).values());
    }

    private static String status(int i, boolean ready) {
        return """
                {"status": {"phase": "Running", "podIP": "127.2.%d.%d", "conditions": [{"type": "ContainersReady", "status": "%s"}]}}""".formatted(i / 250, i % 250 + 1, ready ? "True" : "False");
    }
}
