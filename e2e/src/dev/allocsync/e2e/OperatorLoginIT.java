package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** The operator has no token but the one that it logs in for. */
class OperatorLoginIT {
    @InBothModes(
            andAgent = true,
            longIn = {Mode.NODES, Mode.AGENT})
    void itsTokenIsReplacedWhenDeletedAndNoRestartLeaksOneOrWritesAnInstance(Mode mode, Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, mode, team)
                .set("CONSUL_HTTP_TOKEN", "")
                .set("ALLOCSYNC_LOGIN_METHOD", "allocsync")
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", "6s")
                .prepare();
        String home = stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE");
        Operator first = stage.operator()
                .set(
                        "ALLOCSYNC_LOGIN_TOKEN_FILE",
                        Scratch.file("bearer", stage.cluster().token(home, "allocsync"))
                                .toString());
        AuthMethod auth = new AuthMethod(stage.consul());
        TcpTarget app = rig.tcp();
        first.start();
        Workload web = stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1}]
                services: [{name: shop-web, port: %d, checks: [{type: tcp, interval: 1s, timeout: 30s}]}]
                """.formatted(app.port()));
        assertThat(web.awaitNotReady("ConsulRefused")).contains("cannot log in", "binding rule");

        auth.run("NAMESPACE=" + home + "\n" + Manual.page("connecting.md").block("Logging in", "sh"));
        stage.await("shop-web", "passing");
        web.awaitReady();

        try (Invariant ignored =
                Invariant.always(() -> assertThat(stage.passing("shop-web")).hasSize(1))) {
            String deleted = onlyToken(stage, auth);
            stage.consul().delete("/v1/acl/token/" + deleted);
            eventually(() -> assertThat(auth.accessors("")).hasSize(1).doesNotContain(deleted));
            first.awaitResyncs(2);
            String kept = onlyToken(stage, auth);

            stage.proxy().forget();
            Operator second = rig.own(first.replica()).start();
            first.kill();
            second.awaitResyncs(1);
            assertThat(onlyToken(stage, auth)).isEqualTo(kept);
            assertThat(stage.proxy().writes("shop-web")).isEmpty();

            assertThat(second.terminate().awaitExit()).isZero();
            assertThat(auth.accessors("")).isEqualTo(mode == Mode.CATALOG ? List.of() : List.of(kept));
        }
        if (mode != Mode.CATALOG) {
            // The agent syncs with the token that it was given last.
            app.stop();
            stage.await("shop-web", "critical");
        }

        if (mode == Mode.AGENT) {
            // As after an uninstall, when the operator's ServiceAccount is gone.
            first.unset("ALLOCSYNC_LOGIN_METHOD")
                    .unset("ALLOCSYNC_AUTH_METHOD")
                    .set("CONSUL_HTTP_TOKEN", stage.consul().rootToken());
            try (var ignored =
                    stage.proxy().inject(request -> request.mentions("/acl/logout"), Fault.fail(500, "no"))) {
                Command.Result failed = first.command("purge", "--yes").run();
                assertThat(failed.exit()).as(failed.out()).isOne();
                assertThat(AuthMethod.secrets(stage)).hasSize(1);
            }
        }
        first.command("purge", "--yes").run().orThrow();
        assertThat(stage.instances("shop-web")).isEmpty();
        assertThat(auth.accessors("")).isEmpty();
        assertThat(AuthMethod.secrets(stage)).isEmpty();
    }

    @EndToEnd
    void aTokenThatExpiresIsReplacedBeforeThatAndAnIdentityGetsItsAudience(Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, Mode.CATALOG, team)
                .set("CONSUL_HTTP_TOKEN", "")
                .set("ALLOCSYNC_LOGIN_METHOD", "allocsync")
                .set("ALLOCSYNC_AUTH_AUDIENCE", "consul.example.com")
                .prepare();
        String home = stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE");
        String bearer = stage.cluster().token(home, "allocsync");
        AuthMethod auth = new AuthMethod(stage.consul());
        auth.run("NAMESPACE=" + home + "\n" + Manual.page("connecting.md").block("Logging in", "sh"));
        // Consul 1.7 gives a login no lifetime, so the test adds one to a real login's answer.
        ObjectNode brief = (ObjectNode) Json.parse(stage.consul()
                .send(
                        "POST",
                        "/v1/acl/login",
                        Json.object()
                                .put("AuthMethod", "allocsync")
                                .put("BearerToken", bearer)
                                .toString())
                .body());
        brief.put("CreateTime", "2001-01-01T00:00:00Z").put("ExpirationTime", "2001-01-01T00:00:03Z");
        AtomicBoolean isFirst = new AtomicBoolean(true);
        stage.proxy()
                .inject(
                        request -> request.path().equals("/v1/acl/login") && isFirst.getAndSet(false),
                        Fault.fail(200, brief.toString()));

        stage.operator()
                .set(
                        "ALLOCSYNC_LOGIN_TOKEN_FILE",
                        Scratch.file("bearer", bearer).toString())
                .start();

        eventually(() -> assertThat(auth.accessors(stage.clusterId())).hasSize(1));
        assertThat(stage.proxy().requests())
                .extracting(ConsulRequest::token)
                .contains(brief.path("SecretID").asText());
        AuthMethod.serviceAccount(team, "uploader", "identity");
        stage.apply(
                "uploader",
                "{identity: {serviceAccountName: uploader}, allocations: [{name: a, address: 127.0.0.1}], services: [{name: uploader}]}");
        eventually(() -> assertThat(stage.proxy().writes("/uploader")).isNotEmpty());
        String jwt = Json.parse(stage.proxy().writes("/uploader").get(0).body())
                .path("BearerToken")
                .asText();
        assertThat(Json.strings(Json.parse(new String(
                                Base64.getUrlDecoder()
                                        .decode(Splitter.on('.')
                                                .splitToList(jwt)
                                                .get(1)),
                                UTF_8))
                        .path("aud")))
                .containsExactly("consul.example.com");

        stage.operator().terminate().awaitExit();
        assertThat(auth.accessors("")).isEmpty();
    }

    /** In agent mode, where a stop leaves the tokens that instances depend on. */
    @EndToEnd
    @LongTest
    void lateAnswersAndDroppedMethodsLeaveNoToken(Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, Mode.AGENT, team)
                .set("ALLOCSYNC_LOGIN_METHOD", "allocsync")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "2s")
                .prepare();
        Operator operator = stage.operator();
        String home = operator.setting("ALLOCSYNC_HOME_NAMESPACE");
        String staticToken = operator.setting("CONSUL_HTTP_TOKEN");
        AuthMethod auth = new AuthMethod(stage.consul());
        auth.run("NAMESPACE=" + home + "\n" + Manual.page("connecting.md").block("Logging in", "sh"));
        auth.account(team, "cart");
        Workload web = stage.apply("web", IdentityIT.spec("", "web"));
        Workload cart = stage.apply("cart", IdentityIT.spec("cart", "cart"));
        var late = stage.proxy()
                .inject(request -> request.path().equals("/v1/acl/login"), Fault.delay(Duration.ofMillis(2600)));

        operator.unset("CONSUL_HTTP_TOKEN")
                .set(
                        "ALLOCSYNC_LOGIN_TOKEN_FILE",
                        Scratch.file("bearer", stage.cluster().token(home, "allocsync"))
                                .toString())
                .start();

        Stream.of(web, cart).forEach(Workload::awaitReady);
        late.awaitHits(4);
        late.close();
        eventually(() -> {
            assertThat(stage.proxy().requests())
                    .filteredOn(request -> request.path().equals("/v1/acl/logout"))
                    .hasSizeGreaterThanOrEqualTo(2);
            assertThat(auth.accessors("")).hasSize(2);
            assertThat(AuthMethod.secrets(stage)).hasSize(2);
        });

        operator.terminate().awaitExit();
        assertThat(auth.accessors("")).hasSize(2);
        cart.apply(IdentityIT.spec("", "cart"));
        operator.unset("ALLOCSYNC_LOGIN_METHOD").unset("ALLOCSYNC_AUTH_METHOD").start();
        assertThat(web.awaitNotReady("PermissionDenied")).contains("no token is set");
        operator.set("CONSUL_HTTP_TOKEN", staticToken).restart();

        eventually(() -> assertThat(AuthMethod.secrets(stage)).isEmpty());
        assertThat(auth.accessors("")).isEmpty();
        Stream.of(web, cart).forEach(Workload::awaitReady);
    }

    private static String onlyToken(Stage stage, AuthMethod auth) {
        eventually(() -> assertThat(AuthMethod.secrets(stage)).hasSize(1));
        return Iterables.getOnlyElement(auth.accessors(""));
    }
}
