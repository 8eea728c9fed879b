package dev.allocsync.e2e.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Range;
import dev.allocsync.e2e.faults.Excuse.Reason;
import dev.allocsync.e2e.faults.Lapse.Kind;
import dev.allocsync.e2e.rig.Json;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Made-up histories of a workload with two Pods, with a Lease of 5 s and checks every 2 s. Times are in milliseconds. */
class OracleTest {
    private static final String DEAD_PASSES = "dead instance passes";
    private static final String LOST = "wanted instance lost";
    private static final App.Member STEADY = new App.Member("p1", Targets.LIVE.get(0), true, false, 1);
    private static final App.Member MORTAL = new App.Member("p2", Targets.MORTAL, true, false, 2);

    private final Oracle oracle = new Oracle(new Excuses(Duration.ofSeconds(5), true), Instant.EPOCH);
    private final Excuses excuses = oracle.excuses();
    private List<JsonNode> nodeChecks = List.of();
    private long millisPerBeat = FairClock.BEAT.toMillis();

    @BeforeEach
    void bothPodsPass() {
        change(0, STEADY, MORTAL);
        look(0, STEADY, MORTAL);
    }

    @ParameterizedTest
    @CsvSource({"POD_UNREADY, 1000", "POD_GONE, 1000", "REMOVED, 1000", "TARGET_DEAD, 3000"})
    void anInstanceMayPassUntilItsBoundAndNoLonger(Kind kind, long bound) {
        switch (kind) {
            case POD_UNREADY -> change(100, STEADY, new App.Member("p2", MORTAL.address(), false, false, 3));
            case POD_GONE -> change(100, STEADY);
            case TARGET_DEAD -> oracle.deaths().targetDied(Targets.MORTAL, at(100));
            default -> {
                oracle.intend(List.of(), at(100));
                oracle.deaths().applied(at(100));
            }
        }
        look(100 + bound, STEADY, MORTAL);
        oracle.see(
                Look.of(between(101 + bound, 101 + bound), kind == Kind.REMOVED ? checksOf() : checksOf(STEADY)),
                false);
        assertThat(violations()).isEmpty();
        assertThat(verdict().checked()).containsOnly(kind);

        look(102 + bound, MORTAL, STEADY);

        assertThat(violations()).containsOnly(DEAD_PASSES);
    }

    @Test
    void aMoveKillsOnlyTheOldAddress() {
        App.Member moved = new App.Member("p2", Targets.LIVE.get(1), true, false, 3);
        change(100, STEADY, moved);
        look(5000, STEADY, moved);
        assertThat(violations()).isEmpty();

        look(5100, STEADY, moved, MORTAL);

        assertThat(violations()).containsExactly(DEAD_PASSES);
    }

    @Test
    void theBoundBeginsWhenTheApiServerHasAcceptedTheChange() {
        oracle.intend(List.of(app(STEADY)), at(100));
        look(9000, STEADY, MORTAL);
        oracle.deaths().applied(at(9000));
        look(9900, STEADY, MORTAL);

        assertThat(violations()).isEmpty();
    }

    @Test
    void aDeathEndsWhenTheUserBeginsToUndoItAndDoesNotCountAsChecked() {
        change(100, STEADY, new App.Member("p2", MORTAL.address(), false, false, 3));
        oracle.intend(List.of(app(STEADY, new App.Member("p2", MORTAL.address(), true, false, 4))), at(500));
        look(5000, STEADY, MORTAL);

        assertThat(violations()).isEmpty();
        assertThat(verdict().checked()).isEmpty();
    }

    @Test
    void anInstanceOnAFailingNodeDoesNotPass() {
        change(100, STEADY);
        nodeChecks = List.of(check("allocsync-dark.guard", "critical"));
        look(5000, STEADY, MORTAL);

        assertThat(violations()).isEmpty();
    }

