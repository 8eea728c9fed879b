package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Health;
import dev.allocsync.model.Owner;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Term;
import dev.allocsync.sim.FakeConsul;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Who may write under a cluster id: the leaders of one install in turn, and one of two installs. */
class OwnershipTest {
    private static final String WEB = "{name: web}";
    private static final Duration LONG_TERM = Duration.ofDays(1);
    private static final Duration CLAIM_TIME = Duration.ofMinutes(1);

    private final FakeConsul consul = new FakeConsul();
    private final Script first = Script.setup().elected(consul, "c1").start();
    private final Script second = Script.setup().elected(consul, "c1").start();

    @Test
    void aLeaderTakesANodeThatHasNoOwnerBeforeItWritesAnInstance() {
        first.edit("web", WEB, Script.pods(1));
        assertThat(first.requests).as("with no term").isEmpty();

        first.lead("one", 1, LONG_TERM);
        first.answerAll();

        assertThat(first.seen(Effect.Request.class))
                .filteredOn(request -> request instanceof Effect.UpdateNodes || request instanceof Effect.Write)
                .hasExactlyElementsOfTypes(Effect.UpdateNodes.class, Effect.Write.class);
        assertThat(consul.ownerOf("c1").lease()).isEqualTo("one");
    }

    @Test
    void pastItsTermALeaderStillTakesATagAway() {
        owning(first, "one", Duration.ofSeconds(10));
        first.edit(
                "db",
                "{name: db, port: 80, checks: [{type: tcp, setsTag: primary}]}",
                List.of(Script.pod("db-0", true)));
        first.probe("db-0", Health.PASSING);
        Script.run(Duration.ofSeconds(11), first);

        first.probe("db-0", Health.CRITICAL);

        assertThat(first.writes()).containsExactly("SetHealth db/db-0 passing");
        assertThat(first.pending(Effect.Write.class)
                        .get(0)
                        .items()
                        .get(0)
                        .change()
                        .entry()
                        .definition()
                        .tags())
                .isEmpty();
    }

    @Test
    void pastItsTermALeaderWritesOnlyHealthAndFencesThat() {
        owning(first, "one", Duration.ofSeconds(10));
        Script.run(Duration.ofSeconds(11), first);

        first.edit("web", WEB, List.of(Script.pod("p0", false), Script.pod("p1", true)));

        assertThat(first.writes()).containsExactly("SetHealth web/p0 critical");
        assertThat(first.pending(Effect.Write.class).get(0).fence()).isNotNull();
    }

    @Test
    void aSuccessorRaisesTheFenceSoThatTheOldLeadersWriteFailsAndIsItsLast() {
        owning(first, "one", Duration.ofSeconds(10));
        Script.run(Duration.ofSeconds(11), first);
        first.podChanges("web", WEB, Script.pod("p0", false));

        second.lead("one", 2, LONG_TERM);
        assertThat(second.standing().mayReleaseLease()).isFalse();
        second.answerAll();
        Script.run(Duration.ofSeconds(30), first);

        assertThat(second.standing().mayReleaseLease()).isTrue();
        assertThat(first.standing().title()).isEqualTo(Standing.Title.REPLACED);
        assertThat(first.instances()).containsExactly("web/p0 passing");
        assertThat(first.seen(Effect.Write.class))
                .filteredOn(write -> write.fence() != null)
                .hasSize(1);
    }

    @Test
    void aRunningOwnerRejectsAClaim() {
        owning(first, "one", LONG_TERM);

        second.lead("two", 1, LONG_TERM);
        second.edit("web", "{name: other}", Script.pods(1));
        Script.run(CLAIM_TIME.multipliedBy(2), first, second);

        assertThat(second.seen(Effect.Write.class)).isEmpty();
        assertThat(second.status("web").problems()).extracting(Problem::reason).containsExactly(Reason.CONFLICT);
        assertThat(first.installStatus().role()).isEqualTo(InstallStatus.Role.CONTESTED);
        assertThat(consul.ownerOf("c1").lease()).isEqualTo("one");
    }

    @Test
    void aClaimThatStandsTakesTheNodeUntilItsFormerOwnerIsBack() {
        owning(first, "one", LONG_TERM);

        second.lead("two", 1, LONG_TERM);
        Script.run(CLAIM_TIME.minusSeconds(1), second);
        assertThat(second.installStatus().role()).isEqualTo(InstallStatus.Role.CLAIMING);
        Script.run(Duration.ofSeconds(10), second);
        assertThat(consul.ownerOf("c1").lease()).isEqualTo("two");

        Script.run(Duration.ofSeconds(30), first, second);

        assertThat(consul.ownerOf("c1").lease()).isEqualTo("one");
        assertThat(first.installStatus().role()).isIn(InstallStatus.Role.OWNER, InstallStatus.Role.CONTESTED);
    }

