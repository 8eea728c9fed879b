package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;

class RenameIT {
    private static String spec(String service, TcpTarget app) {
        return """
                allocations: [{name: hello-0, address: 127.0.0.1, ports: {http: %d}}]
                services:
                  - name: %s
                    port: http
                    checks: [{name: alive, type: tcp, interval: 1s, timeout: 30s}]
                """.formatted(app.port(), service);
    }

    @InBothModes
    void renameLeavesOnlyTheNewNameAndNoGap(Stage stage, Rig rig) {
        TcpTarget app = rig.tcp();
        Workload hello = stage.apply("hello", spec("helloworld", app));
        stage.await("helloworld", "passing");

        // In this order: once the old name is gone, the new one must be there.
        Invariant.throughout(
                () -> assertThat(stage.passing("helloworld").size()
                                + stage.passing("nomad-helloworld").size())
                        .as("passing instances")
                        .isPositive(),
                () -> hello.apply(spec("nomad-helloworld", app)).awaitReady());

        assertThat(stage.instances())
                .extracting(Instance::service, Instance::health)
                .containsExactly(tuple("nomad-helloworld", "passing"));
        assertThat(stage.consul().dns("nomad-helloworld.service.consul", "A")).containsExactly("127.0.0.1");
        assertThat(stage.consul().dns("helloworld.service.consul", "A")).isEmpty();
        List<ConsulRequest> writes = stage.proxy().writes("helloworld");
        stage.awaitResyncs(3);
        assertThat(stage.proxy().writes("helloworld")).isNotEmpty().isEqualTo(writes);
    }

    @InBothModes(longIn = Mode.NODES)
    void renamesAndDeletionsWhileTheOperatorWasDeadAreCaughtUp(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).set("ALLOCSYNC_PROBATION", "1h").start();
        TcpTarget app = rig.tcp();
        Workload hello = stage.apply("hello", spec("helloworld", app));
        Workload doomed = stage.apply("doomed", spec("doomed", app));
        stage.await("helloworld", "passing");
        stage.await("doomed", "passing");

        stage.operator().kill();
        hello.apply(spec("nomad-helloworld", app));
        doomed.delete();
        assertThat(doomed.exists()).as("held by its finalizer").isTrue();
        Invariant.throughout(
                () -> assertThat(stage.passing("helloworld").size()
                                + stage.passing("nomad-helloworld").size())
                        .as("passing instances")
                        .isPositive(),
                () -> {
                    stage.operator().start();
                    hello.awaitReady();
                    doomed.awaitGone();
                });

        assertThat(stage.instances()).extracting(Instance::service).containsExactly("nomad-helloworld");
        stage.proxy().forget();
        stage.awaitResyncs(3);
        assertThat(stage.proxy().writes()).isEmpty();
    }
}
