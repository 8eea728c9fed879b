package dev.allocsync.sync;

import static dev.allocsync.sync.Script.pod;
import static dev.allocsync.sync.Script.pods;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Health;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OrderOfWorkTest {
    private static final String WEB = "{name: web}";
    private static final String TAGGED = "{name: web, tags: [new]}";

    private final Script script = Script.setup().start();

    @ParameterizedTest
    @ValueSource(strings = {TAGGED, "{name: renamed}"})
    void healthWaitsNeitherForAWriteUnderWayNorForItsOwnInstancesEdit(String edit) {
        registered("web", WEB, 10);
        script.edit("web", edit, pods(10));

        script.podChanges("web", edit, pod("p9", false));

        assertThat(script.writes()).hasSize(2).last().isEqualTo("SetHealth web/p9 critical");
    }

    @Test
    void aRemovalGoesBeforeTheEditsThatWait() {
        registered("web", WEB, 10);
        script.edit("web", TAGGED, pods(10));

        script.podGoes("web", "p9");
        script.finish(0);

        assertThat(script.writes()).containsExactly("Deregister web/p9 passing");
    }

    @Test
    void workloadsTakeTurnsAndSmallOnesShareABatch() {
        script.edit("big", "{name: big}", pods(20));
        script.edit("one", "{name: one}", pods(1));
        script.edit("two", "{name: two}", pods(1));

        script.finish(0);
        script.finish(0);

        assertThat(script.writes()).containsExactly("Register one/p0 passing, Register two/p0 passing");
    }

    @Test
    void editsThatKeepComingOneByOneGatherWhileHealthDoesNot() {
        Script roomy = Script.setup().batchSize(64).start();
        for (int number = 0; number < 30; number++) {
            roomy.edit("w" + number, WEB, pods(1));
            roomy.settle();
        }
        assertThat(roomy.consul.entries()).hasSize(11);

        roomy.podChanges("w0", WEB, pod("p0", false));
        assertThat(roomy.writes()).containsExactly("SetHealth web/p0 critical");
        roomy.finish(0);

        roomy.pass(Duration.ofMillis(40));
        assertThat(roomy.pending(Effect.Write.class))
                .singleElement()
                .satisfies(write -> assertThat(write.items()).hasSize(19));
    }

    @Test
    void driftIsRepairedWhileALargeEditGoesOn() {
        registered("small", "{name: small}", 1);
        script.consul.entries().forEach(script.consul::remove);
        script.edit("big", "{name: big}", pods(60));
        script.pass(Duration.ofSeconds(30));
        script.answerReads();

        IntStream.range(0, 9).forEach(turn -> script.finish(0));

        assertThat(script.at(Script.NODE))
                .extracting(entry -> entry.definition().name())
                .contains("small")
                .hasSizeLessThan(60);
    }

    @Test
    void anEditIsAppliedThoughTheHealthFlipsAfterEveryWrite() {
        registered("web", WEB, 6);
        script.edit("web", TAGGED, pods(6));

        for (int flip = 0; flip < 12; flip++) {
            script.podChanges("web", TAGGED, pod("p5", flip % 2 == 1));
            script.pass(Duration.ofMillis(100));
            script.finish(0);
        }
        script.podChanges("web", TAGGED, pod("p5", false));

        assertThat(script.writes()).isNotEmpty();
        assertThat(script.status("web").version().generation()).isEqualTo(2);
        assertThat(script.status("web").isSynced()).isTrue();
    }

    @Test
    void anEditIsAppliedThoughNewPodsKeepComing() {
        script.edit("web", WEB, pods(2));
        script.pass(Duration.ofMillis(1));

        script.podChanges("web", WEB, pod("late", true));
        script.finish(0);
        script.pass(Duration.ofSeconds(1));

        assertThat(script.writes()).containsExactly("Register web/late passing");
        assertThat(script.status("web").progress()).isEqualTo(SyncStatus.Progress.UPDATING);
    }

    @Test
    void anEditThatReplacesAnAllocationWritesTheNewOneFirst() {
        registered("web", WEB, 1);
        script.edit("web", WEB, List.of(pod("other", true)));

        assertThat(script.writes()).containsExactly("Register web/other passing");
        script.finish(0);
        assertThat(script.writes()).containsExactly("Deregister web/p0 passing");
    }

    @Test
    void anAllocationThatCannotBeResolvedHoldsUpNoRemoval() {
        String service = "{name: web, port: http}";
        Allocation portless = Allocation.builder(
                        "portless", new Network("127.0.0.9", Map.of(), ""), new Origin.Listed(0))
                .build();
        script.edit("web", service, List.of(portless, pod("p0", true)));
        script.settle();

        script.edit("web", service, List.of(portless));

        assertThat(script.writes()).containsExactly("Deregister web/p0 passing");
    }

    @Test
    void aLateProbeResultBringsNothingBack() {
        registered("web", "{name: web, port: http, checks: [{type: tcp}]}", 1);
        Effect.StartProbe probe = Iterables.getOnlyElement(script.seen(Effect.StartProbe.class));
        script.podGoes("web", "p0");
        script.settle();

        script.step(new Input.Probed(
                probe.workload(), probe.allocation(), probe.checkId(), Verdict.known(Health.PASSING, "")));

        assertThat(script.writes()).isEmpty();
        assertThat(script.seen(Effect.StopProbe.class)).containsExactly(new Effect.StopProbe(probe.checkId()));
    }

    @Test
    void theRestartRuleHearsOfAPassThatEndsWithinTheSameStep() {
        registered("web", "{name: web, port: http, checks: [{type: tcp, checkRestart: {limit: 2}}]}", 1);
        Effect.StartProbe probe = Iterables.getOnlyElement(script.seen(Effect.StartProbe.class));
        Function<Health, Input> result = status -> new Input.Probed(
                probe.workload(), probe.allocation(), probe.checkId(), Verdict.known(status, status.word()));
        script.step(result.apply(Health.CRITICAL));
        script.effects.clear();

        script.step(result.apply(Health.PASSING), result.apply(Health.CRITICAL));

        assertThat(script.seen(Effect.Readings.class))
                .extracting(change -> change.readings().get(0).isIll())
                .containsExactly(false, true);
    }

    private void registered(String workload, String service, int count) {
        script.edit(workload, service, pods(count));
        script.pass(Duration.ofSeconds(1));
        script.settle();
    }
}