    @Test
    void aSlowAnswerProvesNothing() {
        change(100, STEADY);
        oracle.see(Look.of(between(1000, 9000), checksOf(STEADY, MORTAL)), false);

        assertThat(violations()).isEmpty();
    }

    @Test
    void aStarvedMachineGetsAsManyBeatsAsAQuickOne() {
        millisPerBeat = 500;
        change(0, STEADY);
        look(5000, STEADY, MORTAL);
        assertThat(violations()).isEmpty();

        look(5100, STEADY, MORTAL);

        assertThat(violations()).containsExactly(DEAD_PASSES);
    }

    @Test
    void aDeadLeaderAddsTheLeaseAndTwoRequestTimeouts() {
        excuses.leaderLost(between(50, 100));
        change(200, STEADY);
        look(10_100, STEADY, MORTAL);
        look(10_101, STEADY);
        assertThat(violations()).isEmpty();
        assertThat(verdict().checked()).isEmpty();
        assertThat(verdict().checkedInFailover()).isOne();
        assertThat(verdict().excused()).containsExactly(Reason.LEADER);

        look(10_102, STEADY, MORTAL);

        assertThat(violations()).containsExactly(DEAD_PASSES);
    }

    @Test
    void aQuickRemovalUnderAnExcuseIsNeitherCheckedNorExcused() {
        excuses.consulAway(between(50, 100));
        change(200, STEADY);
        look(300, STEADY);

        assertThat(verdict().checked()).isEmpty();
        assertThat(verdict().excused()).isEmpty();
    }

    @Test
    void aLaterFaultExcusesNothingBeforeIt() {
        change(100, STEADY);
        look(2000, STEADY, MORTAL);
        excuses.leaderLost(between(2100, 2200));

        assertThat(violations()).containsExactly(DEAD_PASSES);
    }

    @Test
    void anAgentMustNoticeADeadTargetWithoutALeader() {
        nodeChecks = List.of(check("serfHealth", "passing"));
        excuses.leaderLost(between(50, 100));
        oracle.deaths().targetDied(Targets.MORTAL, at(200));
        look(4000, STEADY, MORTAL);

        assertThat(violations()).containsExactly(DEAD_PASSES);
    }

    @Test
    void theLeaderMustNoticeADeadTargetWithoutTheApiServerUnlessARepairWaitsToo() {
        excuses.apiServerAway(between(50, 30_000));
        oracle.deaths().targetDied(Targets.MORTAL, at(200));
        look(20_000, STEADY, MORTAL);
        assertThat(violations()).containsExactly(DEAD_PASSES);

        excuses.restored(Set.of(subjectOf(MORTAL)), between(1000, 1100));

        assertThat(violations()).isEmpty();
    }

    @Test
    void aLateWriteExcusesOnlyWhatItNamesAndNotForEver() {
        change(100, STEADY);
        look(200, STEADY);
        look(8000, STEADY, MORTAL);
        excuses.landedLate(Set.of(subjectOf(STEADY)), Set.of(), between(50, 7900));
        assertThat(violations()).containsExactly(DEAD_PASSES);

        excuses.landedLate(Set.of(subjectOf(MORTAL)), Set.of(), between(50, 7900));
        assertThat(violations()).isEmpty();

        look(13_000, STEADY, MORTAL);
        assertThat(violations()).containsExactly(DEAD_PASSES);
    }

    @Test
    void noOutageExcusesALossNorDoesALateWriteThatIsHarmless() {
        excuses.leaderLost(between(0, 200));
        excuses.apiServerAway(between(0, 200));
        excuses.consulAway(between(0, 200));
        excuses.requestFailed(subject -> true, between(0, 200));
        excuses.landedLate(Set.of(subjectOf(STEADY)), Set.of(), between(0, 200));
        look(100, MORTAL);

        assertThat(violations()).containsExactly(LOST);
    }

