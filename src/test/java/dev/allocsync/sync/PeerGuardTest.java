package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Entry;
import dev.allocsync.sim.FakeConsul;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The install {@code c1} guards {@code c2}, which has one instance. */
class PeerGuardTest {
    private static final String QUESTION = "allocsync-question.c1";
    private static final String MARK = "allocsync-dark.c1";
    private static final Duration PEER_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration TWO_POLLS = Duration.ofSeconds(10);

    private final FakeConsul consul = new FakeConsul();
    private final Script guard = Script.setup().elected(consul, "c1", "c2").start();
    private final Script peer = Script.setup().elected(consul, "c2").start();

    @BeforeEach
    void lead() {
        peer.lead("two", 1, Duration.ofDays(1));
        peer.edit("web", "{name: web, port: http}", Script.pods(1));
        peer.answerAll();
        guard.lead("one", 1, Duration.ofDays(1));
    }

    @Test
    void aPeerThatAnswersCostsNoWrite() {
        Script.run(Duration.ofMinutes(3), guard);

        assertThat(guard.installStatus().peers()).containsEntry("c2", InstallStatus.Peer.ANSWERING);
        assertThat(updatesOfThePeer()).isEmpty();
    }

    @Test
    void aDarkPeerIsAskedThenMarkedAndClearsTheMarkWhenItIsBack() {
        fallSilent();
        Script.run(PEER_TIMEOUT.minusSeconds(1), guard);
        assertThat(consul.nodeChecksOf("c2")).containsExactly(QUESTION);

        Script.run(TWO_POLLS.multipliedBy(2), guard);
        assertThat(consul.nodeChecksOf("c2")).containsExactlyInAnyOrder(QUESTION, QUESTION + ".unanswered", MARK);
        assertThat(guard.installStatus().peers()).containsEntry("c2", InstallStatus.Peer.DARK);

        Script.run(TWO_POLLS, peer);
        assertThat(consul.nodeChecksOf("c2")).isEmpty();
    }

    @Test
    void aPeerWhoseOperatorAnswersIsNeverMarked() {
        fallSilent();

        Script.run(Duration.ofMinutes(5), guard, peer);

        assertThat(updatesOfThePeer()).contains(QUESTION).doesNotContain(MARK);
    }

    @Test
    void theMarkGoesOnceAnInstanceAnswersAgainAndAShortSilenceDoesNotBringItBack() {
        fallSilent();
        Script.run(PEER_TIMEOUT.multipliedBy(2), guard);
        guard.answers = target -> true;
        Script.run(TWO_POLLS, guard);

        guard.answers = target -> false;
        Script.run(TWO_POLLS.multipliedBy(2), guard);

        assertThat(updatesOfThePeer()).containsOnlyOnce(MARK);
        assertThat(consul.nodeChecksOf("c2")).doesNotContain(MARK);
        assertThat(peer.instances()).containsExactly("web/p0 passing");
    }

    @Test
    void aPeerThatHasNeverAnsweredMayOnlyBeOutOfReach() {
        guard.answers = target -> false;

        Script.run(Duration.ofMinutes(3), guard);

        assertThat(guard.installStatus().peers()).containsEntry("c2", InstallStatus.Peer.UNSEEN);
        assertThat(updatesOfThePeer()).isEmpty();
    }

    @Test
    void aGuardThatIsCutOffItselfDoesNothing() {
        fallSilent();

        guard.step(new Input.CutOff(true));
        Script.run(Duration.ofMinutes(3), guard);

        assertThat(updatesOfThePeer()).isEmpty();
    }

    private void fallSilent() {
        Script.run(TWO_POLLS, guard);
        guard.answers = target -> false;
    }

    /** The IDs of the checks that the guard has set. */
    private List<String> updatesOfThePeer() {
        return guard.seen(Effect.UpdateNodes.class).stream()
                .filter(request -> request.cluster().equals("c2"))
                .flatMap(request -> request.update().set().stream())
                .map(Entry.CheckState::id)
                .toList();
    }
}
