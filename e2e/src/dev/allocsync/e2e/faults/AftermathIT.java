package dev.allocsync.e2e.faults;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.rbac.Role;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;

/** What faults leave behind, each case as small as it can be made. */
class AftermathIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: web, port: %d, checks: [{type: tcp, interval: %s, timeout: 1m}]}]
            """;

    @InBothModes
    void aCheckThatOnlyTheCatalogHasIsRemoved(Stage stage, Rig rig) {
        int port = rig.tcp().port();
        Workload web = stage.apply("web", SPEC.formatted(port, "1s")).awaitReady();
        Instance old = stage.await("web", "passing");
        web.apply(SPEC.formatted(port, "2s")).awaitReady();

        // As a snapshot from before the edit would bring it back.
        ObjectNode restored = Json.object()
                .put("Node", stage.node())
                .put("Address", "127.0.0.1")
                .put("SkipNodeUpdate", true);
        restored.putObject("Check")
                .put("CheckID", old.checkIds().get(0))
                .put("Name", "old")
                .put("ServiceID", old.id())
                .put("Status", "critical");
        stage.consul().put("/v1/catalog/register", restored.toString());
        stage.awaitResyncs(3);

        assertThat(stage.instance("web").checkIds()).hasSize(1).doesNotContainAnyElementsOf(old.checkIds());
        assertThat(stage.proxy().writes(old.checkIds().get(0)))
                .filteredOn(write -> write.path().endsWith("/service/register") && write.mentions("\"TTL\""))
                .as("registrations that take the check over, to remove it")
                .noneMatch(write -> write.mentions("critical"));
    }

    @EndToEnd
    void anInstanceThatIsWantedAgainHalfwayThroughItsRemovalIsProbed(Rig rig) {
        Stage stage = rig.shared(Mode.AGENT);
        TcpTarget app = rig.tcp();
        Workload web = stage.apply("web", SPEC.formatted(app.port(), "1s")).awaitReady();
        Instance instance = stage.await("web", "passing");

        try (var removals = refuseRemovalsOf(instance, stage)) {
            web.apply("services: []");
            removals.awaitHits(1);
            // Under another token's mark, the operator registers it once more before it removes it.
            new ByHand(stage)
                    .edit(instance, service -> service.withObject("/Meta").put("allocsync-writer", "other"));
            eventually(
                    () -> assertThat(stage.proxy().writes(instance.id())).anyMatch(write -> write.mentions("\"TTL\"")));
            stage.awaitResyncs(2);
            web.apply(SPEC.formatted(app.port(), "1s")).awaitReady();
        }

        // Health would not tell, since an agent goes on with the old probe until it restarts.
        assertThat(checkTypes(instance, stage)).containsExactly("tcp");
    }

    @EndToEnd
    void aCheckWhoseRemovalIsCutShortProbesNoMoreUntilItIsWantedAgain(Rig rig) {
        Stage stage = rig.shared(Mode.AGENT);
        TcpTarget app = rig.tcp();
        TcpTarget sidecar = rig.tcp();
        String both = """
                allocations: [{name: main, address: 127.0.0.1}]
                services:
                  - name: web
                    port: %d
                    checks: [{type: tcp, interval: 1s, timeout: 1m}, {name: sidecar, type: tcp, port: %d, interval: 1s}]
                """.formatted(app.port(), sidecar.port());
        Workload web = stage.apply("web", both);
        Instance instance = stage.await("web", "passing");

        try (var removals = refuseRemovalsOf(instance, stage)) {
            web.apply(SPEC.formatted(app.port(), "1s"));
            removals.awaitHits(1);
            assertThat(checkTypes(instance, stage)).containsExactlyInAnyOrder("tcp", "ttl");

            web.apply(both).awaitReady();
            // The read that follows the refused write may come after the edit.
            eventually(() -> assertThat(checkTypes(instance, stage)).containsExactly("tcp", "tcp"));
        }
    }

    private static ConsulProxy.Rule refuseRemovalsOf(Instance instance, Stage stage) {
        return stage.proxy().inject(request -> request.mentions("/deregister/" + instance.id()), Fault.fail(400, "no"));
    }

    private static List<String> checkTypes(Instance instance, Stage stage) {
        return stage.consul()
                .get("/v1/agent/checks")
                .valueStream()
                .filter(check -> check.path("ServiceID").asText().equals(instance.id()))
                .map(check -> check.path("Type").asText())
                .toList();
    }

    @EndToEnd
    void workloadsThatAreReplacedUnderTheirNamesWhileTheOperatorIsPausedAreTakenUp(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        // With the finalizer, as from a backup, so that the operator has no cause to change it.
        String manifest = """
                apiVersion: allocsync.dev/v1
                kind: ConsulWorkload
                metadata: {name: reused-%d, finalizers: [allocsync.dev/deregister]}
                spec: {allocations: [{name: main, address: 127.0.0.1}], services: [{name: %s}]}
                """;
        IntStream.range(0, 10).forEach(i -> stage.namespace().applyManifests(manifest.formatted(i, "old")));
        List<Workload> workloads = stage.namespace().workloads();
        workloads.forEach(Workload::awaitReady);

        stage.operator().process().pause();
        for (int i = 0; i < workloads.size(); i++) {
            workloads
                    .get(i)
                    .mergePatch("{\"metadata\": {\"finalizers\": null}}")
                    .delete();
            stage.namespace().applyManifests(manifest.formatted(i, "new"));
        }
        stage.operator().process().resume();

        workloads.forEach(Workload::awaitReady);
        assertThat(stage.instances()).extracting(Instance::service).hasSize(10).containsOnly("new");
    }

    @EndToEnd
    void anInstanceThatRecoversWhileItsEditWaitsStaysHealthy(Rig rig) {
        Stage stage =
                rig.stage(Mode.AGENT).set("ALLOCSYNC_REQUEST_TIMEOUT", "2m").start();
        TcpTarget app = rig.tcp();
        app.stop();
        String spec = """
                allocations: [{name: main, address: 127.0.0.1}]
                services:
                  - {name: ahead, port: 80, tags: [%1$s]}
                  - {name: web, port: %2$d, checks: [{type: tcp, interval: %1$s, timeout: 1m}]}
                """;
        Workload web = stage.apply("web", spec.formatted("1s", app.port())).awaitReady();

        try (var held =
                stage.proxy().inject(request -> request.isWrite() && request.mentions("-ahead-"), Fault.hold())) {
            web.apply(spec.formatted("9000h", app.port()));
            held.awaitHits(1);
            app.start();
            stage.await("web", "passing");
        }

        web.awaitReady();
        assertThat(stage.instance("web").health()).isEqualTo("passing");
    }

    @EndToEnd
    void aWatchThatFailsAtTheStartIsTriedAgain(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).prepare();
        var roles = stage.cluster()
                .client()
                .rbac()
                .roles()
                .inNamespace(stage.namespace().name());
        List<Role> granted = roles.list().getItems();
        for (Role role : roles.list().getItems()) {
            role.getRules().forEach(rule -> Collections.replaceAll(rule.getVerbs(), "watch", "list"));
            roles.resource(role).update();
        }

        Operator operator = stage.operator().launch();
        eventually(() -> assertThat(operator.log()).containsPattern("may not list and watch .*consulworkloads"));
        assertThat(operator.get("/readyz").statusCode()).isEqualTo(503);
        granted.forEach(role -> roles.resource(role).unlock().update());

        stage.apply("web", SPEC.formatted(rig.tcp().port(), "1s")).awaitReady();
    }

    @EndToEnd
    void anEditThatRacesWithTheFinalizerStaysAsItWasMade(Stage stage) {
        for (int i = 0; i < 30; i++) {
            stage.apply("raced-" + i, "services: [{name: web, tags: [a]}]")
                    .mergePatch("{\"spec\": {\"services\": [{\"name\": \"web\", \"tags\": [\"a\", \"b\"]}]}}");
        }

        for (Workload raced : stage.namespace().workloads()) {
            assertThat(Json.strings(raced.awaitReady().json().at("/spec/services/0/tags")))
                    .containsExactly("a", "b");
        }
    }

    @EndToEnd
    void consulIsReadAgainOnceAnUnansweredWriteCanLandNoMore(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "3s")
                .start();
        AtomicReference<Instant> lost = new AtomicReference<>();
        stage.proxy()
                .inject(
                        request -> request.mentions("_allocsync-web") && lost.compareAndSet(null, request.time()),
                        Fault.drop());

        stage.apply("web", SPEC.formatted(rig.tcp().port(), "1s")).awaitReady();

        eventually(() -> assertThat(stage.proxy().requests())
                .anyMatch(request -> request.mentions("/v1/catalog/node-services/")
                        && request.time().isAfter(lost.get().plusSeconds(3))));
    }
}
