package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;

class CanaryIT {
    @InBothModes
    void promotionSwapsTagsAndMetaUnderTheSameIdWithNoLossOfHealth(Stage stage, Rig rig) {
        int port = rig.tcp().port();
        String spec = """
                allocations: [{name: web-1, address: 127.0.0.1, canary: %s}]
                services:
                  - name: web
                    port: %d
                    tags: [live]
                    canaryTags: [canary]
                    meta: {track: stable, sla: gold}
                    canaryMeta: {track: next}
                    checks: [{type: tcp, interval: 1s, timeout: 30s}]
                """;
        Workload web = stage.apply("web", spec.formatted(true, port));
        Instance canary = stage.await("web", "passing");
        assertThat(canary.tags()).containsExactly("canary");
        assertThat(canary.meta()).containsEntry("track", "next").doesNotContainKey("sla");

        Invariant.throughout(
                () -> assertThat(stage.passing("web")).extracting(Instance::id).containsExactly(canary.id()),
                () -> web.apply(spec.formatted(false, port)).awaitReady());

        Instance promoted = stage.instance("web");
        assertThat(promoted.tags()).containsExactly("live");
        assertThat(promoted.meta()).containsEntry("track", "stable").containsEntry("sla", "gold");
        assertThat(promoted.checkIds()).isEqualTo(canary.checkIds());
    }

    @InBothModes
    void emptyCanaryTagsAndMetaFallBackEachOnItsOwn(Stage stage) {
        stage.apply("web", """
                allocations: [{name: old, address: 127.0.0.1}, {name: new, address: 127.0.0.2, canary: true}]
                services:
                  - {name: own-tags, tags: [live], canaryTags: [canary], meta: {track: stable}, canaryMeta: {}}
                  - {name: own-meta, tags: [live], canaryTags: [], meta: {track: stable}, canaryMeta: {track: next}}
                """).awaitReady();

        assertThat(stage.instances())
                .extracting(
                        Instance::service,
                        Instance::allocation,
                        Instance::tags,
                        instance -> instance.meta().get("track"))
                .containsExactlyInAnyOrder(
                        tuple("own-tags", "old", List.of("live"), "stable"),
                        tuple("own-tags", "new", List.of("canary"), "stable"),
                        tuple("own-meta", "old", List.of("live"), "stable"),
                        tuple("own-meta", "new", List.of("live"), "next"));
    }
}
