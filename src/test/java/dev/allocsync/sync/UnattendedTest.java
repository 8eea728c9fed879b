package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.model.Allocation;
import dev.allocsync.model.Health;
import dev.allocsync.model.Target;
import dev.allocsync.sim.FakeConsul;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The install {@code c1} has no list of peers, and finds {@code c2}, which has three probed instances. */
class UnattendedTest {
    private static final String WEB = "{name: web, port: http, checks: [{type: tcp}]}";
    private static final List<Allocation> PODS = Script.pods(3);
    private static final Duration A_WHILE = Duration.ofMinutes(1);

    private final FakeConsul consul = new FakeConsul();
    private final Script peer = start(Script.setup().elected(consul, "c2"), "two");
    private final Script guard = start(Script.setup().elected(consul, "c1").guardingAll(), "one");

    @BeforeEach
    void register() {
        peer.edit("web", WEB, PODS);
        peer.answerAll();
        PODS.forEach(pod -> peer.probe(pod.name(), Health.PASSING));
        Script.run(Duration.ofSeconds(3), peer);
    }

    @Test
    void anInstanceThatDiesAfterItsOperatorIsOutUntilItAnswersAgain() {
        Script.run(A_WHILE, guard, peer);

        guard.answers = allBut("p1");
        Script.run(A_WHILE.plusSeconds(20), guard);
        assertThat(peer.instances()).containsExactlyInAnyOrder("web/p0 passing", "web/p1 critical", "web/p2 passing");
        assertThat(guard.installStatus().peers()).containsEntry("c2", InstallStatus.Peer.UNATTENDED);

        guard.answers = target -> true;
        Script.run(Duration.ofSeconds(6), guard);
        assertThat(peer.instances()).allMatch(instance -> instance.endsWith("passing"));
    }

    @Test
    void aReturningOwnerRemovesTheChecksOnlyOnceItHasProbed() {
        Script.run(A_WHILE, guard, peer);
        guard.answers = allBut("p1");
        Script.run(A_WHILE.plusSeconds(20), guard);

        Script successor = start(Script.setup().elected(consul, "c2"), "two");
        successor.edit("web", WEB, PODS);
        Script.run(Duration.ofSeconds(10), successor);
        assertThat(peer.instances()).contains("web/p1 critical");

        successor.probe("p1", Health.PASSING);
        successor.answerAll();
        assertThat(consul.entries())
                .allSatisfy(entry -> assertThat(entry.checks())
                        .noneMatch(check -> check.name().equals("Reachable")));
        assertThat(consul.nodeChecksOf("c2")).isEmpty();
    }

    @Test
    void aPeerThatIsOutOfReachIsAskedOnceAndNeverMarked() {
        guard.answers = target -> false;

        Script.run(Duration.ofMinutes(3), guard, peer);
        assertThat(questions()).isOne();

        Script successor = start(Script.setup().elected(consul, "c1").guardingAll(), "one");
        successor.answers = target -> false;
        Script.run(A_WHILE, successor);
        Script third = start(Script.setup().elected(consul, "c1").guardingAll(), "one");
        third.answers = target -> false;
        Script.run(A_WHILE.multipliedBy(2), third);

        assertThat(third.installStatus().peers()).containsEntry("c2", InstallStatus.Peer.UNATTENDED);
        assertThat(consul.nodeChecksOf("c2")).noneMatch(id -> id.contains("dark"));
        assertThat(peer.instances()).allMatch(instance -> instance.endsWith("passing"));
    }

    @Test
    void theDeathOfTheOnlyAddressWithinReachDoesNotTakeTheClusterOut() {
        guard.answers = allBut("p1", "p2");
        Script.run(A_WHILE, guard, peer);

        guard.answers = target -> false;
        Script.run(A_WHILE.multipliedBy(2), guard);

        assertThat(consul.nodeChecksOf("c2")).noneMatch(id -> id.contains("dark"));
        assertThat(peer.instances()).containsExactlyInAnyOrder("web/p0 critical", "web/p1 passing", "web/p2 passing");
    }

    @Test
    void addressesThatTheirOperatorKeepsVouchingForCountAsOutOfReach() {
        Script.run(A_WHILE, guard, peer);
        guard.answers = target -> false;
        Script.run(Duration.ofMinutes(5), guard, peer);
        long asked = questions();

        Script.run(Duration.ofMinutes(4), guard);

        assertThat(questions()).isGreaterThan(1).isEqualTo(asked);
        assertThat(guard.installStatus().peers()).containsEntry("c2", InstallStatus.Peer.UNREACHED);
    }

    @Test
    void aPodThatIsReplacedRaisesNoQuestion() {
        Script.run(A_WHILE, guard, peer);

        peer.podGoes("web", "p1");
        guard.answers = allBut("p1");
        Script.run(A_WHILE, peer, guard);

        assertThat(questions()).isOne();
    }

    private long questions() {
        return guard.seen(Effect.UpdateNodes.class).stream()
                .filter(request -> request.cluster().equals("c2"))
                .count();
    }

    private static Predicate<Target> allBut(String... pods) {
        return target -> Stream.of(pods)
                .noneMatch(pod -> Script.pod(pod, true).driver().address().equals(target.host()));
    }

    private static Script start(Script.Setup setup, String lease) {
        Script script = setup.start();
        script.lead(lease, 1, Duration.ofDays(1));
        return script;
    }
}
