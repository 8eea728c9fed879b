package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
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
        assertThat(second.machine.questions().mayReleaseLease()).isFalse();
        second.answerAll();
        Script.run(Duration.ofSeconds(30), first);

        assertThat(second.machine.questions().mayReleaseLease()).isTrue();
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

    private static void owning(Script script, String lease, Duration term) {
        script.lead(lease, 1, term);
        script.edit("web", WEB, Script.pods(1));
        script.answerAll();
    }
}
