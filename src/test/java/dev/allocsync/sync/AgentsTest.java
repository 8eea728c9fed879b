package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Problem;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Nodes mode, with a Pod {@code pN} on each machine {@code nN}. */
class AgentsTest {
    private static final String WEB = "{name: web}";

    private final Script script = Script.setup()
            .members(IntStream.range(0, 30)
                    .mapToObj(number -> new Member("n" + number, "127.2.0." + number, "", Member.State.ALIVE))
                    .toList())
            .start();

    @Test
    void onlyAgentsThatAreNeededAreCalled() {
        script.edit("web", WEB, onMachines(2));
        script.settle();

        assertThat(script.seen(Effect.Read.class))
                .filteredOn(read -> read.agent() != null)
                .extracting(Effect.Read::location)
                .containsOnly("n0", "n1");
        assertThat(script.consul.entries()).extracting(Entry::location).containsExactlyInAnyOrder("n0", "n1");
    }

    @Test
    void agentsThatHangKeepTheOthersWaitingOnlyForAMoment() {
        script.edit("web", WEB, onMachines(20));
        script.settle();
        script.edit("web", "{name: web, tags: [new]}", onMachines(20));
        assertThat(script.writes()).hasSize(8);

        script.podChanges("web", "{name: web, tags: [new]}", onMachine(19, false));
        assertThat(script.writes()).hasSize(9).last().isEqualTo("SetHealth web/p19 critical");

        script.pass(Duration.ofSeconds(1));
        assertThat(script.writes()).hasSize(17);
    }

    @Test
    void aDenialByOneAgentHoldsBackNoOther() {
        script.edit("web", WEB, onMachines(10));
        script.answerReads();

        script.fail(0, ConsulFailure.Kind.DENIED);
        script.settle();

        assertThat(script.consul.entries()).hasSize(9);
        assertThat(script.status("web").problems())
                .singleElement()
                .extracting(Problem::message)
                .asString()
                .contains("the agent \"n0\"");
    }

    @Test
    void anAgentThatAcceptsWritesAndSyncsNoneIsGivenUpSoThatItsPodIsNotMissing() {
        script.edit("web", WEB, onMachines(1));

        for (int tenth = 0; tenth < 600; tenth++) {
            script.answerReads();
            while (!script.writes().isEmpty()) {
                if (script.pending(Effect.Write.class).get(0).agent() == null) {
                    script.finish(0);
                } else {
                    script.fail(0, ConsulFailure.Kind.OUT_OF_STEP);
                }
            }
            script.pass(Duration.ofMillis(100));
        }

        assertThat(script.consul.entries()).extracting(Entry::location).containsExactly(Script.NODE);
        assertThat(script.seen(Effect.Write.class)).as("writes in a minute").hasSizeLessThan(25);
        assertThat(script.status("web").problems())
                .extracting(Problem::message)
                .anyMatch(message -> message.contains("the agent \"n0\""));
    }

    @Test
    void aListOfMembersThatIsShortForAMomentMovesNothing() {
        script.edit("web", WEB, onMachines(1));
        script.settle();

        script.surveyFinds(List.of());
        script.settle();
        assertThat(script.consul.entries()).extracting(Entry::location).containsExactly("n0");

        script.pass(Duration.ofSeconds(5));
        script.settle();
        assertThat(script.consul.entries()).extracting(Entry::location).containsExactly(Script.NODE);
    }

    @Test
    void aListedAllocationGoesToItsAgentOnlyWithinExplicitCheckTargets() {
        Script guarded = Script.setup()
                .members(List.of(
                        new Member("vm", "192.0.2.1", "", Member.State.ALIVE),
                        new Member("near", "127.2.0.1", "", Member.State.ALIVE)))
                .start();

        guarded.edit(
                "db", "{name: db}", List.of(Script.listed("far", "192.0.2.1"), Script.listed("near", "127.2.0.1")));
        guarded.settle();

        assertThat(guarded.consul.entries())
                .extracting(Entry::allocation, Entry::location)
                .containsExactlyInAnyOrder(tuple("far", Script.NODE), tuple("near", "near"));
    }

    private static List<Allocation> onMachines(int count) {
        return IntStream.range(0, count)
                .mapToObj(number -> onMachine(number, true))
                .toList();
    }

    private static Allocation onMachine(int number, boolean ready) {
        Allocation pod = Script.pod("p" + number, ready);
        return Allocation.builder(pod.name(), pod.host(), pod.origin())
                .driver(pod.driver())
                .autoAdvertise(true)
                .node("n" + number)
                .build();
    }
}
