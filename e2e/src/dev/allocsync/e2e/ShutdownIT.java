package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import java.time.Duration;

class ShutdownIT {
    private static Stage startWithOwnService(Rig rig, Mode mode, String shutdownWait) {
        Stage stage = rig.stage(mode)
                .set("ALLOCSYNC_SELF_ADDRESS", "127.0.0.1")
                .set("ALLOCSYNC_SHUTDOWN_WAIT", shutdownWait)
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "10m")
                .set("ALLOCSYNC_PROBATION", "1s")
                .start();
        eventually(() -> assertThat(stage.consul().passing("allocsync"))
                .singleElement()
                .satisfies(self -> {
                    assertThat(self.endpoint())
                            .isEqualTo("127.0.0.1:" + stage.operator().port());
                    assertThat(self.checks()).hasSize(1);
                }));
        return stage;
    }

    @InBothModes
    void sigtermWaitsForASlowConsulAndRemovesOnlyTheOperatorsOwnService(Mode mode, Rig rig) {
        Stage stage = startWithOwnService(rig, mode, "5m");
        stage.awaitResyncs(2);
        assertThat(stage.consul().instances("allocsync"))
                .as("no orphan to the sweep")
                .hasSize(1);

        ConsulProxy.Rule slow = stage.proxy().inject(ConsulRequest::isWrite, Fault.delay(Duration.ofSeconds(2)));
        stage.apply("web", "{allocations: [{name: web-0, address: 127.0.0.1}], services: [{name: web}]}");
        slow.awaitHits(1);
        int exit = stage.operator().terminate().awaitExit();

        assertThat(exit).isIn(0, 143);
        assertThat(stage.consul().instances()).extracting(Instance::service).containsExactly("web");
    }

    @InAnyMode
    void sigtermDoesNotWaitPastTheLimitForAConsulThatHangs(Mode mode, Rig rig) {
        Stage stage = startWithOwnService(rig, mode, "2s");
        ConsulProxy.Rule hanging = stage.proxy().inject(ConsulRequest::isWrite, Fault.hold());

        // Far sooner than the request's own timeout, and than the default limit of 20 s.
        stage.operator().terminate().process().awaitExit(Duration.ofSeconds(15));

        assertThat(hanging.hits()).isPositive();
    }
}
