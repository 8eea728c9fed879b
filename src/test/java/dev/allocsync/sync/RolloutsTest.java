package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How an edit takes over from the applied spec. */
class RolloutsTest {
    private static final String PODS =
            "{podSelector: {matchLabels: {app: %s}}, services: [{name: web, port: 80, checks: [{type: http, path: %s}]}]}";
    private static final String LISTED =
            "{allocations: [%s], services: [{name: web, port: 80, checks: [{type: tcp}]}]}";
    private static final String A = "{name: a, address: 127.0.0.1}";
    private static final String B = "{name: b, address: 127.0.0.2}";
    private static final String C = "{name: c, address: 127.0.0.3}";

    private Reconciler web = new Reconciler(Script.setup().batchSize(64).start());

    @Test
    void aMistypedSelectorIsHeldWhileTheOldPodsAreFollowedEvenIfAllGoAndTheLeaderRestarts() {
        running("blue-0");

        web.apply(PODS.formatted("bleu", "/ok"));
        web.podGoes("blue-0");
        web.settle();
        web = web.restart();
        web.pod(Script.pod("blue-1", true));
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/blue-1 passing");
        assertThat(web.problems())
                .singleElement(STRING)
                .startsWith("Held podSelector: the new spec gives no allocation");
    }

    @Test
    void aCheckThatFailsEverywhereWritesNothingAndTheOldCheckGoesOn() {
        running("blue-0", "blue-1");
        List<Entry> before = web.script.consul.entries();

        web.apply(PODS.formatted("blue", "/typo"));
        web.settle();

        assertThat(web.script.consul.entries()).isEqualTo(before);
        assertThat(web.problems())
                .singleElement(STRING)
                .startsWith(
                        "Held services[0]: 0 of 2 allocations pass under the new spec, and 1 must: check \"http check\""
                                + " of web on \"blue-0\" is critical (refused)");

        web.settle("blue-0", "blue-1");

        assertThat(web.script.instances()).containsExactly("web/blue-0 critical", "web/blue-1 critical");
        assertThat(web.problems()).singleElement(STRING).startsWith("Held");
    }

    @Test
    void greenIsRegisteredAsItPassesAndBlueGoesOnceHalfOfGreenDoes() {
        running("blue-0", "blue-1", "blue-2");
        Stream.of("green-0", "green-1", "green-2").forEach(name -> web.pod(Script.pod(name, true)));

        web.apply(PODS.formatted("green", "/ok"));
        web.settle("green-1", "green-2");

        assertThat(web.script.instances())
                .containsExactlyInAnyOrder(
                        "web/blue-0 passing", "web/blue-1 passing", "web/blue-2 passing", "web/green-0 passing");

        web = web.restart();

        assertThat(web.script.writes()).isEmpty();

        web.settle("green-2");

        assertThat(web.script.instances())
                .containsExactlyInAnyOrder("web/green-0 passing", "web/green-1 passing", "web/green-2 critical");
        assertThat(web.script.status("web").isSynced()).isTrue();
    }

    @Test
    void asManyAsPassTodayAreEnough() {
        running("blue-0");
        Stream.of("green-0", "green-1", "green-2").forEach(name -> web.pod(Script.pod(name, true)));

        web.apply(PODS.formatted("green", "/ok"));
        web.settle("green-1", "green-2");

        assertThat(web.script.instances()).hasSize(3).noneMatch(one -> one.contains("blue"));
    }

    @Test
    void anEditIsNotHeldIfNothingPassesOrItSaysImmediate() {
        running("blue-0");
        web.settle("blue-0");
        web.apply(PODS.formatted("green", "/ok"));
        web.settle("blue-0");

        assertThat(web.script.instances()).isEmpty();

        web.pod(Script.pod("green-0", true));
        web.settle();
        web.apply(PODS.formatted("green", "/typo").replace("{podSelector", "{updateStrategy: immediate, podSelector"));
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/green-0 critical");
        assertThat(web.problems()).isEmpty();
    }

