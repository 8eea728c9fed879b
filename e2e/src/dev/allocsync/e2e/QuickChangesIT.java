package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** Changes that come while the one before is still being written. */
class QuickChangesIT {
    private static final int PAIRS_OF_EACH_KIND = 70;

    private static String spec(String service) {
        return "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: %s}]}".formatted(service);
    }

    @InBothModes
    @LongTest
    void hundredsOfChangesMillisecondsApartLoseNothingAndResurrectNothing(Mode mode, Rig rig) {
        // No resync and no periodic sweep can make up for a lost event.
        Stage stage = rig.stage(mode)
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .set("ALLOCSYNC_PROBATION", "1h")
                .start();
        for (int i = 0; i < PAIRS_OF_EACH_KIND; i++) {
            stage.apply("edited-" + i, spec("first"));
            stage.apply("deleted-" + i, spec("first"));
        }
        eventually(() -> assertThat(stage.instances("first")).hasSize(2 * PAIRS_OF_EACH_KIND));

        for (int i = 0; i < PAIRS_OF_EACH_KIND; i++) {
            // The gaps sweep over the time that the operator takes for a change.
            Duration gap = Duration.ofMillis(i % 14 * 3L);
            then(stage.apply("edited-" + i, spec("second")), gap).apply(spec("last"));
            then(stage.apply("deleted-" + i, spec("second")), gap).delete();
            then(stage.apply("brief-" + i, spec("brief")), gap).delete();
        }

        List<String> survivors = IntStream.range(0, PAIRS_OF_EACH_KIND)
                .mapToObj(i -> "edited-" + i)
                .toList();
        eventually(() -> assertThat(stage.namespace().workloads())
                .extracting(Workload::name)
                .containsExactlyInAnyOrderElementsOf(survivors));
        stage.namespace().workloads().forEach(Workload::awaitReady);
        // A deletion that overtakes the finalizer is not held up by it.
        eventually(() -> assertThat(stage.instances())
                .extracting(Instance::service)
                .hasSize(PAIRS_OF_EACH_KIND)
                .containsOnly("last"));
    }

    @InBothModes
    void noLateProbeResultBringsBackADeletedInstance(Stage stage, Rig rig) {
        HttpTarget flapping = rig.http();
        flapping.answer(200, 500, 200);
        String spec = """
                allocations: [{name: a, address: 127.0.0.1}, {name: b, address: 127.0.0.1}]
                services: [{name: flapping, port: %d, checks: [{type: http, interval: 100ms}]}]
                """.formatted(flapping.port());

        for (int round = 0; round < 3; round++) {
            Workload workload = stage.apply("flapping-" + round, spec).awaitReady();
            flapping.awaitProbes(3);
            workload.delete().awaitGone();
            assertThat(stage.instances("flapping")).isEmpty();
        }

        Invariant.throughout(() -> assertThat(stage.instances("flapping")).isEmpty(), () -> stage.awaitResyncs(1));
    }

    private static Workload then(Workload workload, Duration gap) {
        Uninterruptibles.sleepUninterruptibly(gap);
        return workload;
    }
}
