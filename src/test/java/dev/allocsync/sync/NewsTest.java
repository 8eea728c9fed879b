package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Entry;
import dev.allocsync.model.FailingCheck;
import dev.allocsync.model.Health;
import dev.allocsync.model.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NewsTest {
    private static final String WEB = "{name: web}";

    private final Script script = Script.setup().start();

    @Test
    void scalingUpOnePodAtATimeIsToldInAFewLines() {
        script.edit("web", WEB, List.of());
        for (Allocation pod : Script.pods(200)) {
            script.podChanges("web", WEB, pod);
            script.settle();
            script.pass(Duration.ofMillis(100));
        }
        script.pass(Duration.ofSeconds(30));

        assertThat(messages())
                .hasSizeLessThan(8)
                .startsWith("Registered web: 1 instance (p0)", "Registered web: 9 instances (p1, p2, p3 and 6 more)");
        assertThat(messages().stream()
                        .mapToInt(line -> Integer.parseInt(line.split(" ", 4)[2]))
                        .sum())
                .isEqualTo(200);
    }

    @Test
    void anInstanceThatFailsFromTheStartIsToldOnce() {
        script.edit("web", "{name: web, port: 80, checks: [{type: tcp, name: up}]}", Script.pods(1));
        script.probe("p0", Health.CRITICAL);
        script.settle();
        script.pass(Duration.ofSeconds(30));

        assertThat(messages())
                .filteredOn(line -> line.startsWith("Failing"))
                .singleElement(STRING)
                .startsWith("Failing web: 1 instance (p0): check \"up\" is critical");
    }

    @Test
    void aCheckThatFlapsForTenMinutesIsToldTwiceAMinuteAndHoldsUpNoOtherNews() {
        script.edit("web", WEB, Script.pods(2));
        script.settle();
        for (int second = 0; second < 600; second++) {
            script.podChanges("web", WEB, Script.pod("p0", second % 2 == 1));
            script.settle();
            script.pass(Duration.ofSeconds(1));
        }

        assertThat(messages())
                .filteredOn(line -> line.startsWith("Failing"))
                .hasSizeBetween(20, 25)
                .last()
                .isEqualTo(
                        "Failing web: 1 instance (p0), 15 times: check \"Kubernetes readiness\" is critical: Not ready");
        script.podGoes("web", "p1");
        script.settle();
        assertThat(messages()).last().isEqualTo("Removed web: 1 instance (p1): the allocation is gone");
    }

    @Test
    void theOldestTwentyAreListedAndAFormerLeadersTimesStand() {
        Instant longAgo = Instant.EPOCH.minusSeconds(60);
        script.step(new Input.Recall(
                Script.key("web"),
                List.of(new FailingCheck(
                        "p29", "web", "Kubernetes readiness", Health.CRITICAL, longAgo, "Not ready"))));
        registered(30).forEach(script.consul::put);
        script.pass(Duration.ofSeconds(30));
        script.answerReads();

        script.edit("web", WEB, unready(30));

        assertThat(script.status("web").checks().failing())
                .hasSize(20)
                .first()
                .extracting(FailingCheck::allocation, FailingCheck::since)
                .containsExactly("p29", longAgo);
        assertThat(messages()).isEmpty();
    }

    @Test
    void aNewCauseIsWrittenButNotTheFirstWordsOfANewLeader() {
        script.edit("web", "{name: web, port: http, checks: [{type: tcp}]}", Script.pods(1));
        script.settle();
        Effect.StartProbe probe = Iterables.getOnlyElement(script.seen(Effect.StartProbe.class));
        Consumer<Verdict> finds = verdict ->
                script.step(new Input.Probed(probe.workload(), probe.allocation(), probe.checkId(), verdict));
        finds.accept(Verdict.known(Health.CRITICAL, "refused"));
        script.settle();

        finds.accept(Verdict.known(Health.CRITICAL, "refused, in other words"));
        assertThat(script.writes()).isEmpty();

        finds.accept(new Verdict(Health.CRITICAL, "secret output", true, "exit code 2", true));
        assertThat(script.writes()).containsExactly("SetHealth web/p0 critical");
        assertThat(script.status("web").checks().failing())
                .extracting(FailingCheck::cause)
                .containsExactly("exit code 2");
    }

    private static List<Entry> registered(int count) {
        Script former = Script.setup().start();
        former.edit("web", WEB, unready(count));
        former.settle();
        return former.consul.entries();
    }

    private static List<Allocation> unready(int count) {
        return IntStream.range(0, count)
                .mapToObj(number -> Script.pod("p" + number, false))
                .toList();
    }

    private List<String> messages() {
        return Lists.transform(script.seen(Effect.News.class), Effect.News::message);
    }
}
