package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.OpensslTarget;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.RawTarget;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What only the operator's own probes can be told. */
class ProbeSettingsIT {
    private static String spec(int port, String check) {
        return """
                allocations: [{name: app-0, address: 127.0.0.1}]
                services: [{name: $(workload.name), port: %d, checks: [{interval: 200ms, timeout: 30s, initialStatus: warning, %s}]}]
                """.formatted(port, check);
    }

    @EndToEnd
    void probesTrustAPrivateAuthorityAndPresentTheirCertificateOnlyToRead(Rig rig) throws IOException {
        Authority authority = Authority.shared();
        Authority.Issued own = authority.issue("127.0.0.1");
        Authority.Issued stranger = OpensslTarget.selfSigned(
                "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=app -addext subjectAltName=IP:127.0.0.1");
        Path trusted = Scratch.file("ca.pem", Files.readString(authority.certificate()));
        String[] demanding = {
            "-Verify",
            "1",
            "-verify_return_error",
            "-CAfile",
            authority.certificate().toString()
        };
        int mutual = rig.own(new OpensslTarget(own, demanding)).port();
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_CHECK_CACERT", trusted.toString())
                .set("ALLOCSYNC_CHECK_CLIENT_CERT", own.certificate().toString())
                .set("ALLOCSYNC_CHECK_CLIENT_KEY", own.key().toString())
                .start();

        stage.apply("get", spec(mutual, "type: http, protocol: https"));
        stage.apply("post", spec(mutual, "type: http, protocol: https, method: POST"));
        stage.apply("misnamed", spec(mutual, "type: http, protocol: https, tlsServerName: other.test"));
        stage.apply("grpc", spec(rig.grpc(own).port(), "type: grpc, grpcUseTLS: true"));
        stage.apply("stranger", spec(rig.own(new OpensslTarget(stranger)).port(), "type: http, protocol: https"));

        stage.await("get", "passing");
        stage.await("grpc", "passing");
        assertThat(stage.await("post", "critical").checks().get(0).output()).doesNotContain("no answer within");
        stage.await("misnamed", "critical");
        stage.await("stranger", "critical");

        Files.writeString(trusted, Files.readString(stranger.certificate()));

        stage.await("stranger", "passing");
        stage.await("get", "critical");
    }

    @EndToEnd
    void aClientCertificateNeedsExplicitTargets(Rig rig) {
        Command.Result result = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_CHECK_CLIENT_CERT", "cert.pem")
                .set("ALLOCSYNC_CHECK_CLIENT_KEY", "key.pem")
                .prepare()
                .operator()
                .unset("ALLOCSYNC_CHECK_TARGETS")
                .command("run")
                .run();

        assertThat(result.exit()).as(result.err()).isEqualTo(2);
        assertThat(result.err()).contains("ALLOCSYNC_CHECK_CLIENT_CERT", "needs ALLOCSYNC_CHECK_TARGETS");
    }

    /** Probes are 200 ms apart, so the JVM's own cache would spoil 50 of them, and then 150. */
    @EndToEnd
    void probesFollowANameThatAppearsAndThenMoves(Rig rig) throws IOException {
        Path hosts = Scratch.file("hosts", "");
        HttpTarget primary = rig.http("127.0.0.2", Ports.free());
        HttpTarget standby = rig.http("127.0.0.3", primary.port());
        Stage stage = rig.stage(Mode.CATALOG)
                .set("JDK_JAVA_OPTIONS", "-Djdk.net.hosts.file=" + hosts)
                .start();
        stage.apply("db", spec(primary.port(), "type: http").replace("127.0.0.1", "db.test"));
        stage.await("db", "critical");

        Files.writeString(hosts, "127.0.0.2 db.test\n");
        double failed = stage.operator().metric("allocsync_probes_total", "critical");
        stage.await("db", "passing");
        assertThat(stage.operator().metric("allocsync_probes_total", "critical") - failed)
                .isLessThan(15);

        Files.writeString(hosts, "127.0.0.3 db.test\n");
        int probed = primary.requests().size();
        standby.awaitProbes(1);
        assertThat(primary.requests().size() - probed).isLessThan(15);
    }

    /** Only in catalog mode: older agents refuse the field. */
    @EndToEnd
    void disableRedirectsMakesARedirectCritical(Stage stage, Rig rig) {
        int port = rig.own(new RawTarget(
                        "127.0.0.1",
                        request -> request.startsWith("GET /login ")
                                ? "HTTP/1.1 200 OK\r\n\r\n"
                                : "HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n"))
                .port();
        stage.apply("portal", spec(port, "type: http"));
        stage.await("portal", "passing");

        stage.apply("portal", spec(port, "type: http, disableRedirects: true") + "updateStrategy: immediate");

        assertThat(stage.await("portal", "critical").checks().get(0).output()).contains("follows no redirect");
    }
}
