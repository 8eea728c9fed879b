package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.time.Duration;

class SlowAnswersIT {
    @InAnyMode
    void anAnswerThatTricklesIsCutOffAndReported(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).set("ALLOCSYNC_REQUEST_TIMEOUT", "2s").start();
        String spec = "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: web, tags: [%s]}]}";
        Workload web = stage.apply("web", spec.formatted("old")).awaitReady();
        web.await("Healthy", "True");
        int logged = stage.operator().log().length();

        // No pause is as long as the timeout, so only a deadline for the whole answer ends the request.
        try (var ignored = stage.proxy().inject(request -> true, Fault.trickle(Duration.ofMillis(700)))) {
            web.await("Healthy", "Unknown");
            web.apply(spec.formatted("edited")).awaitNotReady("ConsulUnavailable");
            assertThat(stage.operator().log().substring(logged)).containsPattern("WARN.*Consul");
        }

        web.awaitReady().await("Healthy", "True");
        assertThat(stage.instance("web").tags()).containsExactly("edited");
    }
}
