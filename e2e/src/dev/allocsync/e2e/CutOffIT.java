package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.SilenceableTarget;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

class CutOffIT {
    private static final String CHECK = "type: tcp, interval: 500ms, timeout: 3s";

    @EndToEnd
    void whileNothingAnswersReadyPodsStayAndHostsGoOnceAStandbyHearsNothingEither(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", "1h")
                .start();
        Operator leader = stage.operator();
        int port = Ports.free();
        List<SilenceableTarget> targets = new ArrayList<>(applyHosts(stage, rig, port, 2));
        for (String name : List.of("web-0", "web-1")) {
            String address = Pods.newIp();
            targets.add(rig.own(new SilenceableTarget(address, port)));
            stage.pods().run(Pods.pod(name, Map.of("app", "web"), Map.of()), address);
        }
        Workload web = stage.apply(
                "web",
                "{podSelector: {matchLabels: {app: web}}, services: [{name: web, port: %d, checks: [{%s}]}]}"
                        .formatted(port, CHECK));
        awaitPassing(stage, "web", 2);
        Operator standby = rig.own(leader.replica()).start();

        Invariant.throughout(() -> assertThat(stage.passing("web")).hasSize(2), () -> {
            targets.forEach(SilenceableTarget::silence);

            assertThat(leader.awaitExit()).isOne();
            awaitPassing(stage, "hosts", 0);
            assertThat(web.await("Healthy", "Unknown").message()).contains("cut off");
            assertThat(standby.metric("allocsync_cut_off")).isOne();
        });

        targets.get(2).resume();
        awaitPassing(stage, "web", 1);
        web.await("Healthy", "False");
    }

    @EndToEnd
    @LongTest
    void withNoStandbySilenceCountsInTheEnd(Rig rig) {
        Stage stage =
                rig.stage(Mode.CATALOG).set("ALLOCSYNC_NODE_NAME", Pods.NODE).start();
        int port = Ports.free();
        List<SilenceableTarget> targets = applyHosts(stage, rig, port, 20);
        // It goes on answering, but is on the operator's own node, and so proves nothing.
        String near = Pods.newIp();
        rig.tcp(near, port);
        stage.pods().run(Pods.pod("near", Map.of("app", "near"), Map.of()), near);
        stage.apply(
                "near",
                "{podSelector: {matchLabels: {app: near}}, services: [{name: near, port: %d, checks: [{%s}]}]}"
                        .formatted(port, CHECK));
        stage.await("near", "passing");
        Workload hosts = stage.namespace().workload("hosts");

        Invariant.throughout(() -> assertThat(stage.passing("hosts")).hasSize(20), () -> {
            targets.forEach(SilenceableTarget::silence);
            hosts.await("Healthy", "Unknown");
        });

        awaitPassing(stage, "hosts", 0);
        hosts.await("Healthy", "False");
    }

    private static List<SilenceableTarget> applyHosts(Stage stage, Rig rig, int port, int count) {
        List<String> addresses = Stream.generate(Pods::newIp).limit(count).toList();
        List<SilenceableTarget> targets = addresses.stream()
                .map(address -> rig.own(new SilenceableTarget(address, port)))
                .toList();
        String listed = addresses.stream()
                .map(address -> "{name: %1$s, address: %1$s}".formatted(address))
                .collect(joining(","));
        stage.apply(
                "hosts",
                "{allocations: [%s], services: [{name: hosts, port: %d, checks: [{%s}]}]}"
                        .formatted(listed, port, CHECK));
        awaitPassing(stage, "hosts", count);
        return targets;
    }

    private static void awaitPassing(Stage stage, String service, int count) {
        eventually(() -> assertThat(stage.passing(service)).hasSize(count));
    }
}