    @Test
    void whatARestoreTakesMustComeBack() {
        excuses.restored(Set.of(subjectOf(STEADY)), between(100, 200));
        oracle.see(Look.of(between(300, 300), checksOf(MORTAL)), true);
        look(13_200, MORTAL);
        assertThat(violations()).isEmpty();
        assertThat(verdict().excused()).containsExactly(Reason.RESTORE);

        look(13_300, MORTAL);

        assertThat(violations()).containsExactly(LOST);
    }

    @Test
    void aRestoreDoesNotExcuseASecondLoss() {
        excuses.restored(Set.of(subjectOf(STEADY)), between(100, 200));
        oracle.see(Look.of(between(300, 300), checksOf(MORTAL)), true);
        look(400, STEADY, MORTAL);
        look(500, MORTAL);

        assertThat(violations()).containsExactly(LOST);
    }

    @Test
    void anAgentInTroubleExcusesOnlyItsOwnPods() {
        look(100, MORTAL);
        excuses.agentInTrouble(Site.nodeOf(MORTAL.name()), between(50, 200));
        assertThat(violations()).containsExactly(LOST);

        excuses.agentInTrouble(Site.nodeOf(STEADY.name()), between(50, 200));

        assertThat(violations()).isEmpty();
    }

    @Test
    void aListedServiceMustPassThroughAMoveButNotThroughARemoval() {
        App.Member first = new App.Member("m1", Targets.LIVE.get(0), true, false, 1);
        App.Member moved = new App.Member("m1", Targets.LIVE.get(1), true, false, 2);
        App.Member other = new App.Member("m2", Targets.LIVE.get(2), true, false, 3);
        change(100, first, other);
        look(100, first);
        change(200, other);
        look(200);
        change(300, first);
        look(300, first);
        change(400, moved);
        look(400, first);
        look(500, moved);
        assertThat(violations()).isEmpty();

        change(600, first);
        look(600);

        assertThat(violations()).containsExactly("service emptied");
    }

    private void change(long time, App.Member... members) {
        oracle.intend(List.of(app(members)), at(time));
        oracle.deaths().applied(at(time));
    }

    private void look(long time, App.Member... passing) {
        oracle.see(Look.of(between(time, time), checksOf(passing)), false);
    }

    private List<String> violations() {
        return verdict().findings().stream().map(Settling.Finding::check).toList();
    }

    private Verdict verdict() {
        FairClock clock = oracle.clock();
        while (clock.wallTime().toSeconds() < 60) {
            clock.beat(Instant.EPOCH.plus(clock.wallTime()).plusMillis(millisPerBeat));
        }
        return oracle.verdict();
    }

    private List<JsonNode> checksOf(App.Member... passing) {
        List<JsonNode> checks = new ArrayList<>(nodeChecks);
        for (App.Member member : passing) {
            Stream.of("alive", "readiness").forEach(name -> {
                ObjectNode check = check(name, "passing")
                        .put("ServiceID", "_allocsync-s1-a-%s-%024d".formatted(member.name(), member.life()))
                        .put("ServiceName", "s1-a");
                check.putArray("ServiceTags").add(member.lifeTag()).add("v1");
                checks.add(check);
            });
        }
        return checks;
    }

    private static ObjectNode check(String id, String status) {
        return Json.object().put("Node", "node").put("CheckID", id).put("Status", status);
    }

    private static App app(App.Member... members) {
        App.Slot slot = new App.Slot("s1", 'a', "web", 1, List.of(new App.Probe("alive", "tcp", 2)));
        return new App("w1", 1, subjectOf(members[0]).isPod(), false, List.of(members), List.of(slot));
    }

    private static Subject subjectOf(App.Member member) {
        return new Subject("s1", member.name());
    }

    private static Range<Instant> between(long from, long to) {
        return Range.closed(at(from), at(to));
    }

    private static Instant at(long millis) {
        return Instant.ofEpochMilli(millis);
    }
}
