package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.util.stream.Stream;

/** The relay cuts the leader alone off from the API server, which is the harder case: a standby can take over. */
class ApiOutageIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: $(workload.name), port: %d, checks: [{type: tcp, interval: 200ms, timeout: 1m}]}]
            """;

    @EndToEnd
    void aLeaderWithoutItsLeaseKeepsHealthTrueUntilASuccessorFencesItOut(Rig rig) {
        Stage stage = elected(rig, Mode.CATALOG);
        Operator leader = stage.operator();
        Operator standby =
                rig.own(leader.replica()).set("CONSUL_HTTP_ADDR", stage.consul().url());
        ApiRelay relay = startBehindRelay(stage, rig);
        TcpTarget app = rig.tcp();
        stage.apply("web", SPEC.formatted(app.port()));
        stage.apply("lost", SPEC.formatted(rig.tcp().port()));
        Workload deleted = stage.apply("deleted", SPEC.formatted(rig.tcp().port()));
        Stream.of("web", "lost", "deleted").forEach(name -> stage.await(name, "passing"));

        cut(relay, leader);
        new ByHand(stage).deregister(stage.instance("lost"));
        deleted.delete();
        stage.proxy().forget();
        app.stop();

        stage.await("web", "critical");
        stage.awaitResyncs(2);
        assertThat(stage.instances()).extracting(Instance::service).containsExactlyInAnyOrder("web", "deleted");
        assertThat(stage.proxy().writes())
                .isNotEmpty()
                .allMatch(write -> write.body().startsWith("[{\"Node\":{\"Verb\":\"cas\""));

        relay.mend();
        deleted.awaitGone();
        stage.await("lost", "passing");
        assertThat(leader.metric("allocsync_lease_expired")).isZero();

        cut(relay, leader);
        standby.start();

        assertThat(leader.awaitExit())
                .as("while its API server is still silent")
                .isOne();
        assertThat(leader.log()).contains("Another process has taken over");
        app.start();
        stage.await("web", "passing");
    }

    /** An agent has no conditional writes, and goes on probing by itself. */
    @EndToEnd
    void inAgentModeItExits(Rig rig) {
        Stage stage = elected(rig, Mode.AGENT);
        ApiRelay relay = startBehindRelay(stage, rig);
        eventually(() -> assertThat(stage.operator().metric("allocsync_leader")).isOne());

        relay.cut();

        assertThat(stage.operator().awaitExit()).isOne();
        assertThat(stage.operator().log()).contains("Lost the lease");
    }

    private static Stage elected(Rig rig, Mode mode) {
        return rig.stage(mode)
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", "9s")
                .prepare();
    }

    private static ApiRelay startBehindRelay(Stage stage, Rig rig) {
        ApiRelay relay = rig.own(ApiRelay.before(stage));
        stage.operator().start();
        return relay;
    }

    private static void cut(ApiRelay relay, Operator leader) {
        relay.cut();
        eventually(() -> assertThat(leader.metric("allocsync_lease_expired")).isOne());
    }
}
