package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;

/** What waits for what. The proxy holds requests, so that order decides and speed does not. The scripts of the machine have many more cases. */
class WriteOrderIT {
    private static final String POD_SPEC =
            "{podSelector: {matchLabels: {app: web}}, services: [{name: web, tags: [%s]}]}";

    @InBothModes
    void aReplacedAllocationStaysWhileConsulDoesNotTakeItsSuccessor(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).set("ALLOCSYNC_REQUEST_TIMEOUT", "2s").start();
        String spec = "{allocations: [{name: a%d, address: 127.0.0.%<d}], services: [{name: web}]}";
        Workload web = stage.apply("web", spec.formatted(1)).awaitReady();
        List<Fault> refusals = List.of(
                Fault.fail(403, "Permission denied"),
                Fault.fail(429, "rate limit exceeded"),
                Fault.fail(500, "rpc error"),
                Fault.hold());

        Invariant.throughout(() -> assertThat(stage.passing("web")).isNotEmpty(), () -> {
            int number = 1;
            for (Fault refusal : refusals) {
                String old = "a" + number++;
                String next = "web-a" + number;
                try (var refusing =
                        stage.proxy().inject(request -> request.isWrite() && request.mentions(next), refusal)) {
                    web.apply(spec.formatted(number));
                    refusing.awaitHits(2);
                    assertThat(stage.instance("web").allocation()).isEqualTo(old);
                }
                web.awaitReady();
            }
        });

        assertThat(stage.instance("web").allocation()).isEqualTo("a5");
    }

    @EndToEnd
    void healthIsWrittenWhileTheNodesCannotBeListed(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        run(stage, "web-0");
        Workload web = stage.apply("web", POD_SPEC.formatted("old")).awaitReady();

        try (var failing = stage.proxy()
                .inject(request -> request.path().equals("/v1/catalog/nodes"), Fault.fail(500, "rpc error"))) {
            failing.awaitHits(1);
            web.awaitNotReady("ConsulUnavailable");
            turnUnready(stage, "web-0");
        }

        web.awaitReady();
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

            turnUnready(stage, "web-0");
            web.apply(POD_SPEC.formatted("edited")).awaitReady();
            assertThat(stage.instance("web").tags()).containsExactly("edited");
            stage.proxy().forget();
        }

        stage.awaitResyncs(2);
        assertThat(stage.proxy().writes())
                .as("writes that the older read caused")
                .isEmpty();
    }

    /** Its operator never gives up on a held request. */
    private static Stage patient(Rig rig, Mode mode) {
        return rig.stage(mode).set("ALLOCSYNC_REQUEST_TIMEOUT", "10m").start();
    }

    private static void run(Stage stage, String pod) {
        stage.pods().run(Pods.pod(pod, Map.of("app", "web"), Map.of()), Pods.newIp());
    }

    private static void turnUnready(Stage stage, String pod) {
        stage.pods().setReady(pod, false);
        eventually(() -> assertThat(instancesOf(stage, pod)).hasSize(1).noneMatch(Instance::isPassing));
    }

    private static List<Instance> instancesOf(Stage stage, String pod) {
        return stage.instances("web").stream()
                .filter(one -> one.allocation().equals(pod))
                .toList();
    }
}
