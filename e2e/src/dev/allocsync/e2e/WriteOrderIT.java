package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** What waits for what. The proxy holds requests, so that order decides and speed does not. */
class WriteOrderIT {
    private static final String POD_SPEC =
            "{podSelector: {matchLabels: {app: web}}, services: [{name: web, tags: [%s]}]}";

    @InBothModes
    void aPodTurnsCriticalWhileALargeEditWaits(Mode mode, Rig rig) {
        Stage stage = patient(rig, mode);
        List<String> pods = IntStream.range(10, 40).mapToObj(i -> "pod" + i).toList();
        pods.forEach(pod -> run(stage, pod));
        // In either mode the edit takes more writes than are sent at once.
        int services = mode == Mode.CATALOG ? 12 : 1;
        Function<String, String> spec = tag -> IntStream.rangeClosed(1, services)
                .mapToObj(port -> "{name: web, port: %d, tags: [%s]}".formatted(port, tag))
                .collect(joining(",", "{podSelector: {matchLabels: {app: web}}, services: [", "]}"));
        Workload web = stage.apply("web", spec.apply("old")).awaitReady();
        eventually(() -> assertThat(stage.passing("web")).hasSize(pods.size() * services));

        AtomicInteger edits = new AtomicInteger();
        try (var held = stage.proxy()
                .inject(
                        request -> request.isWrite()
                                && request.mentions("edited")
                                && !request.mentions("critical")
                                && edits.getAndIncrement() > 0,
                        Fault.hold())) {
            web.apply(spec.apply("edited"));
            held.awaitHits(1);
            Supplier<Optional<String>> edited = () -> pods.stream()
                    .filter(pod -> instancesOf(stage, pod).stream()
                            .allMatch(one -> one.tags().contains("edited")))
                    .findFirst();
            eventually(() -> assertThat(edited.get()).isPresent());
            turnUnready(stage, edited.get().orElseThrow(), services);

            String waiting = pods.stream()
                    .filter(pod -> stage.proxy().writes("edited").stream().noneMatch(write -> write.mentions(pod)))
                    .findFirst()
                    .orElseThrow();
            turnUnready(stage, waiting, services);
        }

        web.awaitReady();
        assertThat(stage.instances("web")).allMatch(instance -> instance.tags().equals(List.of("edited")));
        assertThat(stage.passing("web")).hasSize((pods.size() - 2) * services);
    }

    @InBothModes
    void aReplacementIsWrittenBeforeWhatItReplacesIsRemoved(Mode mode, Rig rig) {
        Stage stage = patient(rig, mode);
        String spec = "{allocations: [{name: %s, address: %s}], services: [{name: web}]}";
        Workload web = stage.apply("web", spec.formatted("before", "127.0.0.1")).awaitReady();

        Invariant.throughout(() -> assertThat(stage.passing("web")).isNotEmpty(), () -> {
            // A removal that did not wait would overtake this write.
            try (var slow = stage.proxy()
                    .inject(
                            request -> request.isWrite() && request.mentions("web-after"),
                            Fault.delay(Duration.ofSeconds(1)))) {
                web.apply(spec.formatted("after", "127.0.0.2")).awaitReady();
                assertThat(slow.hits()).isPositive();
            }
        });

        assertThat(stage.instance("web").allocation()).isEqualTo("after");
    }

    @EndToEnd
    void healthAndEditsGoThroughWhileAResyncWaitsForItsAnswer(Rig rig) {
        Stage stage = patient(rig, Mode.CATALOG);
        run(stage, "web-0");
        Workload web = stage.apply("web", POD_SPEC.formatted("old")).awaitReady();
        stage.await("web", "passing");
        stage.awaitResyncs(1);

        AtomicBoolean taken = new AtomicBoolean();
        try (var held = stage.proxy()
                .inject(
                        request -> request.path().equals("/v1/health/node/" + stage.node()) && !taken.getAndSet(true),
                        Fault.hold())) {
            held.awaitHits(1);

            turnUnready(stage, "web-0", 1);
            web.apply(POD_SPEC.formatted("edited")).awaitReady();
            assertThat(stage.instance("web").tags()).containsExactly("edited");
            stage.proxy().forget();
        }

        stage.awaitResyncs(2);
        assertThat(stage.proxy().writes())
                .as("writes that the older read caused")
                .isEmpty();
    }

    @EndToEnd
    void anEditTurnsReadyWhileChecksKeepFlipping(Rig rig) {
        Stage stage = patient(rig, Mode.CATALOG);
        HttpTarget app = rig.http();
        run(stage, "web-0");
        run(stage, "web-1");
        Function<String, String> probed = tag -> IntStream.range(0, 10)
                        .mapToObj(i -> "{name: a%d, address: 127.0.0.1}".formatted(i))
                        .collect(joining(",", "allocations: [", "]\n"))
                + "services: [{name: api, port: %d, tags: [%s], checks: [{type: http, path: /, interval: 100ms}]}]"
                        .formatted(app.port(), tag);
        Workload api = stage.apply("api", probed.apply("old")).awaitReady();
        Workload web = stage.apply("web", POD_SPEC.formatted("old")).awaitReady();

        // Writes are slower than flips, so some change of health is always waiting.
        try (var slow = stage.proxy().inject(ConsulRequest::isWrite, Fault.delay(Duration.ofMillis(300)))) {
            app.answer(200, 503, 503, 200, 503, 200, 200);
            slow.awaitHits(3);
            api.apply(probed.apply("edited")).awaitReady();
            assertThat(stage.instances("api"))
                    .hasSize(10)
                    .allMatch(one -> one.tags().contains("edited"));
            app.answer(200);

            AtomicInteger flips = new AtomicInteger();
            Runnable flip = () -> {
                int count = flips.getAndIncrement();
                stage.pods().setReady("web-" + count % 2, count % 4 >= 2);
            };
            Invariant.throughout(flip, () -> {
                eventually(() -> assertThat(stage.proxy().writes("_allocsync-web"))
                        .anyMatch(write -> write.mentions("critical")));
                web.apply(POD_SPEC.formatted("edited")).awaitReady();
            });
            assertThat(stage.instances("web"))
                    .hasSize(2)
                    .allMatch(one -> one.tags().contains("edited"));
        }
    }

    /** Its operator never gives up on a held request. */
    private static Stage patient(Rig rig, Mode mode) {
        return rig.stage(mode).set("ALLOCSYNC_REQUEST_TIMEOUT", "10m").start();
    }

    private static void run(Stage stage, String pod) {
        stage.pods().run(Pods.pod(pod, Map.of("app", "web"), Map.of()), Pods.newIp());
    }

    private static void turnUnready(Stage stage, String pod, int instances) {
        stage.pods().setReady(pod, false);
        eventually(() -> assertThat(instancesOf(stage, pod)).hasSize(instances).noneMatch(Instance::isPassing));
    }

    private static List<Instance> instancesOf(Stage stage, String pod) {
        return stage.instances("web").stream()
                .filter(one -> one.allocation().equals(pod))
                .toList();
    }
}