    @Test
    void timeInWhichConsulWasNotReadDoesNotCountForAClaim() {
        owning(first, "one", LONG_TERM);
        second.lead("two", 1, LONG_TERM);
        second.answerAll();

        second.pass(CLAIM_TIME.multipliedBy(5));
        second.answerAll();

        assertThat(consul.ownerOf("c1").lease()).isEqualTo("one");
    }

    @Test
    void aCopyOfTheLeaseWritesOnlyItsQuestionWhileTheOriginalLeads() {
        owning(first, "one", LONG_TERM);
        first.step(new Input.CutOff(true));
        Owner before = consul.ownerOf("c1");

        second.leadUnseen("one", 2);
        second.edit("web", WEB, List.of());
        Script.run(CLAIM_TIME, first, second);

        assertThat(second.standing().lineage()).isEqualTo(Standing.Lineage.COPY);
        assertThat(second.seen(Effect.Write.class)).isEmpty();
        assertThat(consul.ownerOf("c1")).isEqualTo(before);
    }

    @Test
    void aLeaderPastItsTermDoesNotPassForTheOriginalOfItsSuccessor() {
        owning(first, "one", Duration.ofSeconds(10));
        Script.run(Duration.ofSeconds(11), first);

        second.leadUnseen("one", 2);
        Script.run(Duration.ofSeconds(20), first, second);

        assertThat(second.standing().title()).isEqualTo(Standing.Title.OWNER);
        assertThat(second.standing().lineage()).isEqualTo(Standing.Lineage.ORIGINAL);
        assertThat(first.standing().title()).isEqualTo(Standing.Title.REPLACED);
    }

    @Test
    void anOriginalThatMissedTheQuestionTakesItsNodeBackUnderANewUid() {
        owning(first, "one", LONG_TERM);
        second.leadUnseen("one", 2);
        Script.run(Duration.ofSeconds(15), second);

        Script.run(Duration.ofSeconds(6), first);
        assertThat(first.standing().lineage()).isEqualTo(Standing.Lineage.COPIED);
        first.step(new Input.Renewed(new Term("one.new", List.of("one"), 1, false, false, Long.MAX_VALUE / 2)));
        Script.run(Duration.ofSeconds(20), first, second);

        assertThat(first.standing().title()).isEqualTo(Standing.Title.OWNER);
        assertThat(second.standing().title()).isEqualTo(Standing.Title.REJECTED);
    }

    @Test
    void withoutAnElectionItGoesOnOnlyIfTheOwnerDoesNotAnswer() {
        owning(first, "one", LONG_TERM);
        Script beside = Script.setup().unelected(consul).start();
        beside.edit("web", WEB, List.of());
        Script.run(Duration.ofSeconds(20), first, beside);

        assertThat(beside.standing().title()).isEqualTo(Standing.Title.REPLACED);
        assertThat(beside.seen(Effect.Write.class)).isEmpty();

        Script alone = Script.setup().unelected(consul).start();
        Script.run(Duration.ofSeconds(20), alone);
        assertThat(alone.standing().title()).isEqualTo(Standing.Title.OWNER);

        second.leadUnseen("one", 2);
        Script.run(Duration.ofSeconds(40), second, alone);
        assertThat(alone.standing().title()).isEqualTo(Standing.Title.REPLACED);
    }

    @Test
    void consulIsLostTwoRequestTimeoutsAfterItsLastAnswer() {
        owning(first, "one", LONG_TERM);
        first.pass(Duration.ofSeconds(19));
        first.answer(
                first.pending(Effect.ReadFirstNode.class).get(0),
                new Input.InstallRequestFailed("c1", new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "no")));
        assertThat(first.standing().hasLostConsul()).isFalse();

        first.pass(Duration.ofSeconds(1));
        assertThat(first.standing().hasLostConsul()).isTrue();

        first.answerAll();
        assertThat(first.standing().hasLostConsul()).isFalse();
    }

    private static void owning(Script script, String lease, Duration term) {
        script.lead(lease, 1, term);
        script.edit("web", WEB, Script.pods(1));
        script.answerAll();
    }
}
