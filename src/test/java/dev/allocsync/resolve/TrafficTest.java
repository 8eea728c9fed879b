package dev.allocsync.resolve;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Resolved;
import dev.allocsync.source.Caches;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TrafficTest {
    private static final String PODS = "podSelector: {matchLabels: {app: web}}\nservices: [{name: web, port: 80}]\n";

    private static Desired ofPod(String annotations, String spec) {
        Caches caches = new Caches();
        caches.pod("web-0", "labels: {app: web}, annotations: {" + annotations + "}", "127.0.0.1", true, false);
        return caches.resolve(spec);
    }

    private static List<String> reasonsOf(Desired desired) {
        return desired.instances()
                .map(instance -> instance.checks().stream()
                        .filter(check -> MaintenanceCheck.hasId(check.id()))
                        .map(check -> ((Probe.Fixed) check.probe()).output())
                        .collect(joining()))
                .toList();
    }

    @Test
    void anAllocationsOwnReasonComesBeforeTheWorkloads() {
        String spec = """
                allocations: [{name: a, address: 127.0.0.1, maintenance: "disk $(label.x)"}, {name: b, address: 127.0.0.2}]
                services: [{name: web}]
                """;

        assertThat(reasonsOf(Specs.resolve(spec))).containsExactly("disk $(label.x)", "");
        assertThat(reasonsOf(Specs.resolve(spec + "maintenance: move"))).containsExactly("disk $(label.x)", "move");
    }

    @Test
    void aDrainOrAWeightChangesNoId() {
        Instance plain = Specs.only(ofPod("allocsync.dev/maintenance: ''", PODS));
        Instance drained = Specs.only(ofPod("allocsync.dev/maintenance: why", PODS));
        Instance heavy = Specs.only(ofPod("allocsync.dev/weight: ' 7 '", PODS));

        assertThat(drained.definition()).isEqualTo(plain.definition());
        assertThat(drained.checks())
                .containsAll(plain.checks())
                .hasSize(plain.checks().size() + 1);
        assertThat(heavy.definition().passingWeight()).isEqualTo(7);
        assertThat(heavy.checks()).isEqualTo(plain.checks());
        assertThat(List.of(drained.id(), heavy.id())).containsOnly(plain.id());
    }

    @Test
    void weightsGoFromTheAllocationToTheCanaryToTheServiceFieldByField() {
        Desired desired = Specs.resolve("""
                allocations:
                  - {name: a, address: 127.0.0.1}
                  - {name: b, address: 127.0.0.1, canary: true}
                  - {name: c, address: 127.0.0.1, canary: true, weight: 5}
                services: [{name: web, weights: {passing: 9, warning: 3}, canaryWeights: {passing: 1}}]
                """);

        assertThat(desired.instances().map(Instance::definition))
                .extracting(Definition::passingWeight, Definition::warningWeight)
                .containsExactly(tuple(9, 3), tuple(1, 3), tuple(5, 3));
    }

    @ParameterizedTest
    @ValueSource(strings = {"abc", "0", "-1", "65536", "1.5", "10%"})
    void aBadWeightIsReportedAndIgnored(String weight) {
        Desired desired = ofPod("allocsync.dev/maintenance: why, allocsync.dev/weight: '" + weight + "'", PODS);

        assertThat(desired.allProblems()).singleElement().satisfies(problem -> {
            assertThat(problem.reason()).isEqualTo(Reason.ALLOCATION_UNRESOLVED);
            assertThat(problem.message())
                    .startsWith("allocsync.dev/weight: allocation \"web-0\" has the weight \"" + weight);
        });
        assertThat(desired.allocations())
                .extracting(Resolved::held, Resolved::maintenance)
                .containsExactly(tuple(false, "why"));
        assertThat(desired.instances())
                .extracting(one -> one.definition().passingWeight())
                .containsExactly(1);
    }

    @Test
    void aMistakeInOneServiceKeepsNoOtherFromBeingDrained() {
        Desired desired = ofPod(
                "",
                "{podSelector: {matchLabels: {app: web}}, maintenance: move, services: [{name: web}, {name: a b}]}");

        assertThat(reasonsOf(desired)).containsExactly("move");
        assertThat(desired.allocations())
                .extracting(Resolved::held, Resolved::maintenance)
                .containsExactly(tuple(true, "move"));
    }
}
