package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.net.URI;
import java.util.List;

class OutageIT {
    private static String spec(String tag) {
        return "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: $(workload.name), tags: [%s]}]}"
                .formatted(tag);
    }

    @InAnyMode
    void withConsulDownChangesWaitAndSayWhyThenComplete(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).set("ALLOCSYNC_REQUEST_TIMEOUT", "5s").start();
        Workload deleted = stage.apply("deleted", spec("v1")).awaitReady();
        Workload edited = stage.apply("edited", spec("v1")).awaitReady();
        stage.apply("untouched", spec("v1")).awaitReady();

        stage.consul().stop();
        deleted.delete();
        edited.apply(spec("v2"));
        Workload created = stage.apply("created", spec("v1"));

        eventually(() -> assertThat(deleted.condition("Ready").orElseThrow()).satisfies(ready -> {
            assertThat(ready.status()).isEqualTo("False");
            assertThat(ready.reason()).isIn("Deleting", "ConsulUnavailable");
            assertThat(ready.message()).contains(URI.create(stage.proxy().url()).getAuthority());
        }));
        edited.awaitNotReady("ConsulUnavailable");
        created.awaitNotReady("ConsulUnavailable");
        edited.await("Reconciling", "True");
        assertThat(stage.operator().get("/readyz").statusCode()).isEqualTo(200);
        assertThat(deleted.exists()).isTrue();

        stage.consul().restart();

        deleted.awaitGone();
        edited.awaitReady();
        created.awaitReady();
        assertThat(stage.instances())
                .extracting(Instance::service, Instance::tags)
                .containsExactlyInAnyOrder(
                        tuple("edited", List.of("v2")),
                        tuple("created", List.of("v1")),
                        tuple("untouched", List.of("v1")));
    }

    @InBothModes
    void aWriteWhoseAnswerWasLostLeavesNoZombie(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode)
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "5s")
                .set("ALLOCSYNC_PROBATION", "1h")
                .start();
        Workload unsure;
        try (var ignored =
                stage.proxy().inject(request -> request.isWrite() && request.mentions("unsure"), Fault.loseAnswer())) {
            unsure = stage.apply("unsure", spec("v1"));
            eventually(() -> assertThat(stage.instances("unsure")).hasSize(1));
            unsure.delete();
        }

        unsure.awaitGone();

        assertThat(stage.instances()).isEmpty();
    }
}
