package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When an instance enters service: after a probe, together with others, and before the last old one leaves. */
class EnteringTest {
    private static final String CHECKED = "{name: web, port: 80, checks: [{type: tcp}]}";
    private static final String PLAIN = "{name: web}";

    private Script script = Script.setup().batchSize(64).start();

    @Test
    void aNewInstanceIsWrittenOnceWithItsFirstResult() {
        script.edit("web", CHECKED, Script.pods(1));

        assertThat(script.writes()).isEmpty();

        script.probe("p0", Health.PASSING);
        script.settle();

        assertThat(Lists.transform(script.seen(Effect.Write.class), Words::changesOf))
                .containsExactly("Register web/p0 passing");
    }

    @Test
    void itWaitsASecondAtMost() {
        script.edit("web", CHECKED, Script.pods(1));
        script.pass(Duration.ofSeconds(1));

        assertThat(script.writes()).containsExactly("Register web/p0 critical");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPodThatTurnsReadyIsProbedAtOnceAndTheLastOldOneWaitsForIt(boolean onAgent) {
        Member agent = new Member("n1", "127.0.1.1", "id", Member.State.ALIVE);
        script = Script.setup().members(onAgent ? List.of(agent) : List.of()).start();
        script.edit("web", CHECKED, List.of(onNode("old", true), onNode("new", false)));
        script.probe("old", Health.PASSING);
        script.probe("new", Health.CRITICAL);
        script.pass(Duration.ofSeconds(1));
        script.settle();
        int probes = script.seen(Effect.StartProbe.class).size();

        script.podChanges("web", CHECKED, onNode("new", true));
        script.podGoes("web", "old");

        assertThat(script.seen(Effect.StartProbe.class)).hasSize(probes + 1);
        assertThat(script.writes()).isEmpty();

        script.probe("new", Health.PASSING);
        script.finish(0);

        assertThat(script.instances()).containsExactlyInAnyOrder("web/old passing", "web/new passing");
        assertThat(script.writes()).containsExactly("Deregister web/old passing");
    }

    /** The agent may have taken the write, and may sync its copy back one check at a time. */
    @Test
    void aPodWhoseAgentStopsAnsweringPassesFromItsFirstMomentOnACatalogNode() {
        script = Script.setup()
                .members(List.of(new Member("n1", "127.0.1.1", "id", Member.State.ALIVE)))
                .start();
        script.edit("web", CHECKED, List.of(onNode("p0", true)));
        script.probe("p0", Health.PASSING);
        script.settle();
        script.pass(Duration.ofSeconds(1));
        script.settle();
        Allocation moved = Script.pod("moved", true);
        script.podChanges(
                "web",
                CHECKED,
                Allocation.builder("p0", moved.host(), moved.origin())
                        .driver(moved.driver())
                        .autoAdvertise(true)
                        .node("n1")
                        .build());
        script.probeRunning(probe -> Health.PASSING);

        script.fail(0, ConsulFailure.Kind.UNAVAILABLE);
        script.answerReads();
        script.probeRunning(probe -> Health.PASSING);
        script.pass(Duration.ofMillis(100));
        script.finish(0);

        assertThat(script.at(Script.NODE)).extracting(Entry::health).containsExactly(Health.PASSING);
    }

    @Test
    void theLastOldOneWaitsHalfASecondAtMost() {
        script.edit("web", PLAIN, List.of(Script.pod("old", true)));
        script.settle();
        script.podChanges("web", CHECKED, Script.pod("new", true));
        script.podGoes("web", "old");

        script.pass(Duration.ofMillis(500));

        assertThat(script.writes()).containsExactly("Deregister web/old passing");
    }

    @Test
    void podsThatComeInABurstShareAWriteAndNoRemovalWaitsForThem() {
        script.edit("web", PLAIN, Script.pods(2));
        script.settle();

        script.podChanges("web", PLAIN, Script.pod("a", true));
        script.podChanges("web", PLAIN, Script.pod("b", true));
        script.podChanges("web", PLAIN, Script.pod("p0", false));

        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");

        script.finish(0);
        script.pass(Duration.ofMillis(100));

        assertThat(script.writes()).containsExactly("Register web/a passing, Register web/b passing");
    }

    private static Allocation onNode(String name, boolean ready) {
        return Script.pod(name, ready).toBuilder().node("n1").build();
    }
}
