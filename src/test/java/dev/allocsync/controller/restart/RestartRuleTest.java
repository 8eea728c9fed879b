package dev.allocsync.controller.restart;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Health;
import dev.allocsync.model.Install;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Reading;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.NullSource;

class RestartRuleTest {
    private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

    private Instant now = START.plusSeconds(100);
    private final RestartRule rule = new RestartRule(() -> now);

    /** Resolves a check at an interval of 100ms as the operator does, so that the limit's arithmetic is tested too. */
    private static Reading reading(String name, Origin origin, String checkRestart, @Nullable Health status) {
        WorkloadSpec spec = new KubernetesSerialization()
                .unmarshal(
                        "services: [{name: web, port: 80, checks: [{type: tcp, interval: 100ms, checkRestart: %s}]}]"
                                .formatted(checkRestart),
                        WorkloadSpec.class);
        Allocation allocation = Allocation.builder(name, new Network("192.0.2.1", Map.of(), ""), origin)
                .build();
        Check check = new Resolver(
                        Install.of("test", CheckTargets.DEFAULT, Set.of()), new WorkloadKey("shop", "web"), spec)
                .resolve(List.of(allocation))
                .instances()
                .findFirst()
                .orElseThrow()
                .checks()
                .get(0);
        return new Reading(allocation, "web", check, status, Duration.ZERO);
    }

    private static Reading reading(Origin origin, String checkRestart, @Nullable Health status) {
        return reading("web-0", origin, checkRestart, status);
    }

    private static Origin pod(String uid, @Nullable Instant startedAt) {
        return new Origin.Pod(uid, true, Map.of("app", true), "app", Set.of(), startedAt, true, false);
    }

    private void observe(String checkRestart, @Nullable Health status) {
        rule.observe("web-0", List.of(reading(pod("first", START), checkRestart, status)));
    }

    private void assertFiresAfter(long millis) {
        assertThat(rule.untilDue()).contains(Duration.ofMillis(millis));
        now = now.plusMillis(millis - 1);
        assertThat(rule.due()).isEmpty();
        now = now.plusMillis(1);
        assertThat(rule.due()).hasSize(1);
    }

    private void assertNeverFires() {
        assertThat(rule.untilDue()).isEmpty();
        now = now.plusSeconds(86400);
        assertThat(rule.due()).isEmpty();
    }

    @Test
    void aSparedPodIsDueAgainOnceItConsents() {
        Function<Set<Feature>, Reading> ill = consents -> reading(
                new Origin.Pod("uid", true, Map.of(), "app", consents, START, true, false),
                "{limit: 1}",
                Health.CRITICAL);
        rule.observe("web-0", List.of(ill.apply(Set.of())));
        now = now.plusSeconds(10);
        rule.reported(rule.due().get(0));
        assertThat(rule.due()).isEmpty();

        rule.observe("web-0", List.of(ill.apply(Set.of(Feature.RESTART))));

        assertThat(rule.due()).hasSize(1);
    }

    @Test
    void allocationsFallDueInTheOrderOfTheirIllnessAndLeaveOneByOne() {
        List<Reading> ill = Stream.of("c", "a", "b")
                .map(name -> reading(name, pod(name, START), "{limit: 1}", Health.CRITICAL))
                .toList();
        for (Reading reading : ill) {
            rule.observe(reading.allocation().name(), List.of(reading));
            now = now.plusMillis(1);
        }
        assertThat(rule.due()).isEqualTo(ill).allMatch(rule::isDue);

        rule.observe("a", List.of());
        rule.reported(ill.get(0));

        assertThat(rule.due()).containsExactly(ill.get(2));
        assertThat(ill).filteredOn(rule::isDue).containsExactly(ill.get(2));
    }

    @Test
    void allocationsThatFallIllAtOneInstantAreAllDue() {
        for (String name : List.of("a", "b")) {
            rule.observe(name, List.of(reading(name, pod(name, START), "{limit: 1}", Health.CRITICAL)));
        }
        assertThat(rule.due()).hasSize(2);
    }

