package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class OwnershipIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: $(workload.name), port: 80}]
            """;

    @InBothModes(longIn = Mode.NODES)
    void anOrphanOutlivesProbationAndWhatIsNotOursOutlivesAll(Stage secondCluster, Rig rig) {
        Consul consul = secondCluster.consul();
        Stage stage = rig.stage(secondCluster.mode())
                .consul(consul)
                .set("ALLOCSYNC_PROBATION", "1h")
                .start();
        Workload lost = stage.apply("estate", SPEC).awaitReady();
        Workload deleted = stage.apply("deleted", SPEC).awaitReady();
        Workload kept = stage.apply("kept", SPEC).awaitReady();
        Workload lingering = stage.apply("lingering", SPEC).awaitReady();
        secondCluster.apply("estate", SPEC).awaitReady();
        ByHand byHand = new ByHand(stage);
        Stream.of("_nomad-task-7f3a-group-estate-estate-http", "estate-by-hand", "_allocsync-estate-without-marks")
                .forEach(id -> byHand.register(
                        Json.object().put("ID", id).put("Name", "estate").put("Port", 80)));
        byHand.register(ByHand.definitionOf(stage.instance("estate")).put("ID", "estate-with-copied-marks"));
        byHand.register(orphanLike(stage.instance("kept"), stage, 0));
        String lostId = consul.instances("estate").stream()
                .filter(one ->
                        one.workload().equals(lost.toString()) && one.id().startsWith("_allocsync-"))
                .findFirst()
                .orElseThrow()
                .id();
        List<Instance> foreign = consul.instances("estate").stream()
                .filter(one -> !one.id().equals(lostId))
                .toList();
        assertThat(foreign).hasSize(5);

        deleted.delete().awaitGone();
        assertThat(stage.instances("deleted")).isEmpty();
        stage.awaitResyncs(3);
        assertThat(stage.instances("orphan")).hasSize(1);

        stage.operator().kill();
        lost.mergePatch("{\"metadata\": {\"finalizers\": null}}").delete().awaitGone();
        lingering
                .mergePatch("{\"metadata\": {\"finalizers\": [\"example.com/keep\"]}}")
                .delete();
        stage.operator().set("ALLOCSYNC_PROBATION", "1s").start();

        eventually(() -> assertThat(stage.instances("lingering"))
                .as("of a deleted workload that another finalizer keeps")
                .isEmpty());
        lingering.mergePatch("{\"metadata\": {\"finalizers\": null}}").awaitGone();
        eventually(() -> assertThat(consul.instances("estate")).containsExactlyInAnyOrderElementsOf(foreign));
        eventually(() -> assertThat(stage.instances("orphan")).isEmpty());
        stage.awaitResyncs(2);
        assertThat(consul.instances("estate")).containsExactlyInAnyOrderElementsOf(foreign);
        assertThat(stage.instance("kept").workload()).isEqualTo(kept.toString());
        assertThat(stage.operator().metric("allocsync_orphans_removed_total")).isEqualTo(2);
    }

    @InAnyMode
    void aSweepThatWouldTakeNearlyEverythingTakesNothing(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).set("ALLOCSYNC_PROBATION", "1s").start();
        String address = Pods.newIp();
        TcpTarget app = rig.tcp(address, Ports.free());
        stage.apply("kept", SPEC.replace("80", Integer.toString(app.port())).replace("127.0.0.1", address))
                .awaitReady();
        Instance model = stage.instance("kept");

        // No resync may see the first orphans without the last.
        stage.operator().kill();
        IntStream.range(0, 101).forEach(i -> new ByHand(stage).register(orphanLike(model, stage, i)));
        stage.operator().start();

        eventually(() ->
                assertThat(stage.operator().metric("allocsync_orphans_held")).isEqualTo(101));
        stage.awaitResyncs(2);
        assertThat(stage.instances("orphan")).hasSize(101);
        assertThat(stage.operator().log()).contains("purge --orphans");

        // As a restore goes on, the rest become too few to set the brake off by themselves.
        stage.apply("forgotten-0", "services: []").awaitReady();
        eventually(() ->
                assertThat(stage.operator().metric("allocsync_orphans_held")).isEqualTo(50));
        stage.awaitResyncs(2);
        assertThat(stage.instances("orphan")).hasSize(50).allMatch(Instance::isPassing);

        if (mode == Mode.CATALOG) {
            app.stop();
            awaitOrphansOut(stage, "accepts no connection");
            app.start();
            eventually(() -> assertThat(stage.passing("orphan")).hasSize(50));
            stage.pods().run(Pods.pod("stranger", Map.of(), Map.of()), address);
            awaitOrphansOut(stage, "another Pod");
        }
    }

    @InBothModes
    void aStrangersEntryUnderOurIdIsAConflictAndIsLeftAlone(Stage stage) {
        Workload squatted = stage.apply("squatted", SPEC).awaitReady();
        Instance ours = stage.instance("squatted");
        ByHand byHand = new ByHand(stage);

        // In the middle of a resync, which reads an agent and the catalog one after the other.
        try (var held = stage.proxy().inject(request -> request.mentions("/catalog/node-services/"), Fault.hold())) {
            held.awaitHits(1);
            byHand.edit(ours, service -> service.put("Port", 81).remove("Meta"));
        }

        assertThat(squatted.awaitNotReady("Conflict")).contains(ours.id());
        assertThat(stage.consul().instances("squatted"))
                .extracting(Instance::port)
                .containsExactly(81);
        byHand.deregister(ours);
        squatted.awaitReady();
        assertThat(stage.instance("squatted").port()).isEqualTo(80);
    }

    private static void awaitOrphansOut(Stage stage, String why) {
        eventually(() -> assertThat(stage.instances("orphan")).hasSize(50).allSatisfy(orphan -> {
            assertThat(orphan.health()).isEqualTo("critical");
            assertThat(orphan.check("Reachable").output()).contains(why);
        }));
    }

    /** An entry with this install's marks, of a workload that does not exist. */
    private static ObjectNode orphanLike(Instance model, Stage stage, int number) {
        ObjectNode service = ByHand.definitionOf(model)
                .put("ID", "_allocsync-orphan-main-%024x".formatted(number))
                .put("Name", "orphan");
        service.withObject("/Meta").put("allocsync-workload", stage.namespace().name() + "/forgotten-" + number % 2);
        return service;
    }
}
