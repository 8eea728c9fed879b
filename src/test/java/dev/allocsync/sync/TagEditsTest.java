package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Edits of a workload whose check sets a tag. Only the primary passes a check, and only one whose path starts with /role. */
class TagEditsTest {
    private static final String SPEC =
            "{podSelector: {matchLabels: {app: blue}}, services: [{name: db, port: 80, checks: [{type: http, path: /role, setsTag: primary}]}]}";

    private Reconciler db = new Reconciler(Script.setup().batchSize(64).start());

    @BeforeEach
    void elect() {
        db.apply(SPEC);
        Stream.of("blue-0", "blue-1", "blue-2", "green-0", "green-1").forEach(name -> db.pod(Script.pod(name, true)));
        settle("blue-0");
        assertThat(tags()).containsExactly("primary.db blue-0");
    }

    @Test
    void aMistypedCheckIsHeldWhileTheOldOneFollowsAFailoverAndARestart() {
        db.apply(SPEC.replace("/role", "/typo"));
        settle("blue-0");
        assertThat(tags()).containsExactly("primary.db blue-0");
        assertThat(db.problems())
                .singleElement(STRING)
                .startsWith(
                        "Held services[0].checks[0].setsTag: no passing instance would have this tag under the new spec: check \"http check\" would take the tag from \"blue-0\"");

        settle();
        db = db.restart();
        settle();
        settle("blue-1");

        assertThat(tags()).containsExactly("primary.db blue-1");
        assertThat(db.problems()).singleElement(STRING).startsWith("Held");
    }

    @Test
    void aCheckThatThePrimaryPassesTakesOverWithNoWrite() {
        int writes = db.script.seen(Effect.Write.class).size();

        db.apply(SPEC.replace("/role", "/role/v2"));
        settle("blue-0");

        assertThat(db.problems()).isEmpty();
        assertThat(db.script.status("web").progress()).isEqualTo(SyncStatus.Progress.DONE);
        assertThat(db.script.seen(Effect.Write.class)).hasSize(writes);
    }

    @Test
    void aSwitchToOtherPodsWaitsUntilOneOfThemIsThePrimary() {
        db.apply(SPEC.replace("blue", "green"));
        settle("blue-0");
        assertThat(tags()).containsExactly("primary.db blue-0");
        assertThat(db.problems()).singleElement(STRING).startsWith("Held services[0].checks[0].setsTag");

        settle("green-1");

        assertThat(tags()).containsExactly("primary.db green-1");
        assertThat(db.script.instances()).containsExactlyInAnyOrder("db/green-0 passing", "db/green-1 passing");
    }

    @Test
    void renamesAndARemovalAreNotHeld() {
        db.apply(SPEC.replace("db", "sql"));
        settle("blue-0");
        assertThat(tags()).containsExactly("primary.sql blue-0");

        db.apply(SPEC.replace("primary", "leader"));
        settle("blue-0");
        assertThat(tags()).containsExactly("leader.db blue-0");

        db.apply(SPEC.replaceAll("checks: .*?]", "checks: []"));
        settle("blue-0");
        assertThat(tags()).isEmpty();
        assertThat(db.problems()).isEmpty();
    }

    @Test
    void withNoHolderAnEditTakesOverAtOnce() {
        settle();

        db.apply(SPEC.replace("/role", "/typo"));
        settle("blue-0");

        assertThat(db.problems()).isEmpty();
        assertThat(tags()).isEmpty();
    }

    private void settle(String... primaries) {
        for (int round = 0; round < 5; round++) {
            db.script.probeRunning(probe -> List.of(primaries).contains(probe.allocation())
                            && ((Probe.Http) probe.probe()).path().startsWith("/role")
                    ? Health.PASSING
                    : Health.CRITICAL);
            db.script.pass(Duration.ofMillis(100));
            db.script.settle();
            db.reconcile();
        }
        db.script.settle();
    }

    private List<String> tags() {
        return db.script.consul.entries().stream()
                .flatMap(entry -> entry.definition().tags().stream()
                        .map(tag -> tag + "." + entry.definition().name() + " " + entry.allocation()))
                .toList();
    }
}
