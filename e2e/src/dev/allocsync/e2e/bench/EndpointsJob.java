package dev.allocsync.e2e.bench;

import com.google.common.base.Stopwatch;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Instances with readiness alone, from EndpointSlices. Nothing probes their addresses, which are in 198.18.0.0/15. */
final class EndpointsJob {
    private static final int WORKLOADS = 10;
    private static final int SERVICES = 10;
    private static final int ENDPOINTS = Lab.size(1000);
    private static final int EACH = SERVICES * ENDPOINTS;
    private static final int WARM_UPS = Lab.size(100);

    private EndpointsJob() {}

    static void run(Lab lab, Results results) throws Exception {
        Stage stage = lab.setup(Mode.CATALOG, List.of("-XX:MaxRAM=1g")).start();
        IntStream.range(0, WORKLOADS).forEach(i -> createService(lab, stage, i, ENDPOINTS));

        Samples small = Samples.of(1, 3, round -> register(lab, stage, 1));
        results.time("10,000 instances with readiness alone", "allocsync", small);
        String job = "100,000 instances with readiness alone, with a 1 GiB limit";
        Samples large = Samples.of(0, 3, round -> register(lab, stage, WORKLOADS));
        results.time(job, "allocsync", large);
        results.ratio("100,000 instances with readiness alone, to 10,000", large.median() / small.median(), 12);

        createService(lab, stage, WORKLOADS, 1);
        lab.api.create(stage.namespace(), "one", spec(WORKLOADS, "one", 1));
        stage.await("one", "passing");
        Supplier<Duration> flip = lab.consumer("one")
                .flips(ready -> lab.api.send(
                        "PATCH",
                        slices(stage) + "/s" + WORKLOADS,
                        "{\"endpoints\": " + endpoints(WORKLOADS, 1, ready) + "}"));
        Samples during = flipFor(Lab.SYNC_INTERVAL, stage, flip, results, "through a whole resync");
        results.note(job, "allocsync", Lab.residentMemory(stage) + " resident");

        // A resync is spread over the interval, so only a long interval gives a time without one.
        stage.operator().set("ALLOCSYNC_SYNC_INTERVAL", "8760h").restart();
        Lab.awaitInstances(stage, WORKLOADS * EACH + 1);
        Samples outside = flipFor(Lab.SYNC_INTERVAL.dividedBy(3), stage, flip, results, "with no resync");
        results.ratio(
                "health at 100,000 during a resync, to outside one: median", during.median() / outside.median(), 1);
        results.ratio("the same: 95th percentile", during.percentile(95) / outside.percentile(95), 1);
    }

    private static Samples flipFor(Duration time, Stage stage, Supplier<Duration> flip, Results results, String when) {
        List<Duration> unused = Stream.generate(flip).limit(WARM_UPS).toList();
        long reads = Lab.requests(stage, "read");
        List<Duration> times = new ArrayList<>();
        Stopwatch clock = Stopwatch.createStarted();
        while (clock.elapsed().compareTo(time) < 0) {
            times.add(flip.get());
        }
        Samples samples = Samples.of(times);
        results.note(
                "an endpoint changes readiness beside 100,000 instances, " + when,
                "allocsync",
                "%s, beside %d reads".formatted(samples, Lab.requests(stage, "read") - reads));
        return samples;
    }

    private static Duration register(Lab lab, Stage stage, int workloads) {
        lab.clear(stage.namespace());
        Lab.awaitInstances(stage, 0);
        return lab.timeToRegister(
                stage,
                workloads * EACH,
                workloads * EACH,
                () -> IntStream.range(0, workloads)
                        .forEach(i -> lab.api.create(stage.namespace(), "bulk" + i, spec(i, "bulk", SERVICES))));
    }

    private static String spec(int service, String name, int count) {
        return "{\"serviceRef\": {\"name\": \"s%d\"}, \"services\": %s}"
                .formatted(service, Loads.list(count, i -> "{\"name\": \"%s\", \"port\": \"p%d\"}".formatted(name, i)));
    }

    private static void createService(Lab lab, Stage stage, int service, int endpoints) {
        String ports = Loads.list(SERVICES, i -> "{\"name\": \"p%d\", \"port\": %d}".formatted(i, 8000 + i));
        lab.api.send(
                "POST", "/api/v1/namespaces/" + stage.namespace().name() + "/services", """
                {"metadata": {"name": "s%d"}, "spec": {"clusterIP": "None", "ports": %s}}""".formatted(service, ports));
        lab.api.send(
                "POST", slices(stage), """
                {"metadata": {"name": "s%d", "labels": {"kubernetes.io/service-name": "s%d"}},
                 "addressType": "IPv4", "ports": %s, "endpoints": %s}""".formatted(service, service, ports, endpoints(service, endpoints, true)));
    }

    private static String endpoints(int service, int count, boolean ready) {
        return Loads.list(count, i -> """
                {"addresses": ["198.18.%d.%d"], "targetRef": {"kind": "Pod", "name": "s%d-%d"}, "conditions": {"ready": %b}}""".formatted(service * 4 + i / 250, i % 250 + 1, service, i, ready));
    }

    private static String slices(Stage stage) {
        return "/apis/discovery.k8s.io/v1/namespaces/" + stage.namespace().name() + "/endpointslices";
    }
}
