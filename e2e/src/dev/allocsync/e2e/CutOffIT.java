package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.SilenceableTarget;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

class CutOffIT {
    private static final int TARGETS = 24;

    @EndToEnd
    void silenceEverywhereCountsOnlyOnceAStandbyHearsNothingEither(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", "1h")
                .set("ALLOCSYNC_NODE_NAME", Pods.NODE)
                .start();
        Operator leader = stage.operator();
        int port = Ports.free();
        List<String> addresses = Stream.generate(Pods::newIp).limit(TARGETS).toList();
        List<SilenceableTarget> targets = addresses.stream()
                .map(address -> rig.own(new SilenceableTarget(address, port)))
                .toList();
        Workload web = stage.apply("web", """
                allocations: [%s]
                services: [{name: web, port: %d, checks: [{type: tcp, interval: 500ms, timeout: 3s}]}]
                """.formatted(listed(addresses), port));
        awaitPassing(stage, TARGETS);
        // It goes on answering, but is on the operator's own node, and so proves nothing.
        String near = Pods.newIp();
        rig.tcp(near, port);
        stage.pods().run(Pods.pod("near", Map.of("app", "near"), Map.of()), near);
        stage.apply(
                "near",
                "{podSelector: {matchLabels: {app: near}}, services: [{name: near, port: %d, checks: [{type: tcp, interval: 200ms}]}]}"
                        .formatted(port));
        stage.await("near", "passing");

        targets.get(0).silence();
        awaitPassing(stage, TARGETS - 1);
        targets.get(0).resume();
        awaitPassing(stage, TARGETS);

        Invariant.throughout(() -> assertThat(stage.passing("web")).hasSize(TARGETS), () -> {
            targets.forEach(SilenceableTarget::silence);
            assertThat(web.await("Healthy", "Unknown").message()).contains("cut off");
            assertThat(leader.metric("allocsync_cut_off")).isOne();
            targets.forEach(SilenceableTarget::resume);
            web.await("Healthy", "True");
        });

        rig.own(leader.replica()).start();
        targets.forEach(SilenceableTarget::silence);

        assertThat(leader.awaitExit()).isOne();
        awaitPassing(stage, 0);
        web.await("Healthy", "False");
    }

    @EndToEnd
    void programsThatAllHangAreCriticalSinceTheyStillAcceptConnections(Rig rig) throws IOException {
        // On a shared stage, the targets of other tests would answer.
        Stage stage = rig.stage(Mode.CATALOG).start();
        int port = Ports.free();
        List<String> addresses = Stream.generate(Pods::newIp).limit(TARGETS).toList();
        for (String address : addresses) {
            rig.own(new ServerSocket(port, 1000, InetAddresses.forString(address)));
        }

        Workload hung = stage.apply("hung", """
    allocations: [%s]
    services: [{name: hung, port: %d, checks: [{type: http, initialStatus: passing, interval: 500ms, timeout: 500ms}]}]
    """.formatted(listed(addresses), port));

        eventually(() -> assertThat(stage.instances("hung")).hasSize(TARGETS).noneMatch(Instance::isPassing));
        assertThat(hung.await("Healthy", "False").message()).contains("no answer within");
    }

    private static String listed(List<String> addresses) {
        return addresses.stream()
                .map(address -> "{name: %1$s, address: %1$s}".formatted(address))
                .collect(joining(","));
    }

    private static void awaitPassing(Stage stage, int count) {
        eventually(() -> assertThat(stage.passing("web")).hasSize(count));
    }
}
