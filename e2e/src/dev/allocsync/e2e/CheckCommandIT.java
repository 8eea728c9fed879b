package dev.allocsync.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Splitter;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulConsumer;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** {@link HelmIT} has the check of a real install, by helm test and from its Deployment. */
class CheckCommandIT {
    private static final String SPEC =
            "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: $(workload.name), port: 80}]}";

    @InAnyMode
    void oneRunFindsEveryMissingRuleAndItsCuresMendTheInstall(Mode mode, Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        Consul.Token own = consul.token("");
        Consul.Token consumer = consul.token("service_prefix \"\" { policy = \"read\" }");
        Stage stage = rig.stage(mode)
                .consul(consul)
                .set("CONSUL_HTTP_TOKEN", own.secret())
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .prepare();
        Workload shop = stage.apply("shop", SPEC);
        stage.apply("cart", SPEC);
        String consumerFile = "--consumer-token-file=" + Scratch.file("consumer", consumer.secret() + "\n");

        JsonNode before = check(stage.operator().command("check", "-o", "json"), 1);

        assertThat(failed(before)).containsExactly("leader", "token");
        assertThat(stage.proxy().writes()).allMatch(request -> request.path().equals("/v1/internal/acl/authorize"));

        consul.setRules(own, rulesOf(before, "token"));
        stage.operator().start();
        shop.awaitReady();
        stage.await("cart", "passing");
        JsonNode blind = check(stage.operator().command("check", "-o", "json", consumerFile), 1);

        assertThat(failed(blind)).containsExactly("consumers");
        assertThat(blind.at("/consumers/message").asText()).endsWith("sees 0 of 2 instances");
        assertThat(stage.proxy().requests().toString()).doesNotContain("token=");

        consul.setRules(consumer, "service_prefix \"\" { policy = \"read\" }\n" + rulesOf(blind, "consumers"));
        assertThat(new ConsulConsumer(consul.url(), consumer.secret()).passing("shop"))
                .hasSize(1);
        assertThat(stage.operator().command("check", consumerFile).run().orThrow())
                .contains("the consumer's token sees every instance")
                .doesNotContain(own.secret(), consumer.secret());
    }

    @EndToEnd
    void theRightsThatItAsksForAreTheChartsAndAMissingAuthMethodIsNamed(Rig rig) throws IOException {
        Cluster cluster = Cluster.shared();
        Namespace home = cluster.newNamespace();
        home.applyManifests("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: nobody}");
        String features = Json.parse(Files.readString(Chart.DIRECTORY.resolve("values.schema.json")))
                .at("/properties/features/items/enum")
                .valueStream()
                .map(JsonNode::asText)
                .collect(joining(","));
        List<JsonNode> roles = Chart.ofKind(
                Chart.render(home.name(), "{features: [%s], consul: {loginMethod: any}}".formatted(features)),
                ".*Role");
        Consul consul = rig.consul(new Consul.Options().acls());

        JsonNode findings = check(
                Jar.command("check", "-o", "json", "--features", features, "--auth-method=absent", "--leader-election")
                        .env(
                                "KUBECONFIG",
                                cluster.kubeconfigOf(home.name(), "nobody").toString())
                        .env("ALLOCSYNC_HOME_NAMESPACE", home.name())
                        .env("CONSUL_HTTP_ADDR", consul.url())
                        .env("CONSUL_HTTP_TOKEN", consul.rootToken()),
                1);

        assertThat(findings.at("/rights/cures").valueStream().skip(1).flatMap(cure -> rightsIn(cure.asText())))
                .containsExactlyInAnyOrderElementsOf(roles.stream()
                        .filter(role -> !role.at("/metadata/name").asText().endsWith(":view"))
                        .flatMap(role -> role.path("rules").valueStream())
                        .flatMap(CheckCommandIT::rightsIn)
                        .distinct()
                        .toList());
        assertThat(findings.at("/crd/result").asText()).isEqualTo("ok");
        assertThat(findings.at("/auth-method/message").asText()).endsWith("\"absent\" does not exist");
    }