    @Test
    void aServiceThatFailsAnywayDoesNotLetAMistakeInAnotherThrough() {
        String spec = "{allocations: [" + A + "], services: [{name: web, port: 80, checks: [{type: http, path: %s}]},"
                + " {name: admin, port: 81, checks: [{type: http, path: /typo}]}]}";
        web.apply(spec.formatted("/ok"));
        web.settle();

        web.apply(spec.formatted("/typo"));
        web.settle();

        assertThat(web.script.instances()).containsExactlyInAnyOrder("web/a passing", "admin/a critical");
    }

    @Test
    void removalsAndDrainsOfAnInvalidSpecApplyAtOnceAndStay() {
        web.apply(
                "{allocations: [%s, %s], services: [{name: web, port: 80}, {name: admin, port: 81}]}".formatted(A, B));
        web.settle();

        web.apply("{allocations: [%s], maintenance: repair, services: [{name: '$(typo)', port: 80}]}".formatted(A));
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/a critical");

        web.apply("{allocations: [%s], services: [{name: '$(typo)', port: 80}]}".formatted(C));
        web = web.restart();
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/a passing");
        assertThat(web.problems()).singleElement(STRING).startsWith("InvalidSpec services[0].name");
    }

    @ParameterizedTest
    @EnumSource(names = {"UNAVAILABLE", "UNREACHABLE", "DENIED", "REFUSED"})
    void aReplacedAllocationStaysForAsLongAsConsulDoesNotTakeItsSuccessor(ConsulFailure.Kind answer) {
        web.apply(LISTED.formatted(A + ", " + B));
        web.settle();

        web.apply(LISTED.formatted(A + ", " + C));
        web.script.probe("c", Health.PASSING);
        for (int tries = 0; tries < 3; tries++) {
            assertThat(web.script.writes()).containsExactly("Register web/c passing");
            web.script.fail(0, answer);
            web.script.answerReads();
            web.reconcile();
            web.script.pass(Duration.ofSeconds(2));
        }
        web.settle();

        assertThat(web.script.instances()).containsExactlyInAnyOrder("web/a passing", "web/c passing");
    }

