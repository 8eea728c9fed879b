package dev.allocsync.sync;

import static dev.allocsync.model.Health.CRITICAL;
import static dev.allocsync.model.Health.PASSING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Health;
import dev.allocsync.model.Verdict;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** In each story, p0 starts as the primary and p1 as a replica. */
class TagHandoverTest {
    private static final String DB =
            "{name: db, port: 80, checks: [{type: tcp, failuresBeforeCritical: 3, setsTag: primary}]}";

    private Script script = Script.setup().start();

    @BeforeEach
    void elect() {
        script.edit("db", DB, Script.pods(2));
        answer("p0", PASSING);
        answer("p1", CRITICAL);
        script.settle();
        assertThat(holders()).containsExactly("db/p0");
    }

    @Test
    void theHolderIsProbedAgainAndItsLossIsWrittenFirst() {
        answer("p1", PASSING);
        assertThat(script.writes()).isEmpty();
        assertThat(running("p0"))
                .extracting(probe -> probe.probe().schedule().failuresBeforeCritical())
                .containsExactly(3, 0);

        tell(running("p0").get(1), Verdict.known(CRITICAL, "refused"));
        assertThat(script.writes()).containsExactly("SetHealth db/p0 passing");
        script.finish(0);
        assertThat(holders()).isEmpty();
        script.settle();

        assertThat(holders()).containsExactly("db/p1");
        assertThat(running("p0")).extracting(Effect.StartProbe::status).containsExactly(CRITICAL);
        assertThat(script.status("db").checks().failure()).isEmpty();
    }

    @Test
    void ifTwoPassBothHaveTheTag() {
        answer("p1", PASSING);
        answer("p0", PASSING);
        script.settle();

        assertThat(holders()).containsExactlyInAnyOrder("db/p0", "db/p1");
        assertThat(script.seen(Effect.News.class))
                .extracting(Effect.News::message)
                .contains("\"p1\" gains the tag \"primary\" of db, so 2 instances have it");
    }

    @Test
    void aHolderOfAnotherWorkloadIsProbedAgainToo() {
        script.edit("vms", DB, List.of(Script.listed("vm", "127.0.0.251")));
        answer("vm", PASSING);
        script.settle();
        assertThat(holders()).containsExactly("db/p0");

        answer("p0", CRITICAL);
        script.settle();
        assertThat(holders()).containsExactly("db/vm");
    }

    @Test
    void aLossThatCannotBeWrittenDelaysTheGainOnlyForAWhile() {
        answer("p0", CRITICAL);
        answer("p1", PASSING);
        script.pass(Duration.ofSeconds(9));
        script.fail(0, ConsulFailure.Kind.REFUSED);
        assertThat(script.writes()).isEmpty();
        script.pass(Duration.ofSeconds(1));

        assertThat(String.join(", ", script.writes())).contains("SetHealth db/p1");
    }

    @Test
    void afterARestartTheTagsStandUntilTheFirstResult() {
        script = Script.setup().on(script.consul).start();
        script.edit("db", DB, Script.pods(2));
        script.settle();
        assertThat(script.seen(Effect.Write.class)).isEmpty();

        answer("p0", CRITICAL);
        script.settle();
        assertThat(holders()).isEmpty();
    }

    @Test
    void aCheckThatCannotStartKeepsTheTagAndSaysSo() {
        tell(running("p0").get(0), Verdict.unknown(PASSING, "no Secret"));

        assertThat(script.writes()).isEmpty();
        assertThat(script.status("db").checks().doubt()).contains("\"primary\"", "p0", "no Secret");
    }

    @Test
    void theTagFollowsARenameButNotANewAddress() {
        String renamed = DB.replace("db", "sql");
        script.edit("db", renamed, Script.pods(2));
        script.settle();
        assertThat(holders()).containsExactly("sql/p0");

        script.podChanges(
                "db",
                renamed,
                Script.pod("p0", true).toBuilder()
                        .driver(Script.pod("p7", true).driver())
                        .build());
        script.settle();
        assertThat(holders()).isEmpty();
    }

    @Test
    void anEntryThatTheSpecCannotBeAppliedToStillLosesItsTag() {
        script.edit("db", DB.replace("80", "missing"), Script.pods(2));
        answer("p0", CRITICAL);
        answer("p1", PASSING);
        script.settle();

        assertThat(holders()).containsExactly("db/p1");
    }

    /** One member at a time is the primary, at least until it has the tag. Results and writes come in any order. */
    @Test
    void theTagEndsOnThePrimaryAndNeverHasTwoHolders() {
        SplittableRandom random = new SplittableRandom(1);
        script.edit("db", DB, Script.pods(4));
        script.pass(Duration.ofMillis(100));
        String primary = "p0";
        for (int turn = 0; turn < 400; turn++) {
            String member = "p" + random.nextInt(4);
            int choice = random.nextInt(10);
            if (choice == 0 && holders().contains("db/" + primary)) {
                primary = member;
            } else if (choice < 6) {
                answer(member, member.equals(primary) ? PASSING : CRITICAL);
            } else if (!script.writes().isEmpty()) {
                script.finish(random.nextInt(script.writes().size()));
            }
            assertThat(holders()).as("at turn %d", turn).hasSizeLessThan(2);
        }
        for (int i = 0; i < 8; i++) {
            answer("p" + i % 4, primary.equals("p" + i % 4) ? PASSING : CRITICAL);
            script.settle();
        }
        assertThat(holders()).containsExactly("db/" + primary);
    }

    private void answer(String allocation, Health status) {
        running(allocation).forEach(probe -> tell(probe, Verdict.known(status, "found")));
    }

    private void tell(Effect.StartProbe probe, Verdict verdict) {
        script.step(new Input.Probed(probe.workload(), probe.allocation(), probe.checkId(), verdict));
    }

    private List<Effect.StartProbe> running(String allocation) {
        Map<String, Effect.StartProbe> probes = new LinkedHashMap<>();
        for (Effect effect : script.effects) {
            if (effect instanceof Effect.StartProbe start && start.allocation().equals(allocation)) {
                probes.put(start.checkId(), start);
            } else if (effect instanceof Effect.StopProbe stop) {
                probes.remove(stop.checkId());
            }
        }
        return List.copyOf(probes.values());
    }

    private List<String> holders() {
        return script.consul.entries().stream()
                .filter(entry -> entry.definition().tags().contains("primary"))
                .map(entry -> entry.definition().name() + "/" + entry.allocation())
                .toList();
    }
}
