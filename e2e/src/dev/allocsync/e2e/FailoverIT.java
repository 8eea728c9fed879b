package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

class FailoverIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: $(workload.name), port: %d, checks: [{type: tcp, interval: 500ms}]}]
            """;

    /** The lease lasts an hour, so the standby can only have it because the leader gave it up. */
    @InAnyMode
    void aStandbyWritesNothingAndTakesOverUnnoticed(Mode mode, Rig rig) {
        Stage stage = elected(rig, mode, "1h");
        TcpTarget app = rig.tcp();
        Workload web = stage.apply("web", SPEC.formatted(app.port()));
        Workload down = stage.apply("down", SPEC.formatted(Ports.free()));
        ConsulProxy ofStandby = rig.own(new ConsulProxy(stage.consul()));
        Operator standby = rig.own(stage.operator().replica())
                .set("CONSUL_HTTP_ADDR", ofStandby.url())
                // As an administrator runs it by hand.
                .set("KUBECONFIG", stage.cluster().kubeconfig().toString())
                .unset("ALLOCSYNC_LEADER_ELECTION")
                .unset("ALLOCSYNC_HOME_NAMESPACE")
                .start();
        eventually(() -> assertThat(standby.log())
                .contains("The leader is " + lease(stage).getSpec().getHolderIdentity()));
        Workload late = stage.apply("late", SPEC.formatted(app.port()));
        Stream.of(web, late)
                .forEach(workload -> eventually(() ->
                        assertThat(workload.status().path("passing").asInt()).isEqualTo(1)));
        down.await("Healthy", "False");
        assertThat(standby.metric("allocsync_leader")).isZero();
        assertThat(ofStandby.requests()).isEmpty();
        stage.awaitResyncs(1);
        Map<String, String> health = healthById(stage);
        List<JsonNode> workloads =
                Stream.of(web, down, late).map(Workload::json).toList();
        stage.proxy().forget();

        Invariant.throughout(() -> assertThat(stage.passing("web")).hasSize(1), () -> {
            assertThat(stage.operator().terminate().awaitExit()).isZero();
            awaitLeading(standby);
            standby.awaitResyncs(2);
        });

        assertThat(stage.proxy().writes()).isEmpty();
        assertThat(ofStandby.writes()).isEmpty();
        assertThat(healthById(stage)).isEqualTo(health);
        assertThat(Stream.of(web, down, late).map(Workload::json)).containsExactlyElementsOf(workloads);
        app.stop();
        stage.await("web", "critical");
        late.delete().awaitGone();
    }

    @InAnyMode
    void aLeaderThatAloneLosesConsulHandsOver(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode)
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", "1h")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "2s")
                .start();
        Operator leader = stage.operator();
        Workload web = stage.apply("web", SPEC.formatted(rig.tcp().port()));
        stage.await("web", "passing");
        ConsulProxy ofStandby = rig.own(new ConsulProxy(stage.consul()));
        Operator standby = rig.own(leader.replica())
                .set("CONSUL_HTTP_ADDR", ofStandby.url())
                .start();

        try (var unused = stage.proxy().inject(request -> true, Fault.hold())) {
            try (var forBoth = ofStandby.inject(request -> true, Fault.fail(500, "No cluster leader"))) {
                forBoth.awaitHits(2);
                assertThat(lease(stage).getMetadata().getAnnotations())
                        .containsEntry("allocsync.dev/offered-for", "consul")
                        .doesNotContainKey("allocsync.dev/wanted-by");
                web.delete();
            }

            assertThat(leader.awaitExit()).isOne();
            web.awaitGone();
        }

        assertThat(leader.log()).contains("cannot reach Consul, and a standby");
        assertThat(standby.metric("allocsync_leader")).isOne();
        assertThat(stage.instances()).isEmpty();
    }

    @EndToEnd
    void aLeaderThatWakesUpReplacedWritesNothingMore(Rig rig) {
        Stage stage = elected(rig, Mode.CATALOG, "10s");
        Operator frozen = stage.operator();
        Workload web = stage.apply("web", SPEC.formatted(rig.tcp().port())).awaitReady();
        Workload deleted =
                stage.apply("deleted", SPEC.formatted(rig.tcp().port())).awaitReady();
        stage.await("web", "passing");
        stage.await("deleted", "passing");
        String holder = lease(stage).getSpec().getHolderIdentity();

        frozen.process().pause();
        Operator successor = rig.own(frozen.replica())
                .set("CONSUL_HTTP_ADDR", stage.consul().url())
                .start();
        awaitLeading(successor);
        // To the frozen leader's memory, both changes look like drift.
        deleted.delete().awaitGone();
        web.apply(SPEC.formatted(rig.tcp().port())).awaitReady();
        stage.proxy().forget();
        frozen.process().resume();

        assertThat(frozen.awaitExit()).isEqualTo(1);
        assertThat(frozen.log()).containsAnyOf("Lost the lease", "Another process has taken over");
        assertThat(stage.proxy().writes()).isEmpty();
        assertThat(stage.instances()).extracting(Instance::service).containsExactly("web");
        assertThat(lease(stage).getSpec().getHolderIdentity()).isNotEmpty().isNotEqualTo(holder);
        assertThat(successor.metric("allocsync_leader")).isOne();
    }

    @EndToEnd
    void aLeaderWhoseClockIsBehindKeepsItsLeaseWhileItRenewsIt(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_LEADER_ELECTION", "true").prepare();
        Lease slow = new LeaseBuilder()
                .withNewMetadata()
                .withNamespace(stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE"))
                .withName("allocsync-" + stage.clusterId())
                .endMetadata()
                .withNewSpec()
                .withHolderIdentity("slow")
                .withLeaseDurationSeconds(10)
                .endSpec()
                .build();
        Runnable renew = () -> {
            slow.getSpec().setRenewTime(ZonedDateTime.now(ZoneOffset.UTC).minusSeconds(20));
            stage.cluster().client().resource(slow).serverSideApply();
        };
        renew.run();

        // A renewal fails with a conflict once another has taken the Lease.
        Invariant.throughout(renew, () -> {
            stage.operator().start();
            eventually(() -> assertThat(stage.operator().log()).contains("The leader is slow"));
        });

        assertThat(lease(stage).getSpec().getHolderIdentity()).isEqualTo("slow");
        awaitLeading(stage.operator());
    }

    private static Stage elected(Rig rig, Mode mode, String leaseDuration) {
        Stage stage = rig.stage(mode)
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", leaseDuration)
                .start();
        awaitLeading(stage.operator());
        return stage;
    }

    private static Map<String, String> healthById(Stage stage) {
        return stage.instances().stream().collect(toMap(Instance::id, Instance::health));
    }

    private static void awaitLeading(Operator operator) {
        eventually(() -> assertThat(operator.metric("allocsync_leader"))
                .as("allocsync_leader")
                .isOne());
    }

    private static Lease lease(Stage stage) {
        return stage.cluster()
                .client()
                .leases()
                .inNamespace(stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE"))
                .withName("allocsync-" + stage.clusterId())
                .require();
    }
}