    @Test
    void aNewLeaderProbesAnAllocationWhoseSuccessorDoesNotAnswer() {
        web.apply(LISTED.formatted(A));
        web.settle();
        web.apply(LISTED.formatted(B));
        web.settle("b");

        web = web.restart();
        web.settle("a", "b");

        assertThat(web.script.instances()).containsExactly("web/a critical");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFurtherMistakeKeepsWhatAHeldEditAloneHasPassing(boolean hasLeader) {
        running("blue-0", "blue-1");
        Stream.of("green-0", "green-1", "green-2").forEach(name -> web.pod(Script.pod(name, true)));
        web.apply(PODS.formatted("green", "/ok"));
        web.settle("green-1", "green-2", "blue-0", "blue-1");

        web.edit(PODS.formatted("typo", "/ok"));
        web = hasLeader ? web : web.restart();
        web.settle("green-1", "green-2", "blue-0", "blue-1");

        assertThat(web.script.instances()).contains("web/green-0 passing");
    }

    @Test
    void aSuccessorThatIsDrainedTakesOverOnlyFromDrainedAllocations() {
        web.apply(LISTED.formatted(A));
        web.settle();

        web.apply(LISTED.formatted(B.replace("}", ", maintenance: new}")));
        web.settle();

        assertThat(web.script.instances()).contains("web/a passing");
        assertThat(web.problems()).singleElement(STRING).contains("Held", "is drained");

        web.apply(LISTED.formatted(B).replace("{allocations", "{maintenance: all, allocations"));
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/b critical");
    }

    @Test
    void aDrainDuringAnOutageEndsNoHold() {
        running("blue-0");
        web.apply(PODS.formatted("blue", "/typo"));
        web.settle();
        web.settle("blue-0");

        web.apply(PODS.formatted("blue", "/typo").replace("{podSelector", "{maintenance: outage, podSelector"));
        web.settle("blue-0");
        web.apply(PODS.formatted("blue", "/typo"));
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/blue-0 passing");
        assertThat(web.problems()).singleElement(STRING).startsWith("Held");
    }

    @ParameterizedTest
    @CsvSource({"bleu, /ok", "blue, /typo"})
    void aMistakeIsHeldAlsoIfTheAppliedSpecNoLongerFitsWhatPasses(String app, String path) {
        running("blue-0");
        web.forgetAppliedSpec();
        web.edit(PODS.formatted("blue", "/ok").replace("port: 80", "port: htp"));
        web = web.restart();
        web.settle();

        web.apply(PODS.formatted(app, path));
        web.settle();

        assertThat(web.script.instances()).containsExactly("web/blue-0 passing");
        assertThat(web.problems()).singleElement(STRING).startsWith("Held");
    }

    @Test
    void anEditThatLeavesOneOfTwoServicesWithoutAnInstanceIsHeld() {
        String spec =
                "{podSelector: {matchLabels: {app: blue}}, services: [{name: web, port: 80}, {name: api, port: 81%s}]}";
        web.apply(spec.formatted(""));
        web.pod(Script.pod("blue-0", true));
        web.settle();

        web.apply(spec.formatted(", ipFamilies: [IPv6]"));
        web.settle();

        assertThat(web.script.instances()).containsExactlyInAnyOrder("web/blue-0 passing", "api/blue-0 passing");
        assertThat(web.problems()).singleElement(STRING).startsWith("Held services[1]");
    }

    @Test
    void aNewLeaderKeepsWhatAHeldEditHasRegisteredWhileItListsThatSource() {
        running("blue-0", "blue-1");
        Stream.of("green-0", "green-1", "green-2").forEach(name -> web.pod(Script.pod(name, true)));
        web.apply(PODS.formatted("green", "/ok"));
        web.settle("green-1", "green-2");

        web.unlisted.add("green");
        web = web.restart();
        web.settle("green-1", "green-2");

        assertThat(web.script.instances()).contains("web/green-0 passing");
    }

    @Test
    void aNewPodGetsTheOldNameWhileConsulDeniesTheNewOne() {
        running("blue-0");
        web.apply(PODS.formatted("blue", "/ok").replace("name: web", "name: secret"));
        web.script.fail(0, ConsulFailure.Kind.DENIED);

        web.pod(Script.pod("blue-1", true));
        web.script.probe("blue-1", Health.PASSING);
        web.script.pass(Duration.ofMillis(100));

        assertThat(web.script.writes()).containsExactly("Register web/blue-1 passing");
    }

    @Test
    void anEditThatOnlyAnAgentCanTryIsNotHeldAndSaysSo() {
        Member agent = new Member("n1", "127.0.1.1", "id", Member.State.ALIVE);
        web = new Reconciler(Script.setup().members(List.of(agent)).start());
        web.apply(PODS.formatted("blue", "/ok"));
        web.pod(Script.pod("blue-0", true).toBuilder().node("n1").build());
        web.settle();

        web.apply(PODS.formatted("blue", "/typo"));
        web.settle();

        assertThat(web.problems()).singleElement(STRING).startsWith("Held");

        web.apply(PODS.formatted("blue", "/new"));
        web.settle("blue-0");

        assertThat(web.script.instances()).containsExactly("web/blue-0 passing");
        assertThat(web.script.status("web").isSynced()).isTrue();
        assertThat(web.script.status("web").notices()).singleElement(STRING).contains("not tried first");
    }

    private void running(String... names) {
        web.apply(PODS.formatted("blue", "/ok"));
        Stream.of(names).forEach(name -> web.pod(Script.pod(name, true)));
        web.settle();
    }
}