    @Test
    void twoIllChecksOfOneAllocationMakeOneRestart() {
        Reading slow = reading(pod("first", START), "{limit: 9}", Health.CRITICAL);
        Check other = reading("other", pod("first", START), "{limit: 3}", null).check();
        Reading quick = new Reading(slow.allocation(), "web", other, Health.CRITICAL, Duration.ZERO);
        rule.observe("web-0", List.of(slow, quick));
        assertFiresAfter(200);
        now = now.plusSeconds(1);
        assertThat(rule.due()).containsExactly(quick);

        rule.reported(quick);
        assertNeverFires();

        assertThat(rule.observe("web-0", List.of(slow))).isTrue();
        assertThat(rule.due()).containsExactly(slow);
    }

    @Test
    void onlyANewIllnessAsksForALook() {
        List<Reading> ill = List.of(reading(pod("first", START), "{limit: 3}", Health.CRITICAL));
        List<Reading> well = List.of(reading(pod("first", START), "{limit: 3}", Health.PASSING));
        assertThat(Stream.of(well, ill, ill, well, ill).map(readings -> rule.observe("web-0", readings)))
                .containsExactly(false, true, false, false, true);
        assertThat(rule.isDue(ill.get(0))).isFalse();
    }

    @Test
    void aLimitOfThreeFiresAfterTwoIntervals() {
        observe("{limit: 3}", Health.CRITICAL);
        assertFiresAfter(200);
    }

    @ParameterizedTest
    @NullSource
    @EnumSource(names = "PASSING")
    void aPassOrAnUnknownStatusStartsTheCountAgain(Health pause) {
        observe("{limit: 3}", Health.CRITICAL);
        now = now.plusMillis(150);
        observe("{limit: 3}", pause);
        assertNeverFires();
        observe("{limit: 3}", Health.CRITICAL);
        assertFiresAfter(200);
    }

    @Test
    void aWarningCountsUnlessIgnored() {
        observe("{limit: 3, ignoreWarnings: true}", Health.WARNING);
        assertNeverFires();
        observe("{limit: 3}", Health.WARNING);
        now = now.plusMillis(150);
        observe("{limit: 3}", Health.CRITICAL);
        assertFiresAfter(50);
    }

    @Test
    void graceCountsFromTheContainersStart() {
        rule.observe("web-0", List.of(reading(pod("first", null), "{limit: 3, grace: 10s}", Health.CRITICAL)));
        assertNeverFires();
        rule.observe(
                "web-0",
                List.of(reading(pod("first", now.minusSeconds(4)), "{limit: 3, grace: 10s}", Health.CRITICAL)));
        assertFiresAfter(6200);
    }

    @Test
    void aListedAllocationHasItsGraceFromWhenItIsFirstSeen() {
        rule.observe("web-0", List.of(reading(new Origin.Listed(0), "{limit: 3}", Health.CRITICAL)));
        assertFiresAfter(1200);
    }

    @Test
    void theTimeBeforeAnAgentsFirstProbeDoesNotCount() {
        Reading unprobed = reading(pod("first", START), "{limit: 1}", Health.CRITICAL);
        rule.observe(
                "web-0",
                List.of(new Reading(
                        unprobed.allocation(), "web", unprobed.check(), Health.CRITICAL, Duration.ofSeconds(12))));
        assertFiresAfter(12_000);
    }

    @Test
    void itFiresOnceForAnIllnessAndAgainForTheNextOrForAReplacementOfTheSameName() {
        observe("{limit: 1}", Health.CRITICAL);
        rule.reported(rule.due().get(0));
        observe("{limit: 1}", Health.CRITICAL);
        assertNeverFires();

        observe("{limit: 1}", Health.PASSING);
        observe("{limit: 1}", Health.CRITICAL);
        rule.reported(rule.due().get(0));

        rule.observe("web-0", List.of(reading(pod("second", now), "{limit: 3}", Health.CRITICAL)));
        assertFiresAfter(1200);
    }

    @Test
    void anEditedRuleAppliesToTheIllnessUnderWayAndARemovedCheckEndsIt() {
        observe("{limit: 3}", Health.CRITICAL);
        now = now.plusMillis(100);
        observe("{limit: 6}", Health.CRITICAL);
        assertFiresAfter(400);

        rule.observe("web-0", List.of());
        assertNeverFires();
    }
}
