package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Stopwatch;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/** Every token here has the policy that docs/acls.md gives, or that policy less one rule. */
class CredentialsIT {
    private static final String SPEC = """
            allocations: [{name: main, address: 127.0.0.1}]
            services: [{name: $(workload.name), port: %d, checks: [{type: tcp, interval: 500ms}]}]
            """;

    private final Path files = Scratch.directory("credentials");

    @InAnyMode
    void tokenAndCertificatesAreReplacedWhileRunning(Mode mode, Rig rig) throws IOException {
        issueAll(Authority.shared());
        ObjectNode serverFiles = Json.object()
                .put("ca_file", file("server-ca"))
                .put("cert_file", file("server-cert"))
                .put("key_file", file("server-key"));
        Consul consul = rig.consul(
                new Consul.Options().acls().mutualTls(Authority.shared()).config(serverFiles.toString()));
        Stage stage = rig.stage(mode)
                .consul(consul)
                .set("CONSUL_HTTP_ADDR", consul.httpsUrl())
                .set("CONSUL_TLS_SERVER_NAME", "server.dc1.consul")
                .set("CONSUL_CACERT", file("ca"))
                .set("CONSUL_CLIENT_CERT", file("cert"))
                .set("CONSUL_CLIENT_KEY", file("key"))
                .set("CONSUL_HTTP_TOKEN_FILE", file("token"))
                .set("ALLOCSYNC_LOG_LEVEL", "trace")
                .prepare();
        Consul.Token first = use(stage, policy(stage));
        Operator operator = stage.operator().start();
        TcpTarget app = rig.tcp();
        Workload web = stage.apply("shop-web", SPEC.formatted(app.port())).awaitReady();
        Workload leaving =
                stage.apply("shop-leaving", SPEC.formatted(app.port())).awaitReady();
        stage.await("shop-web", "passing");

        AtomicReference<Consul.Token> second = new AtomicReference<>();
        Invariant.throughout(() -> assertThat(stage.passing("shop-web")).hasSize(1), () -> {
            second.set(use(stage, policy(stage)));
            consul.delete("/v1/acl/token/" + first.accessor());
            leaving.delete().awaitGone();
        });
        assertThat(stage.instances("shop-leaving")).isEmpty();
        app.stop();
        stage.await("shop-web", "critical");

        replace("key", "half a file");
        consul.restart();
        eventually(() -> assertThat(operator.log()).contains("Keeping the last TLS files: CONSUL_CLIENT_KEY"));
        stage.apply("shop-meanwhile", SPEC.formatted(app.port())).awaitReady();

        Authority next = new Authority();
        issueToServer(next);
        consul.restart();
        eventually(() -> assertThat(web.awaitNotReady("ConsulUnavailable")).containsIgnoringCase("cert"));
        issueToOperator(next);
        web.awaitReady().delete().awaitGone();

        assertThat(stage.instances()).extracting(Instance::service).containsExactly("shop-meanwhile");
        assertThat(operator.log()
                        + operator.get("/metrics").body()
                        + stage.namespace()
                                .kubectl("get", "events,cwl", "-o", "json")
                                .orThrow())
                .doesNotContain(first.secret(), second.get().secret());
    }

    @InBothModes(
            andAgent = true,
            longIn = {Mode.NODES, Mode.AGENT})
    void eachMissingRuleIsNamedAndCausesNoWriteLoop(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode)
                .consul(rig.consul(new Consul.Options().acls()))
                .set("CONSUL_HTTP_TOKEN_FILE", file("token"))
                .prepare();
        List<String> policy = policy(stage);
        assertThat(policy).hasSize(mode == Mode.NODES ? 3 : 2);
        List<String> withoutService =
                policy.stream().filter(rule -> !rule.startsWith("service")).toList();
        List<String> withoutNode =
                policy.stream().filter(rule -> !rule.startsWith("node")).toList();
        use(stage, withoutNode);
        stage.operator().start();
        Workload web = stage.apply("shop-web", SPEC.formatted(rig.tcp().port()));

        assertThat(web.awaitNotReady("PermissionDenied"))
                .contains(mode == Mode.AGENT ? "node_prefix \"\" { policy = \"read\" }" : withoutService.get(0));

        use(stage, withoutService);
        eventually(() -> assertThat(web.awaitNotReady("PermissionDenied"))
                .contains("service \"shop-web\" { policy = \"write\" }"));
        Stopwatch watched = Stopwatch.createStarted();
        stage.proxy().forget();
        stage.awaitResyncs(2);
        // After a few quick tries, each waits at least half of the sync interval.
        assertThat(stage.proxy().writes())
                .hasSizeLessThan(8 + 2 * (int) watched.elapsed().toSeconds());

        use(stage, policy);
        web.awaitReady();
        stage.await("shop-web", "passing");
        Workload stranger = stage.apply("bank-web", SPEC.formatted(rig.tcp().port()));
        assertThat(stranger.awaitNotReady("PermissionDenied")).contains("service \"bank-web\"");
        stranger.delete().awaitGone();

        // A token that is shown nothing must not take that for proof that nothing is there.
        use(stage, withoutService);
        web.awaitNotReady("PermissionDenied");
        web.delete();
        eventually(() -> assertThat(web.awaitNotReady("PermissionDenied")).contains("cannot confirm"));
        stage.awaitResyncs(1);
        stage.operator().kill();
        Command.Result blind = stage.operator().command("purge", "--yes").run();
        assertThat(blind.exit()).isEqualTo(1);
        assertThat(blind.err()).contains(web + " keeps its finalizer", "service \"shop-web\"");
        assertThat(stage.instances()).hasSize(1);

        use(stage, policy);
        stage.operator().command("purge", "--yes").run().orThrow();
        web.awaitGone();
        assertThat(stage.instances()).isEmpty();
    }

    private static List<String> policy(Stage stage) {
        return Manual.policy("In " + stage.mode() + " mode", stage.clusterId())
                .lines()
                .toList();
    }

    private Consul.Token use(Stage stage, List<String> rules) {
        Consul.Token token = stage.consul().token(String.join("\n", rules));
        replace("token", token.secret() + "\n");
        return token;
    }

    private void issueAll(Authority authority) throws IOException {
        issueToServer(authority);
        issueToOperator(authority);
    }

    /** The certificate lacks the address that is dialled, so the server name has to be used. */
    private void issueToServer(Authority authority) throws IOException {
        store("server-", authority, authority.issue("server.dc1.consul"));
    }

    private void issueToOperator(Authority authority) throws IOException {
        store("", authority, authority.issue("allocsync"));
    }

    private void store(String prefix, Authority authority, Authority.Issued issued) throws IOException {
        replace(prefix + "ca", Files.readString(authority.certificate()));
        replace(prefix + "cert", Files.readString(issued.certificate()));
        replace(prefix + "key", Files.readString(issued.key()));
    }

    /** By renaming, as the kubelet does. */
    private void replace(String name, String text) {
        try {
            Files.move(Scratch.file(name, text), files.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private String file(String name) {
        return files.resolve(name).toString();
    }
}
