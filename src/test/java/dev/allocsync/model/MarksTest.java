package dev.allocsync.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.resolve.Specs;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The marks are stored in users' Consul. If one of these values changes, an upgrade registers everything again. */
class MarksTest {
    private static final String ID = "_allocsync-web-web-0-3f6bf787a51f2573259c7ec6";

    @Test
    void aPlainInstanceKeepsItsMarks() {
        Instance instance = Specs.only(Specs.resolve("""
                allocations: [{name: Web.0, address: 127.0.0.1, ports: {http: 8080}}]
                services:
                  - {name: Web, port: http, tags: [a, b], checks: [{name: alive, type: http, path: /health}, {type: tcp}]}
                """));

        assertThat(instance.id()).isEqualTo(ID);
        assertThat(instance.checks())
                .extracting(Check::id)
                .containsExactly(ID + ".f513068c84ace08a659b7bb0", ID + ".6e97b86eec854b4ba37c5638");
        assertThat(instance.definition().meta())
                .isEqualTo(Map.of(
                        "external-source", "kubernetes",
                        "allocsync-cluster", "c1",
                        "allocsync-workload", "shop/web",
                        "allocsync-allocation", "Web.0",
                        "allocsync-definition", "640be2fd7698910057fe975e"));
    }

    @Test
    void anInstanceWithEveryFieldKeepsItsMarks() {
        Instance instance = Specs.only(Specs.service("""
                {name: web, port: 8080, address: 127.0.0.7, meta: {a: b}, enableTagOverride: true,
                 weights: {passing: 5, warning: 0}, taggedAddresses: {wan: "example.test:443"},
                 checks: [
                   {type: http, protocol: https, method: POST, header: {X-A: [b, c]}, body: x, tlsSkipVerify: true,
                    tlsServerName: n, interval: 1m, timeout: 1s, successBeforePassing: 2, failuresBeforeWarning: 2,
                    failuresBeforeCritical: 3},
                   {type: grpc, grpcService: s, grpcUseTLS: true}, {type: tcp}, {type: tcp}]}"""));

        assertThat(instance.id()).isEqualTo("_allocsync-web-web-0-436091b330580a3274a9bcc6");
        assertThat(instance.definition().meta()).containsEntry("allocsync-origin", "127.0.0.1");
        assertThat(Stream.concat(
                        Stream.of(instance.definition().hashMark()),
                        instance.checks().stream().map(check -> Marks.hashOf(check.id()))))
                .containsExactly(
                        "3c627570f8532110785830df",
                        "902f1fe1503762fdab4e08a1",
                        "4b6ec720ed9dc7868ca3aaa7",
                        "7b7979491462fa0d1ae38ea1",
                        "a956c01917a88eb6bb3b5616");
    }

    @Test
    void theReadinessCheckKeepsItsId() {
        Instance instance = Specs.only(Specs.resolve("services: [{name: web}]", Specs.pod("127.0.0.9", true)));

        assertThat(instance.checks())
                .extracting(Check::id)
                .containsExactly(instance.id() + ".847072eb7fc8135b857ecdba");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "interval: 10000ms, timeout: 2s",
                "method: GET, path: /, protocol: http",
                "initialStatus: passing, onUpdate: ignore",
                "checkRestart: {limit: 3}",
                "port: http, addressMode: host",
                "successBeforePassing: 1",
                "grpcService: x, tlsSkipVerify: true"
            })
    void whatDoesNotChangeTheProbeChangesNoId(String fields) {
        assertThat(Specs.only(Specs.service("{name: web, port: http, checks: [{type: http, " + fields + "}]}"))
                        .checks()
                        .get(0)
                        .id())
                .isEqualTo(Specs.only(Specs.service("{name: web, port: http, checks: [{type: http}]}"))
                        .checks()
                        .get(0)
                        .id());
    }

    @Test
    void aNumberAndItsTextAreOnePort() {
        assertThat(Specs.only(Specs.service("{name: web, port: \"8080\"}")))
                .isEqualTo(Specs.only(Specs.service("{name: web, port: 8080}")));
    }

    @Test
    void onlyChecksOfOurFormAreOurs() {
        assertThat(Stream.of(
                                ID + "." + "a".repeat(24),
                                ID + ".mine",
                                "_service_maintenance:" + ID,
                                ID + "." + "z".repeat(24))
                        .map(check -> Marks.isOurCheck(ID, check)))
                .containsExactly(true, false, false, false);
    }
}
