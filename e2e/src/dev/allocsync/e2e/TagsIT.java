package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.Map;

class TagsIT {
    private static final String SPEC = """
            allocations: [{name: db-0, address: 127.0.0.1}]
            services:
              - {name: db, port: 5432, enableTagOverride: %s, tags: %s}
              - {name: exporter, port: 9187, tags: [%s]}
            """;

    @InBothModes
    void tagsAreReplacedUnderTheSameId(Stage stage) {
        Workload db = stage.apply("db", SPEC.formatted(false, "[a, b]", "v1")).awaitReady();
        String id = stage.instance("db").id();

        db.apply(SPEC.formatted(false, "[c]", "v1")).awaitReady();
        assertThat(stage.instance("db"))
                .extracting(Instance::id, Instance::tags)
                .containsExactly(id, List.of("c"));

        db.apply(SPEC.formatted(false, "[]", "v1")).awaitReady();
        assertThat(stage.instance("db"))
                .extracting(Instance::id, Instance::tags)
                .containsExactly(id, List.of());
    }

    @InBothModes
    void withoutOverrideTagsSetInConsulAreReverted(Stage stage) {
        stage.apply("db", SPEC.formatted(false, "[replica]", "v1")).awaitReady();

        new ByHand(stage).overrideTags(stage.instance("db"), "primary");

        eventually(() -> assertThat(stage.instance("db").tags()).containsExactly("replica"));
    }

    @InBothModes(longIn = Mode.CATALOG)
    void overriddenTagsStayUntilTheSpecsTagsChange(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).start();
        Workload db = stage.apply("db", SPEC.formatted(true, "[replica]", "v1")).awaitReady();
        new ByHand(stage).overrideTags(stage.instance("db"), "primary");

        Invariant.throughout(() -> assertThat(stage.instance("db").tags()).containsExactly("primary"), () -> {
            stage.awaitResyncs(2);
            db.apply(SPEC.formatted(true, "[replica]", "v2")).awaitReady();
            stage.operator().restart().awaitResyncs(2);
            db.apply(SPEC.formatted(true, "[replica], meta: {a: b}", "v2")).awaitReady();
        });
        assertThat(stage.instance("exporter").tags()).containsExactly("v2");

        db.apply(SPEC.formatted(true, "[replica, v2]", "v2")).awaitReady();
        eventually(() -> assertThat(stage.instance("db").tags()).containsExactly("replica", "v2"));
    }

    @InBothModes
    void overriddenTagsOutlastAWeightNewMetaAndARename(Stage stage) {
        String spec = """
                podSelector: {matchLabels: {app: db}}
                services: [{name: %s, port: 5432, enableTagOverride: true, tags: [replica], meta: {release: %s}}]
                """;
        stage.pods().run(Pods.pod("db-0", Map.of("app", "db"), Map.of()), Pods.newIp());
        Workload db = stage.apply("db", spec.formatted("db", "v1")).awaitReady();
        eventually(() -> assertThat(stage.passing("db")).hasSize(1));
        new ByHand(stage).overrideTags(stage.instance("db"), "primary");

        stage.pods().annotate("db-0", "allocsync.dev/weight", "5");
        eventually(() -> assertThat(
                        stage.instance("db").json().at("/Weights/Passing").asInt())
                .isEqualTo(5));
        assertThat(stage.instance("db").tags()).containsExactly("primary");

        db.apply(spec.formatted("db", "v2")).awaitReady();
        assertThat(stage.instance("db").meta()).containsEntry("release", "v2");
        assertThat(stage.instance("db").tags()).containsExactly("primary");

        new ByHand(stage).overrideTags(stage.instance("db"), "primary", "backup");
        db.apply(spec.formatted("postgres", "v2")).awaitReady();
        assertThat(stage.instance("postgres").tags()).containsExactly("primary", "backup");
    }

    @EndToEnd
    void aCheckEditKeepsTagsThatWereOverriddenSinceTheLastResync(Rig rig) {
        Stage stage = rig.stage(Mode.AGENT).set("ALLOCSYNC_SYNC_INTERVAL", "1h").start();
        int port = rig.tcp().port();
        String spec = """
                allocations: [{name: db-0, address: 127.0.0.1}]
                services:
                  - {name: db, port: %d, enableTagOverride: true, tags: [replica],
                     checks: [{type: tcp, interval: %s, initialStatus: passing}]}
                """;
        Workload db = stage.apply("db", spec.formatted(port, "9000h")).awaitReady();
        new ByHand(stage).overrideTags(stage.instance("db"), "primary");

        db.apply(spec.formatted(port, "8000h")).awaitReady();

        assertThat(stage.instance("db").tags()).containsExactly("primary");
    }
}
