package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Verdict;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class MaintenanceTest {
    private static final String WEB = "{name: web, port: http, checks: [{type: tcp, checkRestart: {limit: 1}}]}";

    private final Script script = Script.setup().start();

    @Test
    void aDrainedPodIsNamedIsNeverEvictedAndEndsItsDrainAsHealthyAsItWas() {
        script.edit("web", WEB, Script.pods(1));
        script.settle();
        Effect.StartProbe probe = Iterables.getOnlyElement(script.seen(Effect.StartProbe.class));
        script.step(new Input.Probed(
                probe.workload(), probe.allocation(), probe.checkId(), Verdict.known(Health.PASSING, "")));
        script.settle();

        script.drain("new disk");
        script.edit("web", WEB, Script.pods(1));
        script.settle();

        assertThat(script.status("web").checks())
                .extracting(SyncStatus.Checks::failure, SyncStatus.Checks::maintenance, SyncStatus.Checks::failing)
                .containsExactly("", "\"p0\" is in maintenance: \"new disk\"", List.of());
        assertThat(Iterables.getLast(script.seen(Effect.Readings.class)).readings())
                .isEmpty();

        script.drain("");
        script.edit(
                "web", "{name: renamed, port: http, checks: [{name: other, type: tcp, interval: 3s}]}", Script.pods(1));

        assertThat(script.writes()).containsExactly("Register renamed/p0 passing");
    }

    @Test
    void aDrainedPodThatStopsIsListedAsFailingButCountsAsNoFailure() {
        script.drain("new disk");
        script.edit("web", "{name: web}", List.of(Script.pod("p0", false)));
        script.settle();

        assertThat(script.status("web").checks().failure()).isEmpty();
        assertThat(script.status("web").counts().availability()).isEmpty();
        assertThat(script.status("web").checks().failing())
                .extracting(FailingCheck::allocation)
                .containsExactly("p0");

        script.drain("");
        script.edit("web", "{name: web}", List.of(Script.pod("p0", false)));
        script.settle();
        assertThat(script.status("web").checks().failure()).contains("p0", "critical");
        assertThat(script.status("web").counts().down()).containsExactly("web");
    }

    @Test
    void aDrainBeginsChangesItsReasonAndEndsWhileTheSpecHasAMistake() {
        script.edit("web", "{name: web}", Script.pods(1));
        script.settle();

        for (String reason : List.of("first", "second", "")) {
            script.drain(reason);
            script.edit("web", "{name: web, tags: ['$(typo)']}", Script.pods(1));
            script.settle();

            assertThat(Iterables.getOnlyElement(script.consul.entries()).checks())
                    .filteredOn(check -> check.status() == Health.CRITICAL)
                    .extracting(Entry.CheckState::output)
                    .isEqualTo(reason.isEmpty() ? List.of() : List.of(reason));
        }
    }

    @Test
    void aRolloutOfADrainedWorkloadGoesOn() {
        Allocation model = Script.pod("p0", true);
        Origin gated = new Origin.Pod("uid", true, Map.of("app", true), "app", Set.of(), null, true, true);
        script.drain("closed");

        script.edit(
                "web",
                "{name: web}",
                List.of(Allocation.builder("p0", model.host(), gated)
                        .driver(model.driver())
                        .autoAdvertise(true)
                        .build()));
        script.settle();

        assertThat(script.status("web").gatesToOpen()).containsOnlyKeys("p0");
        assertThat(script.status("web").counts().instances()).containsEntry(Health.CRITICAL, 1);
    }
}
