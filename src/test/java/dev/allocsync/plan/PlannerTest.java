package dev.allocsync.plan;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Iterables;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Verdict;
import dev.allocsync.resolve.Specs;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlannerTest {
    private static final String TWO_CHECKS =
            "{name: web, port: http, checks: [{name: a, type: tcp}, {name: b, type: http}]}";

    private final Catalog catalog = new Catalog();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {name: api, port: http, checks: [{name: a, type: tcp}, {name: b, type: http}]}  | PASSING WARNING
            {name: web, port: http, checks: [{name: a, type: tcp, interval: 1s}]}           | PASSING
            {name: web, port: http, checks: [{name: a, type: tcp}, {name: c, type: grpc}]}  | PASSING WARNING
            {name: web, port: 8080, checks: [{name: a, type: tcp}]}                         | PASSING
            {name: web, port: http, checks: [{name: c, type: tcp, initialStatus: critical}]} | CRITICAL
            {name: web, port: admin, checks: [{name: a, type: tcp}]}                        | CRITICAL
            {name: web, port: http, addressMode: driver, checks: [{name: c, type: tcp}]}    | CRITICAL
            """)
    void aNewCheckInheritsOnlyAtTheSameAddressAndPort(String edited, String statuses) {
        catalog.sync(Specs.service(TWO_CHECKS));
        catalog.setHealth(name -> name.equals("a") ? Health.PASSING : Health.WARNING);

        catalog.sync(Specs.service(edited));

        assertThat(catalog.only().checks().stream()
                        .map(check -> check.status().name())
                        .collect(joining(" ")))
                .isEqualTo(statuses);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''      | 1s | {name: third, port: http, checks: [{name: a, type: tcp, interval: 1s}]}
            refused | 1s | {name: third, port: http, checks: [{name: a, type: tcp, interval: 1s}]}
            refused | 1s | {name: third, port: http, checks: [{name: a, type: tcp, interval: 3s}]}
            ''      | 2s | {name: third, port: http, checks: [{name: a, type: tcp, interval: 3s}]}
            ''      | 2s | {name: third, port: http, checks: [{name: b, type: http}]}
            refused | 1s | {name: first, port: http, checks: [{name: a, type: tcp, interval: 1s}]}
            """)
    void anEditAfterARenameThatWasCutShortLeavesNoGap(String oldOutput, String secondInterval, String edited) {
        String service = "{name: %s, port: http, checks: [{name: a, type: tcp, interval: %s}]}";
        catalog.sync(Specs.service(service.formatted("first", "1s")));
        Entry first = catalog.only();
        String checkId = first.checks().get(0).id();
        catalog.sync(Specs.service(service.formatted("second", secondInterval)));
        catalog.setHealth(name -> Health.PASSING);
        catalog.put(first.withChecks(List.of(new Entry.CheckState(checkId, "a", Health.CRITICAL, oldOutput, "", 0))));
        catalog.verdicts.put(checkId, Verdict.unknown(Health.CRITICAL, ""));

        catalog.sync(Specs.service(edited));

        assertThat(catalog.only().health()).isEqualTo(Health.PASSING);
    }

    @Test
    void aFailingCheckInheritsNothingFromAnotherProbeOnItsPort() {
        String services =
                "allocations: [{name: a, address: 127.0.0.1}]\nservices: [{name: %s, port: 1, checks: [{name: up, type: tcp}]}, {name: %s, port: 1, checks: [{name: primary, type: http}]}]";
        catalog.sync(Specs.resolve(services.formatted("db", "db-primary")));
        catalog.setHealth(name -> name.equals("up") ? Health.PASSING : Health.CRITICAL);

        catalog.sync(Specs.resolve(services.formatted("sql", "sql-primary")));

        assertThat(catalog.entries())
                .extracting(entry -> entry.definition().name(), Entry::health)
                .containsExactlyInAnyOrder(tuple("sql", Health.PASSING), tuple("sql-primary", Health.CRITICAL));
    }

    @Test
    void tlsSkipVerifyAloneIsWrittenToAnAgentWhileTheCheckStillPasses() {
        String service = "{name: web, port: http, checks: [{type: http, tlsSkipVerify: %b}]}";
        catalog.sync(Specs.service(service.formatted(false)));
        catalog.setHealth(name -> Health.PASSING);
        Desired edited = Specs.service(service.formatted(true));
        assertThat(catalog.plan(edited).registrations()).as("on a catalog node").isEmpty();

        catalog.isAgent = true;
        assertThat(catalog.plan(edited).registrations()).as("after an upgrade").isEmpty();

        catalog.edited = Set.of(
                edited.instances().findFirst().orElseThrow().checks().get(0).id());

        assertThat(catalog.plan(edited).registrations())
                .extracting(change -> change.entry().health())
                .containsExactly(Health.PASSING);
    }

    @Test
    void aBrokenSpecKeepsAPodAndItsReadinessUntilItMoves() {
        String broken = "services: [{name: web, port: htp}]";
        catalog.sync(Specs.resolve("services: [{name: web, port: http}]", Specs.pod("127.0.0.9", true)));

        catalog.sync(Specs.resolve(broken, Specs.pod("127.0.0.9", false)));
        assertThat(catalog.only().health()).isEqualTo(Health.CRITICAL);

        catalog.sync(Specs.resolve(broken, Specs.pod("127.0.0.10", true)));
        assertThat(catalog.entries()).isEmpty();
    }

    @Test
    void aRenameThatConsulRefusesKeepsTheOldName() {
        catalog.sync(Specs.service("{name: web}"));
        catalog.blocked = instance -> true;

        assertThat(catalog.plan(Specs.service("{name: api}")).isEmpty()).isTrue();
    }

    @Test
    void aReadinessCheckIsNotWrittenForItsOutput() {
        Desired desired = Specs.resolve("services: [{name: web}]", Specs.pod("127.0.0.9", false));
        catalog.sync(desired);
        catalog.setHealth(name -> Health.CRITICAL);

        assertThat(catalog.plan(desired).isEmpty()).isTrue();
    }

    @Test
    void anEntryThatAwaitsItsEditOrItsSuccessorKeepsItsHealthUpToDate() {
        catalog.sync(
                Specs.resolve("services: [{name: web, port: 1}, {name: old, port: 2}]", Specs.pod("127.0.0.9", true)));

        Plan plan = catalog.plan(Specs.resolve(
                "services: [{name: web, port: 1, tags: [a]}, {name: new, port: 2}]", Specs.pod("127.0.0.9", false)));

        assertThat(plan.health())
                .extracting(
                        change -> change.entry().definition().name(),
                        change -> change.entry().health())
                .containsExactlyInAnyOrder(tuple("web", Health.CRITICAL), tuple("old", Health.CRITICAL));
    }

    @Test
    void anEntryAtAnAddressThatThePodHasLeftNeverTakesItsReadiness() {
        catalog.sync(Specs.resolve("services: [{name: web}]", Specs.pod("127.0.0.9", false)));

        assertThat(catalog.plan(Specs.resolve("services: [{name: web}]", Specs.pod("127.0.0.10", true)))
                        .health())
                .isEmpty();
    }

    @Test
    void onlyAKnownChangeOfStatusIsWritten() {
        Desired desired = Specs.service(TWO_CHECKS);
        catalog.sync(desired);
        List<Entry.CheckState> checks = catalog.only().checks();
        catalog.verdicts.put(checks.get(0).id(), Verdict.known(Health.CRITICAL, "refused"));
        catalog.sync(desired);
        assertThat(catalog.only().checks().get(0).output()).isEqualTo("refused");

        catalog.verdicts.put(checks.get(0).id(), Verdict.known(Health.CRITICAL, "other words"));
        catalog.verdicts.put(checks.get(1).id(), Verdict.unknown(Health.PASSING, ""));
        assertThat(catalog.plan(desired).isEmpty()).isTrue();

        catalog.verdicts.put(checks.get(1).id(), Verdict.known(Health.PASSING, ""));
        assertThat(Iterables.getOnlyElement(catalog.plan(desired).health()).changed())
                .extracting(Entry.CheckState::name)
                .containsExactly("b");
    }
}
