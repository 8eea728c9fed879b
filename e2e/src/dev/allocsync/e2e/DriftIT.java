package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;

class DriftIT {
    private static String spec(TcpTarget app) {
        return """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {http: %d}}]
                services:
                  - {name: web, port: http, tags: [v1], checks: [{name: alive, type: tcp, interval: 1s, timeout: 30s}]}
                """.formatted(app.port());
    }

    private static void awaitLike(Instance original, Stage stage) {
        eventually(() -> assertThat(stage.instance("web"))
                .extracting(
                        Instance::id,
                        Instance::endpoint,
                        Instance::tags,
                        Instance::meta,
                        Instance::checkIds,
                        Instance::health)
                .containsExactly(
                        original.id(),
                        original.endpoint(),
                        original.tags(),
                        original.meta(),
                        original.checkIds(),
                        "passing"));
    }

    @InBothModes(andAgent = true)
    void whatIsDeletedOrEditedByHandIsRepaired(Stage stage, Rig rig) {
        stage.apply("web", spec(rig.tcp()));
        Instance original = stage.await("web", "passing");
        ByHand byHand = new ByHand(stage);
        double repairs = stage.operator().metric("allocsync_drift_repairs_total");

        byHand.deregister(original);
        awaitLike(original, stage);
        byHand.edit(original, service -> service.put("Port", 1).putArray("Tags").add("tampered"));
        awaitLike(original, stage);
        byHand.removeCheck(original.check("alive").id());
        awaitLike(original, stage);

        eventually(() -> assertThat(stage.operator().metric("allocsync_drift_repairs_total"))
                .isGreaterThanOrEqualTo(repairs + 3));
    }

    /** From Consul 1.9.1 on, an agent does nothing when it is given a service again as it has it. */
    @InBothModes
    void whatIsDeletedFromTheCatalogAloneComesBackWithItsHealth(Stage stage, Rig rig) {
        stage.apply("web", spec(rig.tcp()));
        Instance original = stage.await("web", "passing");

        Invariant.throughout(() -> assertThat(stage.instances("web")).allMatch(Instance::isPassing), () -> {
            stage.consul()
                    .put(
                            "/v1/catalog/deregister",
                            Json.object()
                                    .put("Node", original.node())
                                    .put("ServiceID", original.id())
                                    .toString());
            stage.awaitResyncs(2);
        });

        // The agent's own repair would take a minute or more.
        assertThat(stage.instance("web"))
                .extracting(Instance::meta, Instance::checkIds)
                .containsExactly(original.meta(), original.checkIds());
    }

    @InBothModes
    void aCheckThatSomeoneElseAddedStaysAsLongAsTheInstance(Stage stage, Rig rig) {
        TcpTarget app = rig.tcp();
        Workload web = stage.apply("web", spec(app));
        new ByHand(stage).addCheck(stage.await("web", "passing"), "drained-by-ops", "critical");

        web.apply(spec(app).replace("v1", "v2").replace("1s", "2s")).awaitReady();
        stage.awaitResyncs(2);

        assertThat(stage.instance("web").checks())
                .extracting(Instance.Check::name, Instance.Check::status)
                .containsExactlyInAnyOrder(tuple("alive", "passing"), tuple("drained-by-ops", "critical"));
    }

    @EndToEnd
    void anAgentsMaintenanceModeSurvivesAnEdit(Rig rig) {
        Stage stage = rig.shared(Mode.AGENT);
        TcpTarget app = rig.tcp();
        Workload web = stage.apply("web", spec(app));
        stage.consul()
                .put(
                        "/v1/agent/service/maintenance/"
                                + stage.await("web", "passing").id() + "?enable=true",
                        "");

        web.apply(spec(app).replace("1s", "2s")).awaitReady();
        stage.awaitResyncs(2);

        assertThat(stage.instance("web").check("Service Maintenance Mode").status())
                .isEqualTo("critical");
    }

    @InBothModes
    void aConsulThatLostItsDataGetsEverythingBack(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).start();
        Workload web = stage.apply("web", spec(rig.tcp()));
        Instance original = stage.await("web", "passing");

        stage.consul().restartWithoutData();

        awaitLike(original, stage);
        web.awaitReady();
    }
}
