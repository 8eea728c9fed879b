package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Health;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** When the entry of a listed allocation goes that an edit has replaced or moved. */
class ReplacementsTest {
    private static final String WEB = "{name: web}";
    private static final String CHECKED = "{name: web, port: 80, checks: [{type: tcp, initialStatus: passing}]}";
    private static final Allocation A = Script.listed("a", "127.0.0.1");
    private static final Allocation B = Script.listed("b", "127.0.0.2");
    private static final Allocation C = Script.listed("c", "127.0.0.3");

    private final Script script = Script.setup().start();

    @ParameterizedTest
    @EnumSource(names = {"UNAVAILABLE", "UNREACHABLE", "DENIED", "REFUSED"})
    void itStaysForAsLongAsConsulDoesNotTakeItsSuccessor(ConsulFailure.Kind answer) {
        registered(WEB, A);

        script.edit("web", WEB, List.of(B));
        for (int tries = 0; tries < 3; tries++) {
            assertThat(script.writes()).containsExactly("Register web/b passing");
            refuse(answer);
            script.pass(Duration.ofSeconds(2));
        }

        script.settle();
        assertThat(script.instances()).containsExactly("web/b passing");
        assertThat(script.seen(Effect.Measure.class))
                .extracting(Effect.Measure::metric)
                .doesNotContain(Effect.Metric.DRIFT_REPAIRS);
    }

    @Test
    void anAddressThatChangesStaysAndIsProbedUntilConsulTakesTheNewOne() {
        registered(CHECKED, A);

        script.edit("web", CHECKED, List.of(Script.listed("a", "127.0.0.9")));
        refuse(ConsulFailure.Kind.DENIED);
        script.probe("a", Health.CRITICAL);

        assertThat(script.writes()).containsExactly("SetHealth web/a critical");
    }

    @Test
    void itWaitsForTheSuccessorOfItsSuccessor() {
        registered(WEB, A);
        script.edit("web", WEB, List.of(B));
        refuse(ConsulFailure.Kind.DENIED);

        script.edit("web", WEB, List.of(C));

        assertThat(script.writes()).containsExactly("Register web/c passing");
        script.settle();
        assertThat(script.instances()).containsExactly("web/c passing");
    }

    @Test
    void itStaysWhileItsSuccessorHasAMistake() {
        registered(WEB, A);

        script.edit("web", "{name: web, port: htp}", List.of(B));

        assertThat(script.writes()).isEmpty();
        assertThat(script.status("web").problems()).extracting(Problem::reason).containsExactly(Reason.INVALID_SPEC);
    }

    @Test
    void aListThatOnlyGetsShorterWaitsForNothing() {
        registered(WEB, A, C);
        script.edit("web", WEB, List.of(B, C));
        refuse(ConsulFailure.Kind.DENIED);

        script.edit("web", WEB, List.of(B));

        assertThat(script.writes()).containsExactly("Deregister web/c passing, Register web/b passing");
    }

    @Test
    void aNewLeaderKeepsItTooAndSaysThatItIsNotProbed() {
        registered(CHECKED, A);
        Script next = Script.setup().on(script.consul).start();

        next.edit("web", CHECKED, List.of(B));
        next.fail(0, ConsulFailure.Kind.DENIED);

        assertThat(next.writes()).isEmpty();
        assertThat(next.status("web").checks().doubt()).contains("keep their last status");
    }

    @Test
    void aPodThatIsNoLongerSelectedWaitsForOneTryAlone() {
        registered(WEB, Script.pod("blue", true));

        script.edit("web", WEB, List.of(Script.pod("green", true)));
        refuse(ConsulFailure.Kind.DENIED);

        assertThat(script.writes()).containsExactly("Deregister web/blue passing");
    }

    @Test
    void itWaitsForAnotherNewAllocationIfItsSuccessorIsTakenOut() {
        registered(WEB, A);
        script.edit("web", WEB, List.of(B, C));
        refuse(ConsulFailure.Kind.DENIED);

        script.edit("web", WEB, List.of(C));

        assertThat(script.writes()).containsExactly("Register web/c passing");
    }

    @Test
    void aNewLeaderWhoseFirstReadFailsStillFindsThePair() {
        registered(WEB, A);
        Script next = Script.setup().on(script.consul).startUnanswered();
        next.edit("web", WEB, List.of(B));
        next.answerSurveys();

        next.answer(
                new Effect.Read(Script.NODE, null),
                new Input.ReadFailed(Script.NODE, new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "429")));
        next.pass(Duration.ofSeconds(1));
        next.answerReads();

        assertThat(next.writes()).containsExactly("Register web/b passing");
    }

    @Test
    void aPodWithNoReadinessCheckThatDiedWhileNobodyLedGoesThoughANewOneIsRefused() {
        String unchecked = "{name: web, readiness: none}";
        registered(unchecked, Script.pod("old", true));
        Script next = Script.setup().on(script.consul).start();

        next.edit("web", unchecked, List.of(Script.pod("new", true)));
        next.fail(0, ConsulFailure.Kind.DENIED);

        assertThat(next.writes()).containsExactly("Deregister web/old passing");
    }

    @Test
    void anEntryWhoseRegistrationWasUnderWayWaitsToo() {
        script.edit("web", WEB, List.of(A));

        script.edit("web", WEB, List.of(B));
        script.finish(0);

        assertThat(script.writes()).containsExactly("Register web/b passing");
    }

    private void registered(String service, Allocation... allocations) {
        script.edit("web", service, List.of(allocations));
        script.settle();
    }

    private void refuse(ConsulFailure.Kind kind) {
        script.fail(0, kind);
        script.answerReads();
    }
}
