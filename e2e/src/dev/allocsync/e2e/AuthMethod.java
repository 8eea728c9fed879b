package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Suppliers;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Programs;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Setup;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Secret;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Sets Consul and Kubernetes up by running the blocks of docs/identity.md, and tells which tokens logins have made. */
record AuthMethod(Consul consul) {
    /** A service that the operator's own token may not read. */
    static final String HIDDEN = "hidden";

    private static final Pattern BLOCK = Pattern.compile("```sh\n(.*?)```", Pattern.DOTALL);
    private static final List<String> BLOCKS = blocksOf(Path.of("docs", "identity.md"));
    private static final String POLICY = Manual.policy("For every team", "any");
    private static final Supplier<String> REVIEWER = Suppliers.memoize(() -> {
        Cluster.shared().withControllers();
        return shell(BLOCKS.get(0)).run().orThrow();
    });

    /** An install on a Consul that denies by default, in which each of the namespaces has a binding rule and the role of {@code uploader}. */
    static Setup install(Rig rig, Mode mode, Namespace... teams) {
        return install(rig, mode, rig.consul(new Consul.Options().acls()), teams);
    }

    static Setup install(Rig rig, Mode mode, Consul consul, Namespace... teams) {
        assertThat(REVIEWER.get()).contains("consul-reviewer created");
        Cluster cluster = Cluster.shared();
        String method = ConsulRelease.underTest().isAtLeast(1, 8)
                ? BLOCKS.get(1)
                : BLOCKS.get(1).replace(" -max-token-ttl=24h", "");
        String rules = Stream.of(teams)
                .map(team -> "NAMESPACE=" + team.name() + "\n" + BLOCKS.get(2))
                .collect(joining());
        shell(method + rules)
                .env(Map.of(
                        "CONSUL_HTTP_ADDR",
                        consul.url(),
                        "CONSUL_HTTP_TOKEN",
                        consul.rootToken(),
                        "API_SERVER",
                        cluster.url(),
                        "API_CA",
                        Scratch.file("ca.pem", cluster.authority()).toString()))
                .run()
                .orThrow();
        return rig.stage(mode)
                .consul(consul)
                .namespaces(teams)
                .set(
                        "CONSUL_HTTP_TOKEN",
                        consul.token(POLICY + "service \"" + HIDDEN + "\" { policy = \"deny\" }")
                                .secret())
                .set("ALLOCSYNC_AUTH_METHOD", "allocsync");
    }

    /** Runs commands of the manual as an administrator of Consul. */
    void run(String script) {
        shell("printf %s \"$POLICY\" > operator.hcl\n" + script)
                .in(Scratch.directory("policy"))
                .env("POLICY", POLICY)
                .env(Map.of("CONSUL_HTTP_ADDR", consul.url(), "CONSUL_HTTP_TOKEN", consul.rootToken()))
                .run()
                .orThrow();
    }

    /** Creates a ServiceAccount that consents, and a role that may write the names that start with its own. */
    void account(Namespace team, String name) {
        role(team, name);
        serviceAccount(team, name, "exec, identity");
    }

    void role(Namespace team, String account) {
        String role = team.name() + "_" + account;
        consul.put(
                "/v1/acl/policy",
                Json.object()
                        .put("Name", role)
                        .put(
                                "Rules",
                                "service_prefix \"%s\" { policy = \"write\" } node_prefix \"\" { policy = \"read\" }"
                                        .formatted(account))
                        .toString());
        consul.put("/v1/acl/role", "{\"Name\": \"%s\", \"Policies\": [{\"Name\": \"%s\"}]}".formatted(role, role));
    }

    static void serviceAccount(Namespace team, String name, String allow) {
        team.applyManifests("""
                apiVersion: v1
                kind: ServiceAccount
                metadata: {name: %s, annotations: {allocsync.dev/allow: "%s"}}
                """.formatted(name, allow));
    }

    /** The accessors of the tokens whose description has this text. */
    List<String> accessors(String text) {
        return consul.get("/v1/acl/tokens?authmethod=allocsync")
                .valueStream()
                .filter(token -> token.path("Description").asText().contains(text))
                .map(token -> token.path("AccessorID").asText())
                .toList();
    }

    List<String> accessors(Workload workload) {
        return accessors("\"" + workload + "\"");
    }

    /** Waits until the workload has exactly one token. */
    Consul.Token tokenOf(Workload workload) {
        eventually(() ->
                assertThat(accessors(workload)).as("tokens of %s", workload).hasSize(1));
        String accessor = accessors(workload).get(0);
        return new Consul.Token(
                accessor,
                consul.get("/v1/acl/token/" + accessor).path("SecretID").asText());
    }

    void delete(Consul.Token token) {
        consul.delete("/v1/acl/token/" + token.accessor());
    }

    /** The lines of Consul's log that complain of a token, from when it had started. */
    List<String> aclErrors() {
        return consul.log()
                .lines()
                .dropWhile(line -> !line.contains("Synced node info"))
                .filter(line -> line.matches("(?i).*(ACL not found|permission denied|blocked by ACLs).*"))
                .toList();
    }

    static List<Secret> secrets(Stage stage) {
        return stage.cluster()
                .client()
                .secrets()
                .inNamespace(stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE"))
                .list()
                .getItems();
    }

    static List<Secret> secrets(Stage stage, Workload workload) {
        return secrets(stage).stream()
                .filter(secret -> secret.getMetadata().getAnnotations().containsValue(workload.toString()))
                .toList();
    }

    private static Command shell(String script) {
        String path = Stream.of("kubectl", "consul")
                .map(name -> Programs.find(name).getParent().toString())
                .collect(joining(":"));
        return Cluster.shared().command("bash", "-euc", script).env("PATH", path);
    }

    private static List<String> blocksOf(Path page) {
        try {
            return BLOCK.matcher(Files.readString(page))
                    .results()
                    .map(block -> block.group(1))
                    .toList();
        } catch (IOException unreadable) {
            throw new UncheckedIOException(unreadable);
        }
    }
}
