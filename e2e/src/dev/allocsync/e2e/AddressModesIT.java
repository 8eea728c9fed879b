package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.util.Map;
import java.util.function.Function;

class AddressModesIT {
    private static final String SPEC = """
            allocations:
              - name: web-0
                address: 127.0.0.1
                ports: {"x": %d, "y": %d}
                driverNetwork: {address: 127.0.0.2, ports: {"x": 8888, "y": 9999}, autoAdvertise: %s}
            services:
              - {name: by-default, port: "x"}
              - {name: on-auto, port: "x", addressMode: auto}
              - {name: on-host, port: "x", addressMode: host}
              - {name: on-driver, port: "y", addressMode: driver}
            """;

    private static Map<String, String> advertised(Stage stage) {
        return stage.instances().stream().collect(toMap(Instance::service, Instance::endpoint));
    }

    @InBothModes
    void onlyAutoFollowsAutoAdvertise(Stage stage) {
        Workload web = stage.apply("web", SPEC.formatted(1234, 1235, false)).awaitReady();
        assertThat(advertised(stage))
                .isEqualTo(Map.of(
                        "by-default",
                        "127.0.0.1:1234",
                        "on-auto",
                        "127.0.0.1:1234",
                        "on-host",
                        "127.0.0.1:1234",
                        "on-driver",
                        "127.0.0.2:9999"));

        web.apply(SPEC.formatted(1234, 1235, true)).awaitReady();
        assertThat(advertised(stage))
                .isEqualTo(Map.of(
                        "by-default",
                        "127.0.0.2:8888",
                        "on-auto",
                        "127.0.0.2:8888",
                        "on-host",
                        "127.0.0.1:1234",
                        "on-driver",
                        "127.0.0.2:9999"));
    }

    @InBothModes
    void aServiceFollowsAChangeOfModeWhileItsChecksStayOnTheHost(Stage stage, Rig rig) {
        TcpTarget x = rig.tcp();
        TcpTarget y = rig.tcp();
        TcpTarget driverX = rig.tcp("127.0.0.2", Ports.free());
        TcpTarget driverY = rig.tcp("127.0.0.2", Ports.free());
        Function<String, String> inMode =
                mode -> """
                allocations:
                  - name: web-0
                    address: 127.0.0.1
                    ports: {"x": %d, "y": %d}
                    driverNetwork: {address: 127.0.0.2, ports: {"x": %d, "y": %d}}
                services:
                  - name: web
                    port: "x"
                    addressMode: %s
                    checks: [{type: tcp, interval: 1s}, {type: tcp, port: "y", interval: 1s}]
                """.formatted(x.port(), y.port(), driverX.port(), driverY.port(), mode);
        Workload web = stage.apply("web", inMode.apply("host"));
        Instance onHost = stage.await("web", "passing");
        assertThat(onHost.endpoint()).isEqualTo("127.0.0.1:" + x.port());

        web.apply(inMode.apply("driver")).awaitReady();

        x.awaitProbes(2);
        y.awaitProbes(1);
        assertThat(stage.await("web", "passing"))
                .extracting(Instance::id, Instance::endpoint)
                .containsExactly(onHost.id(), "127.0.0.2:" + driverX.port());
        assertThat(driverX.connections() + driverY.connections()).isZero();
    }

    @InBothModes
    void aCheckCanAskForTheDriverNetwork(Stage stage, Rig rig) {
        TcpTarget inside = rig.tcp("127.0.0.2", Ports.free());
        stage.apply("web", """
                allocations:
                  - {name: web-0, address: 127.0.0.1, ports: {http: %d}, driverNetwork: {address: 127.0.0.2, ports: {http: %d}}}
                services: [{name: web, port: http, checks: [{type: tcp, addressMode: driver, interval: 1s}]}]
                """.formatted(Ports.free(), inside.port()));

        assertThat(stage.await("web", "passing").address()).isEqualTo("127.0.0.1");
        inside.awaitProbes(1);
    }

    @InBothModes(andAgent = true)
    void hostNamesAndIpv6AreAdvertisedAndProbed(Stage stage, Rig rig) {
        stage.apply("web", """
                allocations:
                  - {name: named, address: localhost, ports: {http: %d}}
                  - {name: six, address: "::1", ports: {http: %d}}
                services: [{name: web, port: http, checks: [{type: http, interval: 1s}, {type: tcp, interval: 1s}]}]
                """.formatted(
                        rig.http().port(), rig.http("::1", Ports.free()).port()));

        eventually(() -> assertThat(stage.instances("web"))
                .extracting(Instance::address, Instance::health)
                .containsExactlyInAnyOrder(tuple("localhost", "passing"), tuple("::1", "passing")));
    }
}
