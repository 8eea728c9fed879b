package dev.allocsync.sync;

import static dev.allocsync.sync.Script.NODE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.SyncedService;
import dev.allocsync.sim.FakeConsul;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class WatchesTest {
    private static final String WEB = "{name: web, port: http, tags: [k8s]}";
    private static final Duration RESYNC = Duration.ofSeconds(31);

    private final FakeConsul consul = new FakeConsul();

    @Test
    void theOperatorsOwnWritesStartNoWatch() {
        Script script = registered();

        script.podChanges("web", WEB, Script.pod("p0", false));
        Script.run(RESYNC, script);
        script.edit("web", "{name: other, port: http}", Script.pods(2));
        Script.run(RESYNC, script);

        assertThat(script.seen(Effect.StartWatch.class)).isEmpty();
    }

    @Test
    void aRegistrationThatLandsLateIsRemovedAtOnceAndTheWatchEndsFiveMinutesLater() {
        Script script = Script.setup().on(consul).start();
        script.edit("web", WEB, Script.pods(1));
        Effect.Write late = script.pending(Effect.Write.class).get(0);
        script.fail(0, ConsulFailure.Kind.UNAVAILABLE);
        script.podGoes("web", "p0");
        Script.run(Duration.ofSeconds(22), script);
        assertThat(script.seen(Effect.StartWatch.class)).containsExactly(new Effect.StartWatch(NODE));

        consul.apply(List.of(late.items().get(0).change()), NODE);
        wake(script);

        assertThat(script.instances()).isEmpty();
        Script.run(Duration.ofSeconds(299), script);
        assertThat(script.seen(Effect.StopWatch.class)).isEmpty();
        Script.run(Duration.ofSeconds(2), script);
        assertThat(script.seen(Effect.StopWatch.class)).hasSize(1);
    }

    @Test
    void aSecondDeletionIsRepairedAtOnceAndReportedUntilTheyStop() {
        Script script = registered();
        consul.entries().forEach(consul::remove);
        Script.run(RESYNC, script);
        assertThat(script.seen(Effect.StartWatch.class)).hasSize(1);
        assertThat(script.status("web").notices()).isEmpty();

        consul.entries().forEach(consul::remove);
        wake(script);

        assertThat(script.instances()).containsExactly("web/p0 passing");
        assertThat(script.status("web").notices()).singleElement().asString().contains("deletes instances of web");
        Script.run(Duration.ofMinutes(5), script);
        assertThat(script.status("web").notices()).isEmpty();
    }

    @Test
    void aSyncerWithTheSameNameAndTagIsWatchedForBeforeItDeletesAndIsNamed() {
        consul.addSynced(new SyncedService("k8s-sync", "web", "k8s"));
        Script script = registered();
        assertThat(script.seen(Effect.StartWatch.class)).hasSize(1);

        consul.entries().forEach(consul::remove);
        wake(script);

        assertThat(script.seen(Effect.News.class))
                .filteredOn(Effect.News::isWarning)
                .singleElement()
                .satisfies(news -> assertThat(news.message()).contains("consul-k8s", "k8s-sync", "k8sTag"));
    }

    @Test
    void aSyncerWithAnotherTagOrNameIsNoThreat() {
        consul.addSynced(new SyncedService("k8s-sync", "web", "east"));
        consul.addSynced(new SyncedService("k8s-sync", "cart", "k8s"));
        Script script = registered();

        Script.run(RESYNC, script);

        assertThat(script.seen(Effect.StartWatch.class)).isEmpty();
    }

    @Test
    void theSuccessorToALostLeaderWatchesForItsLastWrites() {
        Script script = Script.setup().elected(consul, "c1").start();

        script.lead("one", 1, Duration.ofDays(1));
        script.answerAll();

        assertThat(script.seen(Effect.StartWatch.class)).hasSize(1);
    }

    private Script registered() {
        Script script = Script.setup().on(consul).start();
        script.edit("web", WEB, Script.pods(1));
        script.settle();
        return script;
    }

    private static void wake(Script script) {
        script.pass(Duration.ofMillis(1));
        script.step(new Input.LocationChanged(NODE));
        script.settle();
    }
}
