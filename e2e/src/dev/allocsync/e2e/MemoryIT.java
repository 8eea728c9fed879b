package dev.allocsync.e2e;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The operator has the chart's heap, and exits when that is full. */
class MemoryIT {
    @EndToEnd
    @LongTest
    void ofNineLargeWorkloadsTheNinthIsRefusedAlsoAfterARestart(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .jvmFlags(Chart.jvmFlags())
                .set("ALLOCSYNC_SYNC_INTERVAL", "30s")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "5m")
                .prepare();
        // The proxy would keep each request.
        stage.operator().set("CONSUL_HTTP_ADDR", stage.consul().url()).start();
        List<Workload> eight = IntStream.range(0, 8)
                .mapToObj(i -> stage.apply("large-" + i, large(i)).awaitReady())
                .toList();

        // Its name comes first, so that it is the first to ask after the restart.
        Workload ninth = stage.apply("a-ninth", large(8));
        assertThat(ninth.awaitNotReady("AllocationUnresolved"))
                .contains("28 kB of text each", "resources.limits.memory");

        stage.operator().restart();
        stage.apply("small", "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: small}]}")
                .awaitReady();
        stage.awaitResyncs(0);
        eight.forEach(Workload::awaitReady);
        ninth.awaitNotReady("AllocationUnresolved");
        assertThat(stage.instances("large-8")).isEmpty();
    }

    @EndToEnd
    @LongTest
    void largeAnnotationsOfPodsThatNobodySelectsTakeNoMemory(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .cluster(rig.cluster())
                .jvmFlags(Chart.jvmFlags())
                .prepare();
        stage.pods().run(Pods.pod("web-0", Map.of("app", "web"), Map.of()), Pods.newIp());
        stage.pods().annotate("web-0", "team", "shop");
        String spec = "{podSelector: {matchLabels: {app: web}}, services: [{name: web, tags: [%s]}]}";
        createPods(stage, 0, 600, 200_000);

        stage.operator().start();
        Workload web = stage.apply("web", spec.formatted("plain")).awaitReady();

        createPods(stage, 600, 4500, 50_000);
        web.apply(spec.formatted("$(annotation.team)")).awaitReady();
        assertThat(stage.instance("web").tags()).containsExactly("shop");
        assertThat(stage.operator().metric("jvm_memory_used_bytes", "area=\"heap\""))
                .isLessThan(150e6);
    }

    @EndToEnd
    @LongTest
    void aNamespaceOfPodsWithHugeLabelsHoldsUpOnlyItselfAndOnlyUntilTheyGo(Rig rig) {
        Namespace greedy = Cluster.shared().newNamespace();
        Namespace modest = Cluster.shared().newNamespace();
        List<String> smallHeap =
                Stream.concat(Chart.jvmFlags().stream(), Stream.of("-Xmx64m")).toList();
        Stage stage = rig.stage(Mode.CATALOG)
                .namespaces(greedy, modest)
                .jvmFlags(smallHeap)
                .prepare();
        // Together they would take the whole heap.
        for (int i = 0; i < 60; i++) {
            String value = "v%060d".formatted(i);
            greedy.pods()
                    .create(Pods.pod(
                            "huge-" + i,
                            IntStream.range(0, 5000)
                                    .boxed()
                                    .collect(toMap(key -> value + key % 10 + "/k" + key, key -> value)),
                            Map.of()));
        }
        greedy.pods().label("huge-59", "app", "web");
        greedy.pods().start("huge-59", Pods.newIp());
        modest.pods().run(Pods.pod("web-0", Map.of("app", "web"), Map.of()), Pods.newIp());
        String spec = "{podSelector: {matchLabels: {app: web}}, services: [{name: $(workload.namespace), port: 1}]}";

        stage.operator().start();

        modest.apply("web", spec).awaitReady();
        Workload waiting = greedy.apply("web", spec);
        assertThat(waiting.awaitNotReady("AllocationUnresolved")).contains("too large for the operator's memory");
        IntStream.range(0, 59).forEach(i -> greedy.pods().remove("huge-" + i));
        waiting.awaitReady();
        assertThat(stage.instances(greedy.name())).hasSize(1);
    }

    /** Each has its own large value under the very key that the workload names. */
    private static void createPods(Stage stage, int from, int to, int bytes) {
        IntStream.range(from, to)
                .forEach(i -> stage.pods()
                        .create(Pods.pod("other-" + i, Map.of(), Map.of())
                                .editMetadata()
                                .addToAnnotations("team", i + "x".repeat(bytes))
                                .endMetadata()));
    }

    private static String large(int number) {
        return "{allocations: [%s], services: [{name: large-%d, meta: {%s}}]}"
                .formatted(
                        times(1000, i -> "{name: a%d, address: 127.0.0.1}".formatted(i)),
                        number,
                        times(56, i -> "k%d: v%d%02d%s".formatted(i, number, i, "x".repeat(496))));
    }

    private static String times(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(joining(", "));
    }
}
