package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.nio.file.Path;
import java.time.Duration;

class DeadWatchesIT {
    private static final String SPEC = "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: %s}]}";

    @EndToEnd
    void anEditGetsThroughAfterTheWatchesDiedUnnoticed(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).prepare();
        Operator operator = stage.operator();
        ApiRelay relay = rig.own(new ApiRelay(stage.cluster()));
        operator.set(
                        "KUBECONFIG",
                        relay.reroute(Path.of(operator.setting("KUBECONFIG"))).toString())
                .start();
        Workload web = stage.apply("web", SPEC.formatted("before")).awaitReady();

        assertThat(relay.deadenWatches()).isPositive();
        web.apply(SPEC.formatted("after"));
        stage.awaitResyncs(2);
        assertThat(stage.instances())
                .extracting(Instance::service)
                .as("while the watch is dead")
                .containsExactly("before");

        eventually(
                Duration.ofMinutes(3),
                () -> assertThat(stage.instances())
                        .extracting(Instance::service)
                        .containsExactly("after"));
    }
}
