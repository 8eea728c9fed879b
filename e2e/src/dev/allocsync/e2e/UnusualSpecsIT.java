package dev.allocsync.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Specs that are rare or large, and no mistake. */
class UnusualSpecsIT {
    private static String times(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(joining(", "));
    }

    @InBothModes
    void whatNomadAcceptsIsAccepted(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {my_http: %d}}]
                services:
                  - name: LegacyWeb
                    port: my_http
                    meta: {external-source: nomad}
                    checks:
                      - {type: http, path: "status?x=a|b", interval: 1s, timeout: 1m}
                      - {type: tcp, path: /ignored, interval: 1s}
                      - {type: tcp, interval: 1s}
                      - {type: tcp, interval: 9000h, initialStatus: passing}
                """.formatted(app.port())).awaitReady();

        Instance instance = stage.await("LegacyWeb", "passing");
        assertThat(instance.service()).isEqualTo("LegacyWeb");
        assertThat(instance.meta()).containsEntry("external-source", "kubernetes");
        assertThat(instance.checks())
                .extracting(Instance.Check::name)
                .hasSize(4)
                .doesNotHaveDuplicates();
        assertThat(app.requests().get(0).target()).isEqualTo("/status?x=a|b");
    }

    @InBothModes
    void changingOnlyTheCaseOfANameKeepsTheInstance(Stage stage) {
        String spec = "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: %s}]}";
        Workload web = stage.apply("web", spec.formatted("casing")).awaitReady();
        String id = stage.instance("casing").id();

        web.apply(spec.formatted("Casing")).awaitReady();

        assertThat(stage.instances())
                .extracting(Instance::id, Instance::service)
                .containsExactly(tuple(id, "Casing"));
    }

    @InBothModes
    void theLongestNamesAndTheMostMetaAndChecksFitInConsul(Stage stage, Rig rig) {
        String service = "s".repeat(63);
        stage.apply("w".repeat(253), """
                allocations: [{name: %s, address: 127.0.0.1}]
                services: [{name: %s, port: %d, meta: {%s}, checks: [%s]}]
                """.formatted(
                                "a".repeat(253),
                                service,
                                rig.tcp().port(),
                                times(56, i -> "k%0127d: %s".formatted(i, "v".repeat(512))),
                                times(16, i -> "{type: tcp, interval: 1h}")))
                .awaitReady();

        assertThat(stage.instance(service).meta()).hasSizeGreaterThan(56);
        assertThat(stage.instance(service).checks()).hasSize(16);
    }

    @InBothModes
    void aHundredServicesRegisterAndTheStatusStaysSmall(Stage stage) {
        Workload wide = stage.apply(
                        "wide",
                        "{allocations: [{name: a, address: 127.0.0.1}], services: [%s]}"
                                .formatted(times(100, i -> "{name: s%062d}".formatted(i))))
                .awaitReady();

        assertThat(stage.instances()).hasSize(100);
        assertThat(wide.status().toString()).hasSizeLessThan(16 * 1024);
    }

    @EndToEnd
    void aTaggedAddressThatTheAgentRefusesIsNoOutage(Rig rig) {
        Stage stage = rig.shared(Mode.AGENT);
        Workload odd = stage.apply("odd", """
                allocations: [{name: a, address: 127.0.0.1}]
                services: [{name: odd, port: 80, taggedAddresses: {wan_ipv4: localhost}}]
                """);

        assertThat(odd.awaitNotReady("ConsulRefused")).contains("services[0]", "taggedAddresses", "wan_ipv4");
    }

    /** Only in catalog mode: an agent takes many seconds over as many writes. */
    @EndToEnd
    void aThousandAllocationsRegister(Stage stage) {
        stage.apply(
                        "long",
                        "{allocations: [%s], services: [{name: many, port: 80}]}"
                                .formatted(times(
                                        1000,
                                        i -> "{name: a%d, address: 127.0.%d.%d}".formatted(i, i / 250, i % 250 + 1))))
                .awaitReady();

        assertThat(stage.instances("many")).hasSize(1000);
    }

    @EndToEnd
    void moreThanTwentyThousandInstancesAreRefused(Stage stage) {
        Workload huge = stage.apply(
                "huge",
                "{allocations: [%s], services: [%s]}"
                        .formatted(
                                times(201, i -> "{name: a%d, address: 127.0.0.1}".formatted(i)),
                                times(100, i -> "{name: s%d}".formatted(i))));

        assertThat(huge.awaitNotReady("InvalidSpec")).contains("20,000");
        assertThat(stage.instances()).isEmpty();
    }

    @EndToEnd
    void whatCannotFitInTheHeapIsRefusedAndWhatIsRegisteredStays(Stage stage) {
        Workload huge = stage.apply("huge", "{allocations: [{name: a0, address: 127.0.0.1}], services: [{name: kept}]}")
                .awaitReady();
        String checks = times(16, i -> "{type: tcp, interval: 1h}");

        huge.apply("{allocations: [%s], services: [%s]}"
                .formatted(
                        times(1000, i -> "{name: a%d, address: 127.0.0.1}".formatted(i)),
                        times(20, i -> "{name: s%d, port: 1, checks: [%s]}".formatted(i, checks))));

        assertThat(huge.awaitNotReady("AllocationUnresolved")).containsPattern("resources.limits.memory to [0-9]+Mi");
        assertThat(stage.instances())
                .singleElement()
                .matches(instance -> instance.service().equals("kept"));
    }
}
