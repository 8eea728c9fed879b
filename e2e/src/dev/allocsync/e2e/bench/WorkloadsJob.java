package dev.allocsync.e2e.bench;

import com.google.common.base.Preconditions;
import com.google.common.base.Stopwatch;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** Many small workloads, from the first create until a watcher has seen each one Ready. */
final class WorkloadsJob {
    private static final int COUNT = Lab.size(1000);
    private static final String JOB = "1,000 workloads of one instance";
    private static final String STATUS = """
            {"status": {"observedGeneration": 1, "allocations": 1, "instances": 1, "passing": 1, "checks": 1,
              "services": [{"name": "one", "allocations": 1, "instances": 1, "passing": 1, "checks": 1}], "conditions": [
              {"type": "Ready", "status": "True", "reason": "Synced", "message": "Consul holds what the spec asks",
               "observedGeneration": 1, "lastTransitionTime": "2000-01-01T00:00:00Z"},
              {"type": "Healthy", "status": "True", "reason": "Passing", "message": "every check passes",
               "observedGeneration": 1, "lastTransitionTime": "2000-01-01T00:00:00Z"}]}}""";

    private WorkloadsJob() {}

    static void run(Lab lab, Results results) throws Exception {
        String spec = """
                {"allocations": [{"name": "a", "address": "127.0.0.1"}],
                 "services": [{"name": "one", "port": %d, "checks": [{"type": "tcp", "initialStatus": "passing"}]}]}""".formatted(lab.port);
        Stage stage = lab.operator(Mode.CATALOG);
        Namespace watched = stage.namespace();
        results.time(JOB, "allocsync", Samples.of(0, 3, round -> {
            lab.clear(watched);
            return untilReady(lab, watched, i -> lab.api.create(watched, "w" + i, spec));
        }));
        // Its last Events would slow the floor down.
        stage.operator().kill();
        results.time(JOB, "floor", Samples.of(0, 3, round -> {
            Namespace unwatched = watched.cluster().newNamespace();
            return untilReady(lab, unwatched, i -> {
                String path = Api.workloads(unwatched) + "/w" + i;
                lab.api.create(unwatched, "w" + i, spec);
                lab.api.send("PATCH", path, "{\"metadata\": {\"finalizers\": [\"allocsync.dev/deregister\"]}}");
                lab.api.send("PATCH", path + "/status", STATUS);
            });
        }));
        results.ratio(JOB, "floor", 1.5);
    }

    private static Duration untilReady(Lab lab, Namespace namespace, IntConsumer create) {
        try (Stream<String> events = lab.api.watch(Api.workloads(namespace))) {
            CompletableFuture<Long> ready = CompletableFuture.supplyAsync(
                    () -> events.filter(event -> event.contains("\"Synced\""))
                            .map(event -> Json.parse(event)
                                    .at("/object/metadata/name")
                                    .asText())
                            .distinct()
                            .limit(COUNT)
                            .count(),
                    Api.THREADS);
            Stopwatch clock = Stopwatch.createStarted();
            Api.inParallel(COUNT, create);
            Preconditions.checkState(ready.join() == COUNT, "not every workload became Ready");
            return clock.elapsed();
        }
    }
}
