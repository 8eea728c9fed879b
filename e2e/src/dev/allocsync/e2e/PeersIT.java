package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.SilenceableTarget;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import java.util.stream.IntStream;

class PeersIT {
    /** The second node shows that all of a peer's nodes are marked. */
    private static final int PORTLESS = 260;

    @LongTest
    @EndToEnd
    void aPeerIsTakenOutOnlyWhileBothItsOperatorAndItsInstancesAreSilent(Rig rig) {
        Consul consul = rig.consul();
        Stage peer = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", "east")
                .start();
        Stage guard = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", "west")
                .set("ALLOCSYNC_PEERS", "east,west,nowhere")
                .set("ALLOCSYNC_PEER_TIMEOUT", "6s")
                .start();
        int port = Ports.free();
        SilenceableTarget app = rig.own(new SilenceableTarget("127.0.0.1", port));
        // They have no check, as if their own operator still reached them.
        peer.apply(
                        "web",
                        "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: web, port: %d}]}"
                                .formatted(port))
                .awaitReady();
        peer.apply(
                        "bulk",
                        IntStream.range(0, PORTLESS)
                                .mapToObj("{name: a%d, address: 127.0.0.1}"::formatted)
                                .collect(joining(",", "{services: [{name: bulk}], allocations: [", "]}")))
                .awaitReady();
        awaitState(guard, "answering");
        assertThat(guard.operator().log()).contains("The cluster nowhere is not guarded");

        Invariant.throughout(() -> assertThat(peer.passing("web")).hasSize(1), () -> {
            // Only the network between the clusters is cut.
            app.silence();
            eventually(() ->
                    assertThat(peer.proxy().writes("allocsync-question.west")).isNotEmpty());
            app.resume();
            awaitState(guard, "answering");

            // Only the peer's operator dies.
            peer.operator().kill();
            guard.proxy().forget();
            guard.awaitResyncs(8);
            assertThat(guard.proxy().writes()).isEmpty();
        });

        goDark(app, peer, guard);
        guard.operator().restart();
        awaitState(guard, "dark");
        app.resume();
        awaitPassing(peer, true);

        goDark(app, peer, guard);
        guard.operator().kill();
        peer.operator().start();
        awaitPassing(peer, true);
    }

    @EndToEnd
    void withNoSettingADeadInstanceOfAnInstallThatNobodyRunsStopsPassing(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        Stage peer = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", "east")
                .set("CONSUL_HTTP_TOKEN", consul.rootToken())
                .start();
        consul.put("/v1/catalog/register", """
                {"Node": "allocsync-barred", "Address": "127.0.0.1", "NodeMeta": {"allocsync-cluster": "barred"}}""");
        TcpTarget dying = rig.tcp();
        TcpTarget secret = rig.tcp();
        String spec = """
                allocations: [{name: main, address: 127.0.0.1}]
                services:
                  - {name: audit, port: %d}
                  - {name: shop-dying, port: %d, checks: [{type: tcp, interval: 1s, timeout: 30s}]}
                  - {name: shop-live, port: %d}
                  - {name: shop-never-reached, port: %d}
                """;
        peer.apply("web", spec.formatted(secret.port(), dying.port(), rig.tcp().port(), Ports.free()));
        peer.await("shop-dying", "passing");
        peer.operator().kill();
        Stage guard = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_CLUSTER_ID", "west")
                .set("ALLOCSYNC_PEER_TIMEOUT", "3s")
                .set("CONSUL_HTTP_TOKEN", consul.token("""
                        node_prefix "allocsync-" { policy = "write" }
                        node "allocsync-barred" { policy = "read" }
                        service_prefix "shop-" { policy = "write" }
                        service "audit" { policy = "read" }
                        """).secret())
                .prepare();
        guard.operator().unset("ALLOCSYNC_PEERS").start();
        awaitState(guard, "unattended");

        secret.stop();
        dying.stop();
        assertThat(peer.await("shop-dying", "critical").check("Reachable").output())
                .contains("west");
        dying.start();
        peer.await("shop-dying", "passing");
        dying.stop();
        peer.await("shop-dying", "critical");
        assertThat(peer.instances())
                .filteredOn(Instance::isPassing)
                .extracting(Instance::service)
                .containsExactlyInAnyOrder("audit", "shop-live", "shop-never-reached");
        assertThat(guard.operator().log())
                .contains("purge --cluster-id east", "service \"audit\"")
                .doesNotContain("barred");

        guard.operator().kill();
        Invariant.throughout(() -> assertThat(peer.passing("shop-dying")).isEmpty(), () -> {
            peer.operator().start();
            eventually(() -> assertThat(peer.instance("shop-dying").checks()).hasSize(1));
        });
        eventually(() -> assertThat(consul.get("/v1/health/node/allocsync-east").findValuesAsText("CheckID"))
                .noneMatch(id -> id.startsWith("allocsync-question")));
    }

