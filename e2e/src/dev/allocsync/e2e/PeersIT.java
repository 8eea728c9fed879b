package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.SilenceableTarget;
import dev.allocsync.e2e.rig.Stage;
import java.util.stream.IntStream;

class PeersIT {
    /** The second node shows that all of a peer's nodes are marked. */
    private static final int PORTLESS = 260;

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
        assertThat(guard.proxy().writes("_allocsync-")).isEmpty();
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
