package dev.allocsync.sync;

import static dev.allocsync.sync.Script.pod;
import static dev.allocsync.sync.Script.pods;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.reflect.Reflection;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Tokens;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.sync.run.Requests;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FailuresTest {
    private static final String WEB = "{name: web}";

    private final Script script = Script.setup().filling(2).start();

    @Test
    void aReadThatAWriteHasOvertakenUndoesNothing() {
        registered(1);
        script.pass(Duration.ofSeconds(30));
        script.answerSurveys();
        List<Entry> before = script.at(Script.NODE);

        script.podChanges("web", WEB, pod("p0", false));
        script.finish(0);
        script.answer(script.pending(Effect.Read.class).get(0), new Input.Read(Script.NODE, before));

        assertThat(script.writes()).isEmpty();
        assertThat(script.status("web").counts().instances()).containsEntry(Health.CRITICAL, 1);
    }

    @Test
    void afterAWriteWithNoAnswerItsAllocationWaitsForARead() {
        registered(1);
        script.podChanges("web", WEB, pod("p0", false));

        script.fail(0, ConsulFailure.Kind.UNAVAILABLE);
        script.pass(Duration.ofSeconds(5));

        assertThat(script.writes()).isEmpty();
        assertThat(script.status("web").problems())
                .extracting(Problem::reason)
                .containsExactly(Reason.CONSUL_UNAVAILABLE);
        script.answerReads();
        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");
    }

    @Test
    void aReadThatMetAPauseDoesNotPutOffTheOneThatAWriteInDoubtWaitsFor() {
        registered(1);
        script.pass(Duration.ofSeconds(30));
        script.answerSurveys();
        script.pass(Duration.ofSeconds(8));
        script.answerReads();

        script.podChanges("web", WEB, pod("p0", false));
        script.fail(0, ConsulFailure.Kind.UNAVAILABLE);
        script.pass(Duration.ofMillis(500));
        script.answerReads();

        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");
    }

    @Test
    void aDenialTakesThePlaceOfTheOutageBeforeIt() {
        script.edit("web", WEB, pods(1));
        script.fail(0, ConsulFailure.Kind.UNAVAILABLE);
        script.pass(Duration.ofSeconds(5));
        script.answerReads();

        script.fail(0, ConsulFailure.Kind.DENIED);
        script.pass(Duration.ofMillis(300));

        assertThat(script.status("web").problems())
                .extracting(Problem::reason)
                .containsExactly(Reason.PERMISSION_DENIED);
    }

    @Test
    void aDenialHoldsBackTheWholeServiceAndARefusalOnlyItsInstances() {
        Script denied = Script.setup().start();
        Script refused = Script.setup().start();
        Stream.of(denied, refused).forEach(one -> one.edit("web", WEB, pods(4)));

        denied.fail(0, ConsulFailure.Kind.DENIED);
        refused.fail(0, ConsulFailure.Kind.REFUSED);

        assertThat(denied.writes()).isEmpty();
        assertThat(refused.writes()).containsExactly("Register web/p2 passing, Register web/p3 passing");
        denied.pass(Duration.ofSeconds(1));
        assertThat(denied.writes()).hasSize(1);
    }

    @Test
    void healthThatWaitsOutABackOffIsWrittenThoughAnEditEndsThat() {
        registered(1);
        script.podChanges("web", WEB, pod("p0", false));
        script.fail(0, ConsulFailure.Kind.DENIED);

        script.edit("web", WEB, List.of(pod("p0", false)));

        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");
    }

    @Test
    void aLocationThatCannotBeReadHoldsUpNoOther() {
        registered(2);
        script.edit("far", "{name: far}", pods(1));
        script.settle();
        script.podChanges("far", "{name: far}", pod("p0", false));
        script.fail(0, ConsulFailure.Kind.OUT_OF_STEP);
        script.pass(Duration.ofMillis(1));
        script.requests.removeIf(Effect.Read.class::isInstance);

        script.step(new Input.ReadFailed(Script.NODE + ".1", new ConsulFailure(ConsulFailure.Kind.DENIED, "no")));
        script.podChanges("web", WEB, pod("p0", false));

        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");
        assertThat(script.status("web").problems()).isEmpty();
        assertThat(script.status("far").problems())
                .extracting(Problem::reason)
                .containsExactly(Reason.PERMISSION_DENIED);
    }

    @Test
    void oneSurveyThatFailsStopsNoWriteAndChangesNoStatus() {
        registered(1);
        script.effects.clear();

        failSurvey();
        assertThat(script.effects).hasOnlyElementsOfType(Effect.Survey.class);

        script.podChanges("web", WEB, pod("p0", false));
        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");
    }

    @Test
    void surveysThatKeepFailingAreReportedWhileHealthAndRemovalsGoOn() {
        registered(2);
        failSurvey();
        failSurvey();

        script.podChanges("web", WEB, pod("p0", false));
        script.podGoes("web", "p1");

        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical", "Deregister web/p1 passing");
        assertThat(script.status("web").problems())
                .extracting(Problem::reason)
                .containsExactly(Reason.CONSUL_UNAVAILABLE);
    }

    @Test
    void driftIsRepairedWhileSurveysKeepFailing() {
        registered(1);
        script.consul.entries().forEach(script.consul::remove);

        script.pass(Duration.ofSeconds(30));
        failSurvey();
        failSurvey();
        script.answer(new Effect.Read(Script.NODE, null));

        assertThat(script.writes()).containsExactly("Register web/p0 passing");
    }

    @Test
    void aResyncReadsOneLocationAfterAnother() {
        registered(6);

        script.pass(Duration.ofSeconds(30));
        script.answerSurveys();

        assertThat(script.pending(Effect.Read.class)).containsExactly(new Effect.Read(Script.NODE, null));
        script.pass(Duration.ofSeconds(10));
        assertThat(script.pending(Effect.Read.class)).hasSize(2);
    }

    @Test
    void aDeletionIsConfirmedWhereTheWorkloadWasAndOnlyOnceNoWriteCanLand() {
        registered(4);
        script.edit("far", "{name: far}", pods(1));
        script.answerReads();
        script.fail(0, ConsulFailure.Kind.UNAVAILABLE);
        script.delete("far");
        script.pass(Duration.ofSeconds(9));
        script.settle();
        assertThat(script.pending(Effect.ConfirmDeletion.class)).isEmpty();

        script.pass(Duration.ofSeconds(1));

        assertThat(script.pending(Effect.ConfirmDeletion.class))
                .singleElement()
                .extracting(Effect.ConfirmDeletion::locations)
                .isEqualTo(List.of(Script.NODE + ".2"));
        assertThat(script.status("far").isSynced()).isFalse();
        script.step(new Input.DeletionAnswered(Script.key("far"), List.of(), null));
        assertThat(script.status("far").isSynced()).isTrue();
    }

    @Test
    void anEntryThatTheTokenComesToSeeDuringTheConfirmationHoldsTheDeletionUp() {
        registered(1);
        Entry hidden = Iterables.getOnlyElement(script.consul.entries());
        script.consul.remove(hidden);
        Registry registry = script.consul.registryOf("c1");
        Registry gainingRights = Reflection.newProxy(Registry.class, (proxy, method, arguments) -> {
            if (method.getName().equals("mayRead")) {
                script.consul.put(hidden);
            }
            return method.invoke(registry, arguments);
        });

        Input answer = new Requests(gainingRights, () -> Tokens.OPERATORS, (targets, timeout) -> Set.of())
                .make(new Effect.ConfirmDeletion(Script.key("web"), List.of(Script.NODE), List.of("web")));

        assertThat(answer).isEqualTo(new Input.DeletionAnswered(Script.key("web"), List.of(Script.NODE), null));
    }

    /** As after a restore, which has also taken away the copy that the cache still has. */
    @Test
    void aCopyThatTurnsUpElsewhereStaysUntilTheOtherIsSeenAgain() {
        registered(3);
        Entry moved = Iterables.getOnlyElement(script.at(Script.NODE + ".1"));
        script.consul.remove(moved);
        script.consul.put(moved.at(Script.NODE));
        script.pass(Duration.ofSeconds(30));
        script.answerSurveys();

        script.answer(script.pending(Effect.Read.class).get(0));
        assertThat(script.writes()).isEmpty();

        script.settle();
        assertThat(script.at(Script.NODE)).hasSize(3);
        assertThat(script.consul.entries()).hasSize(3);
    }

    private void failSurvey() {
        script.step(new Input.MembersChanged());
        script.answer(
                new Effect.Survey(), new Input.SurveyFailed(new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "no")));
    }

    private void registered(int count) {
        script.edit("web", WEB, pods(count));
        script.settle();
    }
}
