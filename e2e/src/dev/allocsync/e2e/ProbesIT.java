package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.GrpcTarget;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.List;
import java.util.stream.Stream;

class ProbesIT {
    private static String spec(int port, String check) {
        return """
                allocations: [{name: app-0, address: 127.0.0.1}]
                services: [{name: $(workload.name), port: %d, checks: [{interval: 200ms, timeout: 30s, %s}]}]
                """.formatted(port, check);
    }

    @InBothModes
    void anHttpTargetSeesTheMethodPathHeadersAndBodyAtTheServicesAddress(Stage stage, Rig rig) {
        HttpTarget app = rig.http("127.0.0.7", Ports.free());
        stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {http: %d}}]
                services:
                  - name: web
                    port: http
                    address: 127.0.0.7
                    checks:
                      - type: http
                        interval: 1s
                        method: POST
                        path: health/deep?full=1
                        header: {Host: [shop.example], X-Probe: [one, two]}
                        body: '{"ping": "é"}'
                """.formatted(app.port()));

        assertThat(stage.await("web", "passing").address()).isEqualTo("127.0.0.7");
        HttpTarget.Request request = app.requests().get(0);
        assertThat(request.method()).isEqualTo("POST");
        assertThat(request.uri()).hasToString("/health/deep?full=1");
        assertThat(request.headers().allValues("Host")).containsExactly("shop.example");
        assertThat(request.headers().allValues("X-Probe")).containsExactly("one", "two");
        assertThat(request.body()).isEqualTo("{\"ping\": \"é\"}");
    }

    @InBothModes
    void healthFollowsTheHttpStatus(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        app.answer(204);
        stage.apply("web", spec(app.port(), "type: http"));
        stage.await("web", "passing");

        app.answer(429);
        stage.await("web", "warning");
        app.answer(503);
        stage.await("web", "critical");
        app.answer(200);
        stage.await("web", "passing");
    }

    /** Only in catalog mode: an agent puts off a change of output alone for minutes. */
    @EndToEnd
    void aCheckThatNeverPassedSaysWhy(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        app.answer(503);

        stage.apply("web", spec(app.port(), "name: alive, type: http"));

        eventually(
                () -> assertThat(stage.instance("web").check("alive").output()).contains("503"));
    }

    @InBothModes
    void httpsNeedsATrustedCertificateUnlessVerificationIsOff(Stage stage, Rig rig) {
        int port = rig.https(Authority.shared().issue("127.0.0.1")).port();
        stage.apply("trusting", spec(port, "type: http, protocol: https, tlsSkipVerify: true"));
        stage.apply("strict", spec(port, "type: http, protocol: https, initialStatus: passing"));

        stage.await("trusting", "passing");
        assertThat(stage.await("strict", "critical").checks().get(0).output()).containsIgnoringCase("certif");
    }

    @InBothModes
    void aGrpcServerIsAskedForTheNamedServiceWithAndWithoutTls(Stage stage, Rig rig) {
        GrpcTarget plain = rig.grpc().serving("shop.Cart", true);
        GrpcTarget secure = rig.grpc(Authority.shared().issue("127.0.0.1")).serving("shop.Till", true);
        stage.apply("plain", spec(plain.port(), "type: grpc, grpcService: shop.Cart"));
        stage.apply(
                "secure",
                spec(secure.port(), "type: grpc, grpcService: shop.Till, grpcUseTLS: true, tlsSkipVerify: true"));
        stage.await("plain", "passing");
        stage.await("secure", "passing");
        assertThat(plain.asked()).containsOnly("shop.Cart");
        assertThat(secure.asked()).containsOnly("shop.Till");

        plain.serving("shop.Cart", false);
        secure.serving("shop.Till", false);

        stage.await("plain", "critical");
        stage.await("secure", "critical");
    }

    @InBothModes
    void stoppingATargetTurnsItsInstanceCriticalUntilItIsBack(Stage stage, Rig rig) {
        HttpTarget http = rig.http();
        TcpTarget tcp = rig.tcp();
        GrpcTarget grpc = rig.grpc();
        stage.apply("http", spec(http.port(), "type: http"));
        stage.apply("tcp", spec(tcp.port(), "type: tcp"));
        stage.apply("grpc", """
                allocations: [{name: app-0, address: 127.0.0.1}]
                services: [{name: grpc, port: %d, checks: [{type: grpc, interval: 200ms}]}]
                """.formatted(grpc.port()));
        Stream.of("http", "tcp", "grpc").forEach(service -> stage.await(service, "passing"));

        http.stop();
        tcp.stop();
        grpc.stop();
        Stream.of("http", "tcp", "grpc").forEach(service -> stage.await(service, "critical"));

        http.start();
        tcp.start();
        Stream.of("http", "tcp").forEach(service -> stage.await(service, "passing"));
    }

    @InBothModes
    void aTargetThatHangsIsCriticalAtItsTimeout(Stage stage, Rig rig) throws IOException {
        ServerSocket mute = rig.own(new ServerSocket(0, 50, InetAddresses.forString("127.0.0.1")));
        stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1}]
                services: [{name: web, port: %d, checks: [{type: http, interval: 1s, timeout: 200ms, initialStatus: passing}]}]
                """.formatted(mute.getLocalPort()));

        assertThat(stage.await("web", "critical").checks().get(0).output()).isNotEmpty();
    }

    @InBothModes
    void resultsCountOnlyWhenEnoughComeInARow(Stage stage, Rig rig) {
        HttpTarget up = rig.http();
        HttpTarget down = rig.http();
        down.answer(500);
        stage.apply("up", spec(up.port(), "type: http, failuresBeforeCritical: 3"));
        stage.apply("down", spec(down.port(), "type: http, successBeforePassing: 3"));
        stage.await("up", "passing");
        stage.await("down", "critical");
        // An agent lets its first result count at once, and that comes after the operator's.
        up.awaitProbes(2);
        down.awaitProbes(2);

        Invariant.throughout(
                () -> assertThat(List.of(
                                stage.instance("up").health(),
                                stage.instance("down").health()))
                        .containsExactly("passing", "critical"),
                () -> {
                    up.answer(500, 500, 200);
                    down.answer(200, 200, 500);
                    up.awaitProbes(6);
                });

        up.answer(500);
        down.answer(200);
        stage.await("up", "critical");
        stage.await("down", "passing");
    }

    /** Only in catalog mode: agents before 1.11 have no such stage. */
    @EndToEnd
    void aFailingCheckWarnsBeforeItIsCritical(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        stage.apply("web", spec(app.port(), "type: http, failuresBeforeWarning: 2, failuresBeforeCritical: 10000"));
        stage.await("web", "passing");

        app.answer(500);

        stage.await("web", "warning");
    }
}