    @EndToEnd
    @LongTest
    void eachMistakeInTheWayToConsulHasItsCure(Rig rig) {
        Authority authority = Authority.shared();
        Authority.Issued client = authority.issue("allocsync");
        Consul consul = rig.consul(new Consul.Options().acls().mutualTls(authority));
        Map<String, String> right = Map.of(
                "KUBECONFIG", Cluster.shared().kubeconfig().toString(),
                "ALLOCSYNC_CLUSTER_ID", "never-installed",
                "CONSUL_HTTP_ADDR", consul.httpsUrl(),
                "CONSUL_HTTP_TOKEN", consul.rootToken(),
                "CONSUL_CACERT", authority.certificate().toString(),
                "CONSUL_CLIENT_CERT", client.certificate().toString(),
                "CONSUL_CLIENT_KEY", client.key().toString());
        record Mistake(Map<String, String> variables, String item, String words) {}

        assertThat(List.of(
                        new Mistake(Map.of("CONSUL_HTTP_ADDR", "127.0.0.1:" + Ports.free()), "consul", "port-forward"),
                        new Mistake(
                                Map.of("CONSUL_HTTP_ADDR", consul.httpsUrl().replace("https", "http")),
                                "tls",
                                "with https://"),
                        new Mistake(
                                Map.of("CONSUL_HTTP_ADDR", consul.url().replace("http", "https")), "tls", "HTTPS port"),
                        new Mistake(Map.of("CONSUL_CACERT", ""), "tls", "Set CONSUL_CACERT"),
                        new Mistake(Map.of("CONSUL_TLS_SERVER_NAME", "other"), "tls", "Set CONSUL_TLS_SERVER_NAME"),
                        new Mistake(
                                Map.of("CONSUL_CLIENT_CERT", "", "CONSUL_CLIENT_KEY", ""),
                                "tls",
                                "Set CONSUL_CLIENT_CERT"),
                        new Mistake(Map.of("CONSUL_HTTP_TOKEN", ""), "token", "no token is set"),
                        new Mistake(
                                Map.of("CONSUL_HTTP_TOKEN", UUID.randomUUID().toString()),
                                "token",
                                "does not know the token")))
                .allSatisfy(mistake -> assertThat(check(
                                        Jar.command("check", "-o", "json")
                                                .env(right)
                                                .env(mistake.variables()),
                                        1)
                                .path(mistake.item())
                                .toString())
                        .contains("failed", mistake.words()));
    }

    @EndToEnd
    @LongTest
    void itUsesTheSavedLoginAndNamesAnAgentOutOfReachAndAnInstallThatNobodyRuns(Rig rig) {
        Stage stage = AuthMethod.install(rig, Mode.NODES, Cluster.shared().newNamespace())
                .set("CONSUL_HTTP_TOKEN", "")
                .set("ALLOCSYNC_LOGIN_METHOD", "allocsync")
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .prepare();
        String home = stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE");
        AuthMethod auth = new AuthMethod(stage.consul());
        auth.run("NAMESPACE=" + home + "\n" + Manual.page("connecting.md").block("Logging in", "sh"));
        stage.operator()
                .set(
                        "ALLOCSYNC_LOGIN_TOKEN_FILE",
                        Scratch.file("bearer", stage.cluster().token(home, "allocsync"))
                                .toString())
                .start();
        stage.apply("shop", SPEC).awaitReady();
        List<String> tokens = auth.accessors("");

        JsonNode well = check(stage.operator().command("check", "-o", "json"), 0);

        assertThat(well.at("/token/result").asText()).isEqualTo("ok");
        assertThat(well.at("/agents/message").asText()).startsWith("1 agent in use");
        assertThat(well.at("/auth-method/message").asText())
                .contains(ConsulRelease.underTest().isAtLeast(1, 8) ? "with a lifetime" : "no lifetime");
        assertThat(auth.accessors("")).isEqualTo(tokens);

        stage.consul().put("/v1/catalog/register", """
                {"Node": "allocsync-north", "Address": "127.0.0.1", "NodeMeta": {"allocsync-cluster": "north"}}""");
        stage.consul().put("/v1/catalog/register", """
                {"Node": "allocsync-west", "Address": "127.0.0.1", "NodeMeta": {"allocsync-cluster": "west"},
                 "Check": {"CheckID": "allocsync-question.east.unanswered", "Name": "question", "Status": "passing"}}""");
        JsonNode ill = check(stage.operator().command("check", "-o", "json", "--agent-port=" + Ports.free()), 1);

        assertThat(failed(ill)).containsExactly("agents", "peers");
        assertThat(ill.at("/peers/cures").toString())
                .contains("allocsync purge --cluster-id west")
                .doesNotContain("north");
        assertThat(ill.at("/peers/message").asText()).contains("north");
    }

    /** From a line such as {@code list,watch pods in shop}, without the namespace. */
    private static Stream<String> rightsIn(String cure) {
        List<String> words = Splitter.on(' ').splitToList(cure);
        return Splitter.on(',').splitToStream(words.get(0)).map(verb -> verb + " " + words.get(1));
    }

    private static Stream<String> rightsIn(JsonNode rule) {
        String group = rule.at("/apiGroups/0").asText();
        return rule.path("resources")
                .valueStream()
                .map(resource -> resource.asText().replaceFirst("^[a-z]+", group.isEmpty() ? "$0" : "$0." + group))
                .flatMap(resource -> rule.path("verbs").valueStream().map(verb -> verb.asText() + " " + resource));
    }

    private static JsonNode check(Command command, int exit) {
        Command.Result result = command.run();
        assertThat(result.exit()).as("%s", result).isEqualTo(exit);
        assertThat(result.err()).isEmpty();
        return Json.parse(result.out()).path("findings");
    }

    private static Stream<String> failed(JsonNode findings) {
        return findings.propertyStream()
                .filter(item -> item.getValue().path("result").asText().equals("failed"))
                .map(Map.Entry::getKey);
    }

    /** The first cure introduces the rules. */
    private static String rulesOf(JsonNode findings, String item) {
        return findings.path(item)
                .path("cures")
                .valueStream()
                .skip(1)
                .map(JsonNode::asText)
                .collect(joining("\n"));
    }
}