    @LongTest
    @EndToEnd
    void whatAChangeOfTheModeLeavesBehindIsRemovedOrGuarded(Rig rig) {
        Stage stage = rig.stage(Mode.AGENT).set("ALLOCSYNC_PEER_TIMEOUT", "2s").start();
        TcpTarget app = rig.tcp();
        stage.apply("web", """
                allocations: [{name: main, address: 127.0.0.1}]
                services: [{name: web, port: %d, checks: [{type: tcp, interval: 1s, timeout: 30s}]}]
                """.formatted(app.port()));
        stage.await("web", "passing");

        Invariant.throughout(() -> assertThat(stage.passing("web")).isNotEmpty(), () -> {
            stage.operator().set("ALLOCSYNC_MODE", "catalog").restart();
            eventually(() -> assertThat(stage.instance("web").node()).isEqualTo(stage.firstCatalogNode()));
        });

        stage.operator().set("ALLOCSYNC_MODE", "agent").unset("ALLOCSYNC_PEERS").restart();
        eventually(() -> assertThat(stage.operator().log()).contains("purge --mode catalog"));
        app.stop();
        eventually(() -> assertThat(stage.passing("web")).isEmpty());
        assertThat(stage.operator().command("check").run().toString()).contains("allocsync purge --mode catalog");
    }

    @LongTest
    @EndToEnd
    void whatAChangeOfTheClusterIdLeavesBehindIsGuardedAndNamed(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_CLUSTER_ID", "east")
                .set("ALLOCSYNC_PEER_TIMEOUT", "3s")
                .start();
        TcpTarget app = rig.tcp();
        stage.apply("web", """
                allocations: [{name: main, address: 127.0.0.1}]
                services: [{name: web, port: %d, checks: [{type: tcp, interval: 1s, timeout: 30s}]}]
                """.formatted(app.port()));
        stage.await("web", "passing");

        stage.operator()
                .set("ALLOCSYNC_CLUSTER_ID", "west")
                .unset("ALLOCSYNC_PEERS")
                .restart();
        awaitState(stage, "unattended");
        assertThat(stage.operator().command("check").run().toString())
                .contains("nobody runs \"east\"", "allocsync purge --cluster-id east");
        assertThat(stage.consul().instances("web")).hasSize(2).allMatch(Instance::isPassing);

        app.stop();
        eventually(
                () -> assertThat(stage.consul().dns("web.service.consul", "A")).isEmpty());

        stage.operator().command("purge", "--cluster-id", "east", "--yes").run().orThrow();
        assertThat(stage.consul().instances("web")).extracting(Instance::node).containsExactly("allocsync-west");
    }

    private static void goDark(SilenceableTarget app, Stage peer, Stage guard) {
        app.silence();
        awaitPassing(peer, false);
        awaitState(guard, "dark");
        assertThat(peer.consul().dns("web.service.consul", "A")).isEmpty();
        assertThat(peer.instances("web")).hasSize(1);
    }

    private static void awaitPassing(Stage peer, boolean passes) {
        eventually(() -> assertThat(
                        peer.passing("web").size() + peer.passing("bulk").size())
                .isEqualTo(passes ? 1 + PORTLESS : 0));
    }

    private static void awaitState(Stage guard, String state) {
        eventually(
                () -> assertThat(guard.operator().metric("allocsync_peer", "peer=\"east\"", "state=\"" + state + "\""))
                        .isOne());
    }
}
