package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.function.Function;

class PortsIT {
    @InBothModes
    void movingAServiceTakesAlongOnlyTheChecksWithoutAPortOfTheirOwn(Stage stage, Rig rig) {
        HttpTarget x = rig.http();
        HttpTarget y = rig.http();
        Function<String, String> servedOn = label -> """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {"x": %d, "y": %d}}]
                services:
                  - name: web
                    port: "%s"
                    checks:
                      - {name: pinned, type: http, port: "x", path: /pinned, interval: 1s}
                      - {name: following, type: http, path: /following, interval: 1s}
                """.formatted(x.port(), y.port(), label);
        Workload web = stage.apply("web", servedOn.apply("x"));
        Instance before = stage.await("web", "passing");
        assertThat(before.port()).isEqualTo(x.port());
        assertThat(y.requests()).isEmpty();

        web.apply(servedOn.apply("y")).awaitReady();

        Instance after = stage.await("web", "passing");
        assertThat(after.port()).isEqualTo(y.port());
        assertThat(after.checkIds()).hasSize(2).doesNotContainAnyElementsOf(before.checkIds());
        assertThat(y.requests()).extracting(request -> request.uri().getPath()).containsOnly("/following");
        x.awaitProbes(1);
        int seen = x.requests().size();
        x.awaitProbes(2);
        assertThat(x.requests().stream().skip(seen))
                .extracting(request -> request.uri().getPath())
                .containsOnly("/pinned");
    }

    @InBothModes
    void aNewPortDoesNotInheritTheOldOnesHealth(Stage stage, Rig rig) {
        String spec = """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {http: %d}}]
                services: [{name: web, port: http, checks: [{name: alive, type: tcp, interval: 1s}]}]
                """;
        Workload web = stage.apply("web", spec.formatted(rig.tcp().port()));
        String id = stage.await("web", "passing").id();
        int closed = Ports.free();

        Invariant.throughout(
                () -> assertThat(stage.passing("web"))
                        .extracting(Instance::port)
                        .doesNotContain(closed),
                () -> web.apply(spec.formatted(closed) + "updateStrategy: immediate")
                        .awaitReady());

        assertThat(stage.instance("web"))
                .extracting(Instance::id, Instance::port, Instance::health)
                .containsExactly(id, closed, "critical");
    }

    @InBothModes
    void aNumberIsThePortItselfQuotedOrNotAndNoPortIsZero(Stage stage) {
        String spec = """
                allocations: [{name: web-0, address: 127.0.0.1}]
                services: [{name: numbered, port: %s}, {name: portless}]
                """;
        Workload web = stage.apply("web", spec.formatted("8080")).awaitReady();
        Instance numbered = stage.instance("numbered");
        assertThat(numbered.port()).isEqualTo(8080);
        assertThat(stage.instance("portless").port()).isZero();

        web.apply(spec.formatted("\"8080\"")).awaitReady();

        assertThat(stage.instance("numbered")).isEqualTo(numbered);
    }
}
