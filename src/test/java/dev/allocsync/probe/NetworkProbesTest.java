package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.net.InetAddresses;
import com.google.common.util.concurrent.Uninterruptibles;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsExchange;
import com.sun.net.httpserver.HttpsServer;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.SecretConsent;
import dev.allocsync.model.Target;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.probe.Result.Contact;
import dev.allocsync.tls.TlsFiles;
import io.grpc.Server;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NetworkProbesTest {
    private static final WorkloadKey WORKLOAD = new WorkloadKey("default", "web");
    private static final Schedule PATIENT = new Schedule(Duration.ofHours(1), Duration.ofSeconds(30), 0, 0, 0);
    private static final Probe.Tls UNVERIFIED = new Probe.Tls(true, true, "");
    private static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    private static final char[] PASSWORD = "password".toCharArray();
    private static KeyManagerFactory keys;

    private final Map<String, List<String>> names = new ConcurrentHashMap<>();
    private final CountDownLatch lookupsMayEnd = new CountDownLatch(1);
    private final NetworkProbes probes = new NetworkProbes(
            CheckTargets.parse("127.0.0.0/30,::1/128"),
            new Lookups(this::lookUp, Duration.ofSeconds(1)),
            new TlsClient(new TlsFiles("ALLOCSYNC_CHECK", null, null, null)));
    private final List<AutoCloseable> servers = new ArrayList<>();

    /** Makes a certificate for web.test, which the JVM then trusts. */
    @BeforeAll
    static void makeCertificate(@TempDir Path folder) throws Exception {
        Path store = folder.resolve("keys.p12");
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=web.test",
                        "-ext",
                        "SAN=dns:web.test",
                        "-keystore",
                        store.toString(),
                        "-storepass",
                        "password")
                .start();
        assertThat(keytool.waitFor()).isZero();
        keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(KeyStore.getInstance(store.toFile(), PASSWORD), PASSWORD);
        System.setProperty("javax.net.ssl.trustStore", store.toString());
        System.setProperty("javax.net.ssl.trustStorePassword", "password");
    }

    @AfterAll
    static void forgetCertificate() {
        System.clearProperty("javax.net.ssl.trustStore");
        System.clearProperty("javax.net.ssl.trustStorePassword");
    }

    @AfterEach
    void stop() throws Exception {
        lookupsMayEnd.countDown();
        probes.close();
        for (AutoCloseable server : servers) {
            server.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "200, PASSING, 200 OK",
        "204, PASSING, 204 No Content",
        "429, WARNING, 429 Too Many Requests",
        "404, CRITICAL, 404 Not Found",
        "503, CRITICAL, 503 Service Unavailable"
    })
    void theStatusCodeAloneDecides(int code, Health status, String finding) throws Exception {
        RawServer server = server("127.0.0.1", "HTTP/1.1 " + code + " secret\r\nContent-Length: 6\r\n\r\nsecret");
        assertThat(run(get(server.target(), Probe.Tls.OFF)))
                .isEqualTo(Result.ofNetwork(
                        status, "HTTP GET http://127.0.0.1:" + server.port() + "/: " + finding, Contact.ANSWERED));
    }

    @Test
    void theTargetSeesTheRequestAsWritten() throws Exception {
        RawServer server = server("127.0.0.1", OK);
        Result result = run(new Probe.Http(
                PATIENT,
                server.target(),
                Probe.Tls.OFF,
                "POST",
                "/status?x=a|b",
                Map.of(
                        "Host",
                        List.of("my_app.test"),
                        "X-Zone",
                        List.of(" a", "zürich"),
                        "Content-Length",
                        List.of("99")),
                "né",
                false));
        assertThat(result.output()).endsWith("/status: 200 OK");
        assertThat(server.requests.take())
                .startsWith("POST /status?x=a|b HTTP/1.1\r\n")
                .contains(
                        "\r\nHost: my_app.test\r\n",
                        "\r\nX-Zone: a\r\n",
                        "\r\nX-Zone: zürich\r\n",
                        "\r\nContent-Length: 3\r\n")
                .doesNotContain("99")
                .endsWith("\r\n\r\nné");
    }

    @ParameterizedTest
    @CsvSource({
        "db.test:8443, '', 200 OK",
        "'[::1]:80', db.test, 200 OK",
        "other.test, '', may not go to other.test",
        "db.test, other.test, may not go to other.test"
    })
    void aSecretMustAllowEachNameByWhichAProxyCouldRouteIt(String host, String serverName, String finding)
            throws Exception {
        RawServer server = server("127.0.0.1", OK);
        Predicate<Target> allowed = SecretConsent.targetsOf(Map.of(SecretConsent.HOSTS, "127.0.0.1, ::1, db.test"));
        Secrets secrets = (namespace, reference, target, wasRefused) -> CompletableFuture.completedFuture(
                allowed.test(target)
                        ? new Secrets.Value("s3cret")
                        : new Secrets.Withheld("may not go to " + target.host()));
        Probe.Http request = new Probe.Http(
                PATIENT,
                server.target(),
                new Probe.Tls(false, false, serverName),
                "GET",
                "/",
                Map.of("Host", List.of(host)),
                "",
                true);
        Probe.WithSecrets probe =
                new Probe.WithSecrets(request, Map.of("Authorization", new SecretKeyRef("db", "key")));

        Result result = new SecretProbe(probes, secrets, WORKLOAD, probe, () -> {})
                .run()
                .get();

        assertThat(result.output()).endsWith(finding);
    }

    @Test
    void aRedirectIsFollowedOnTheChecksHostAlone() throws Exception {
        RawServer near = server("127.0.0.1", OK);
        RawServer far = server("127.0.0.2", OK);
        Target toNear = redirect("http://127.0.0.1:" + near.port() + "/login?secret");
        Target toFar = redirect("http://127.0.0.2:" + far.port() + "/");

        assertCritical(
                new Probe.Http(PATIENT, toNear, Probe.Tls.OFF, "GET", "/", Map.of(), "", true),
                "302 Found (this check follows no redirect)");
        assertCritical(get(toFar, Probe.Tls.OFF), "302 Found (a redirect to another host is not followed)");
        assertThat(near.connections).hasValue(0);
        assertThat(far.connections).hasValue(0);

        assertThat(run(get(toNear, Probe.Tls.OFF)).output())
                .isEqualTo("HTTP GET http://" + toNear.authority() + "/, redirected: 200 OK");
        assertThat(near.requests.take()).startsWith("GET /login?secret HTTP/1.1");
        assertCritical(get(redirect("/again"), Probe.Tls.OFF), "more than 10 redirects");
    }

    @Test
    void whatAProbeReadsIsBounded() throws Exception {
        Target verbose = server("127.0.0.1", "HTTP/1.1 200 OK\r\nX-Big: " + "x".repeat(70_000) + "\r\n\r\n")
                .target();
        assertCritical(get(verbose, Probe.Tls.OFF), "the answer's headers are larger than 64 KiB");
        Target blank =
                server("127.0.0.1", "HTTP/1.1 100 Continue\r\n\r\n".repeat(100)).target();
        assertCritical(get(blank, Probe.Tls.OFF), "more than 5 interim answers");
        String settings = "\0\0\0\4\0\0\0\0\0";
        assertCritical(
                new Probe.Grpc(
                        PATIENT, server("127.0.0.1", settings.repeat(100_000)).target(), Probe.Tls.OFF, ""),
                "no result in the first 64 frames of the answer");
        String priority = "\0\0\5\2\0\0\0\0\11\0\0\0\0\1";
        assertCritical(
                new Probe.Grpc(
                        PATIENT,
                        server("127.0.0.1", settings + priority.repeat(100_000)).target(),
                        Probe.Tls.OFF,
                        ""),
                "no result in the first 32 KiB of the answer");
    }

    @Test
    void aPauseOfTheOperatorUsesUpNoTimeout() throws Exception {
        Duration timeout = Duration.ofSeconds(1);
        Schedule schedule = new Schedule(Duration.ofHours(1), timeout, 0, 0, 0);
        Probe.Http probe = new Probe.Http(
                schedule, server("127.0.0.1", OK).target(), Probe.Tls.OFF, "GET", "/", Map.of(), "", false);

        CompletableFuture<Result> result = new CompletableFuture<>();
        probes.execute(() -> {
            var unused = probes.run(WORKLOAD, probe, () -> {}).thenAccept(result::complete);
            Uninterruptibles.sleepUninterruptibly(timeout.plusMillis(100));
        });

        assertThat(result.get().status()).isEqualTo(Health.PASSING);
    }

    @Test
    void earlyHintsAreSkippedAndABodyWithoutEndIsDropped() throws Exception {
        RawServer server = server("127.0.0.1", "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\nand so on");
        Schedule hasty = new Schedule(Duration.ofHours(1), Duration.ofSeconds(2), 0, 0, 0);
        assertThat(run(new Probe.Http(hasty, server.target(), Probe.Tls.OFF, "GET", "/", Map.of(), "", false))
                        .status())
                .isEqualTo(Health.PASSING);
        await().until(() -> server.hangUps.get() == 1);
    }

    /** The server never closes, and the timeout is longer than the wait, so the probe must find the end itself. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "Content-Length: 4194304\r\n\r\n%s",
                "Transfer-Encoding: chunked\r\n\r\n400000\r\n%s\r\n0\r\n\r\n"
            })
    void aLargeAnswerIsReadToItsEnd(String rest) throws Exception {
        RawServer server = server("127.0.0.1", "HTTP/1.1 200 OK\r\n" + rest.formatted("m".repeat(4 << 20)));
        assertThat(run(get(server.target(), Probe.Tls.OFF)).status()).isEqualTo(Health.PASSING);
        await().until(() -> server.hangUps.get() == 1);
        assertThat(server.requests).as("those that ended without a reset").hasSize(1);
    }

    @Test
    void anAnswerBeyondTheLimitPassesAndIsCutOff() throws Exception {
        RawServer server = server("127.0.0.1", "HTTP/1.1 200 OK\r\n\r\n" + "m".repeat(17 << 20));
        assertThat(run(get(server.target(), Probe.Tls.OFF)).status()).isEqualTo(Health.PASSING);
        await().until(() -> server.hangUps.get() == 1);
    }

    @Test
    void theAnswerToHeadEndsWithItsHeaders() throws Exception {
        RawServer server = server("127.0.0.1", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n");
        run(new Probe.Http(PATIENT, server.target(), Probe.Tls.OFF, "HEAD", "/", Map.of(), "", false));
        await().until(() -> server.hangUps.get() == 1);
    }

    @Test
    void anotherProtocolIsNamedButNotQuoted() throws Exception {
        Target ssh = server("127.0.0.1", "SSH-2.0-secret and more\r\n").target();
        assertCritical(get(ssh, Probe.Tls.OFF), "the answer is not HTTP/1.1");
        assertCritical(get(ssh, UNVERIFIED), "the answer is not TLS");
        assertCritical(new Probe.Grpc(PATIENT, ssh, Probe.Tls.OFF, ""), "the answer is not gRPC");
    }

    @Test
    void aSilentTargetTimesOutAndIsHungUpOn() throws Exception {
        RawServer server = server("127.0.0.1", "");
        Schedule hasty = new Schedule(Duration.ofHours(1), Duration.ofMillis(200), 0, 0, 0);
        assertCritical(
                new Probe.Http(hasty, server.target(), Probe.Tls.OFF, "GET", "/", Map.of(), "", false),
                "no answer within 200ms");
        assertCritical(new Probe.Grpc(hasty, server.target(), UNVERIFIED, ""), "no answer within 200ms");
        await().until(() -> server.hangUps.get() > 0 && server.hangUps.get() == server.connections.get());
    }

    @Test
    void tcpPassesWhileThePortIsOpen() throws Exception {
        RawServer server = server("127.0.0.1", "");
        assertThat(run(new Probe.Tcp(PATIENT, server.target())))
                .isEqualTo(Result.ofNetwork(
                        Health.PASSING, "TCP connect 127.0.0.1:" + server.port() + ": connected", Contact.ANSWERED));
        assertCritical(new Probe.Tcp(PATIENT, new Target("127.0.0.2", server.port(), false)), "Connection refused");
    }

    @Test
    void ipv6Works() throws Exception {
        Assumptions.assumeTrue(
                NetworkInterface.getByInetAddress(InetAddresses.forString("::1")) != null, "no IPv6 loopback");
        RawServer server = server("::1", OK);
        assertThat(run(get(server.target(), Probe.Tls.OFF)).output())
                .isEqualTo("HTTP GET http://[::1]:" + server.port() + "/: 200 OK");
        assertThat(server.requests.take()).contains("Host: [::1]:" + server.port());
    }

    @Test
    void aNameIsTestedAtEachConnection() throws Exception {
        RawServer barred = server("127.0.0.9", OK);
        Target target = new Target("my_db.test", barred.port(), false);
        assertCritical(get(target, Probe.Tls.OFF), "the name does not resolve");
        names.put("my_db.test", List.of("127.0.0.9", "127.0.0.2"));
        assertCritical(get(target, Probe.Tls.OFF), "Connection refused");
        names.put("my_db.test", List.of("127.0.0.9"));
        assertCritical(get(target, Probe.Tls.OFF), "ALLOCSYNC_CHECK_TARGETS does not allow 127.0.0.9");
        assertCritical(get(barred.target(), Probe.Tls.OFF), "ALLOCSYNC_CHECK_TARGETS does not allow 127.0.0.9");
        assertThat(barred.connections).hasValue(0);

        assertThat(run(get(new Target("127.0.0.9", barred.port(), true), Probe.Tls.OFF))
                        .status())
                .isEqualTo(Health.PASSING);
    }

    @Test
    void aNamesAddressesAreTriedInTurnWhileAnotherNameHangs() throws Exception {
        RawServer server = server("127.0.0.1", OK);
        names.put("my_db.test", List.of("127.0.0.2", "127.0.0.1"));
        List<CompletableFuture<Result>> hanging = Stream.generate(
                        () -> begin(get(new Target("slow.test", server.port(), false), Probe.Tls.OFF)))
                .limit(100)
                .toList();
        assertThat(run(get(new Target("my_db.test", server.port(), false), Probe.Tls.OFF))
                        .status())
                .isEqualTo(Health.PASSING);
        assertThat(server.requests.take()).contains("Host: my_db.test:" + server.port());
        assertThat(hanging).noneMatch(Future::isDone);
    }

    @Test
    void httpsVerifiesTheServerNameUnlessToldNotTo() throws Exception {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        HttpsServer server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        List<String> indicated = new CopyOnWriteArrayList<>();
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.createContext("/", exchange -> {
            ((ExtendedSSLSession) ((HttpsExchange) exchange).getSSLSession())
                    .getRequestedServerNames()
                    .forEach(name -> indicated.add(new String(name.getEncoded(), UTF_8)));
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.start();
        servers.add(() -> server.stop(0));
        Target target = new Target("127.0.0.1", server.getAddress().getPort(), false);

        assertThat(run(get(target, new Probe.Tls(true, false, "web.test"))).output())
                .endsWith("200 OK");
        assertThat(run(get(target, new Probe.Tls(true, true, "nodot"))).output())
                .endsWith("200 OK");
        assertThat(run(get(target, UNVERIFIED)).output()).endsWith("200 OK");
        assertThat(indicated).containsExactly("web.test", "nodot");
        assertCritical(
                get(target, new Probe.Tls(true, false, "other.test")),
                "TLS: No subject alternative DNS name matching other.test found.");
        assertCritical(
                get(target, new Probe.Tls(true, false, "")),
                "TLS: No subject alternative names matching IP address 127.0.0.1 found");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void grpcAsksForItsService(boolean secure) throws Exception {
        HealthStatusManager health = new HealthStatusManager();
        String longName = "shop." + "x".repeat(200);
        health.setStatus(longName, ServingStatus.SERVING);
        health.setStatus("shop.Till", ServingStatus.NOT_SERVING);
        NettyServerBuilder builder = NettyServerBuilder.forAddress(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .addService(health.getHealthService());
        if (secure) {
            builder.sslContext(
                    GrpcSslContexts.configure(SslContextBuilder.forServer(keys)).build());
        }
        Server server = builder.build().start();
        servers.add(server::shutdownNow);
        Target target = new Target("127.0.0.1", server.getPort(), false);
        Probe.Tls tls = secure ? new Probe.Tls(true, false, "web.test") : Probe.Tls.OFF;

        assertThat(run(new Probe.Grpc(PATIENT, target, tls, "")))
                .isEqualTo(
                        Result.ofNetwork(Health.PASSING, "gRPC " + target.authority() + ": SERVING", Contact.ANSWERED));
        assertThat(run(new Probe.Grpc(PATIENT, target, tls, longName)).status()).isEqualTo(Health.PASSING);
        assertCritical(new Probe.Grpc(PATIENT, target, tls, "shop.Till"), "NOT_SERVING");
        assertCritical(
                new Probe.Grpc(PATIENT, target, tls, "shop.Other"),
                "the server does not know that service (NOT_FOUND)");
        assertThat(run(new Probe.Grpc(PATIENT, target, secure ? Probe.Tls.OFF : UNVERIFIED, ""))
                        .status())
                .isEqualTo(Health.CRITICAL);
    }

    private InetAddress[] lookUp(String name) throws UnknownHostException {
        if (name.equals("slow.test")) {
            Uninterruptibles.awaitUninterruptibly(lookupsMayEnd);
        }
        if (!names.containsKey(name)) {
            throw new UnknownHostException(name);
        }
        return names.get(name).stream().map(InetAddresses::forString).toArray(InetAddress[]::new);
    }

    private RawServer server(String address, String answer) throws IOException {
        RawServer server = new RawServer(address, answer);
        servers.add(server);
        return server;
    }

    private Target redirect(String location) throws IOException {
        return server("127.0.0.1", "HTTP/1.1 302 Found\r\nLocation: " + location + "\r\n\r\n")
                .target();
    }

    private static Probe.Http get(Target target, Probe.Tls tls) {
        return new Probe.Http(PATIENT, target, tls, "GET", "/", Map.of(), "", false);
    }

    private CompletableFuture<Result> begin(Probe.Network probe) {
        return CompletableFuture.completedFuture(probe)
                .thenComposeAsync(one -> probes.run(WORKLOAD, one, () -> {}), probes.loop);
    }

    private Result run(Probe.Network probe) throws Exception {
        return begin(probe).get(1, TimeUnit.MINUTES);
    }

    private void assertCritical(Probe.Network probe, String finding) throws Exception {
        Result result = run(probe);
        assertThat(result.output()).endsWith(": " + finding);
        assertThat(result.status()).isEqualTo(Health.CRITICAL);
    }
}
