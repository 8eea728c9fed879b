package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Maps;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.GrpcTarget;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;

class ImportConsulIT {
    private static final List<String> SERVICES = List.of("web", "node_exporter", "batch:v2", "db");
    private static final int INSTANCES = 5;

    @EndToEnd
    void consumersSeeTheSameAfterTheMove(Rig rig) throws IOException {
        HttpTarget first = rig.http("127.0.0.2", Ports.free());
        HttpTarget second = rig.http("127.0.0.3", Ports.free());
        second.answer(503);
        GrpcTarget till =
                rig.own(new GrpcTarget("127.0.0.5", Ports.free(), null)).serving("Shop.Till", true);
        Path folder = inputsOn(List.of(first.port(), second.port(), rig.tcp().port(), till.port()));
        Consul consul = rig.consul(new Consul.Options().hcl(Files.readString(folder.resolve("agent.hcl"))));
        consul.put("/v1/agent/service/register", Files.readString(folder.resolve("register.json")));
        consul.put("/v1/catalog/register", Files.readString(folder.resolve("external.json")));
        Stage stage = rig.stage(Mode.CATALOG).consul(consul).start();
        eventually(() -> assertThat(consul.instances())
                .hasSize(INSTANCES)
                .allMatch(old ->
                        old.checks().size() == 1 && old.isPassing() != old.id().equals("web-2")));
        List<String> before = seenOf(consul, false);

        apply(
                stage,
                Jar.command("import", "--address", "127.0.0.1", folder.toString())
                        .run()
                        .orThrow());

        assertThat(stage.namespace().workloads())
                .extracting(Workload::name)
                .containsExactly("batch-v2", "db", "node-exporter", "web");
        eventually(() -> assertThat(seenOf(consul, true)).isEqualTo(before));
        assertThat(first.requests()).map(ImportConsulIT::summary).containsOnly("POST //health?of=1 web.test");
        assertThat(second.requests()).map(ImportConsulIT::summary).containsOnly("POST /health?of=2 web.test");
        assertThat(till.asked()).containsOnly("Shop.Till");

        // Consul now lists each instance twice.
        Command.Result live =
                fromConsul(consul, "--definitions", folder.toString()).run();
        assertThat(live.err()).contains("allocsync itself registered").doesNotContain("does not reveal");
        apply(stage, live.orThrow());
        eventually(() -> assertThat(seenOf(consul, true)).isEqualTo(before));

        everyAnswerGivesTheSameInstances(consul);

        for (String id : List.of("web-1", "web-2", "node_exporter", "batch:v2")) {
            consul.put("/v1/agent/service/deregister/" + id, "");
        }
        consul.put("/v1/catalog/deregister", "{\"Node\": \"db-host\", \"ServiceID\": \"db-1\"}");
        second.answer(200);
        eventually(() -> assertThat(consul.instances())
                .hasSize(INSTANCES)
                .allMatch(
                        instance -> instance.isPassing() && !instance.workload().isEmpty()));
    }

    @EndToEnd
    void aTokenThatSeesTooLittleIsToldWhichRulesItNeeds(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        for (String name : List.of("shown", "hidden")) {
            consul.put(
                    "/v1/agent/service/register",
                    "{\"Name\": \"" + name + "\", \"Port\": 1, \"Check\": {\"TTL\": \"1h\"}}");
        }
        eventually(() -> assertThat(consul.instances())
                .hasSize(2)
                .allMatch(one -> one.checks().size() == 1));
        String token = consul.token("service \"shown\" { policy = \"read\" }\nnode_prefix \"\" { policy = \"read\" }")
                .secret();

        Command.Result all = fromConsul(consul).env("CONSUL_HTTP_TOKEN", token).run();
        assertThat(all.orThrow()).contains("name: shown").doesNotContain("hidden");
        assertThat(all.err())
                .contains("may not read every service", "it is a TTL check", "is critical now, and is drained")
                .doesNotContain(token);

        Command.Result named = fromConsul(consul, "shown", "hidden")
                .env("CONSUL_HTTP_TOKEN", token)
                .run();
        assertThat(named.exit()).isOne();
        assertThat(named.out()).isEmpty();
        assertThat(named.err()).contains("service \"hidden\" { policy = \"read\" }");

        String unknown = UUID.randomUUID().toString();
        Command.Result refused =
                fromConsul(consul).env("CONSUL_HTTP_TOKEN", unknown).run();
        assertThat(refused.exit()).isEqualTo(2);
        assertThat(refused.err()).contains("--from-consul", "ACL not found").doesNotContain(unknown);
    }

    private static void everyAnswerGivesTheSameInstances(Consul consul) {
        Command.Result health = ofAnswer(consul, "/v1/health/service/web");
        assertThat(health.orThrow())
                .contains("name: web-1", "name: web-2", "weight: 10", "name: stand-in")
                .containsOnlyOnce("maintenance: Its check \"alive\" was critical");
        assertThat(health.err()).contains("check \"alive\": left out: Consul does not reveal");

        Command.Result catalog = ofAnswer(consul, "/v1/catalog/service/web");
        assertThat(catalog.orThrow()).isEqualTo(health.out().replaceAll(" +maintenance: .*\n", ""));
        assertThat(catalog.err()).contains("its checks are left out").doesNotContain("has no equivalent");

        Command.Result agent = ofAnswer(consul, "/v1/agent/services");
        assertThat(agent.exit())
                .as("since an agent's answer lacks its own address")
                .isOne();
        assertThat(agent.err()).contains("\"node_exporter\": has no address").doesNotContain("has no equivalent");
        assertThat(agent.out()).contains(catalog.out().replaceAll(" +node: .*\n", ""));
    }

    private static Command.Result ofAnswer(Consul consul, String path) {
        return Jar.command("import", "-")
                .input(consul.send("GET", path, "").body())
                .run();
    }

    private static Command fromConsul(Consul consul, String... args) {
        return Jar.command("import", "--from-consul").args(List.of(args)).env("CONSUL_HTTP_ADDR", consul.url());
    }

    /** The inputs, with these ports for 7001, 7002 and so on. */
    private static Path inputsOn(List<Integer> ports) throws IOException {
        Path folder = Scratch.directory("definitions");
        for (String name : List.of("agent.hcl", "register.json", "external.json")) {
            Files.writeString(
                    folder.resolve(name),
                    Pattern.compile("700([1-4])")
                            .matcher(Files.readString(Path.of("e2e/inputs/consul", name)))
                            .replaceAll(port -> ports.get(Integer.parseInt(port.group(1)) - 1)
                                    .toString()));
        }
        return folder;
    }

    private static void apply(Stage stage, String yaml) {
        stage.namespace().applyManifests(yaml);
        stage.namespace().workloads().forEach(Workload::awaitReady);
    }

    /** What a consumer gets of allocsync's instances, or of the others. */
    private static List<String> seenOf(Consul consul, boolean ours) {
        return SERVICES.stream()
                .flatMap(service -> consul.get("/v1/health/service/" + service).valueStream())
                .filter(entry -> entry.at("/Service/ID").asText().startsWith("_allocsync-") == ours)
                .map(ImportConsulIT::summary)
                .sorted()
                .toList();
    }

    private static String summary(JsonNode entry) {
        JsonNode service = entry.get("Service");
        return List.of(
                        service.get("Service"),
                        service.get("Address").asText().isEmpty() ? entry.at("/Node/Address") : service.get("Address"),
                        service.path("Port").asInt(),
                        Json.strings(service.path("Tags")),
                        new TreeMap<>(Maps.filterKeys(
                                Json.stringMap(service.path("Meta")),
                                key -> !key.matches("allocsync-.*|external-source"))),
                        service.get("Weights"),
                        service.get("EnableTagOverride"),
                        service.at("/TaggedAddresses/wan"),
                        entry.get("Checks")
                                .valueStream()
                                .filter(check ->
                                        !check.get("ServiceID").asText().isEmpty())
                                .map(check -> List.of(check.get("Name"), check.get("Status"), check.get("Notes")))
                                .toList())
                .toString();
    }

    private static String summary(HttpTarget.Request request) {
        return request.method() + " " + request.target() + " "
                + request.headers().firstValue("Host").orElse("");
    }
}
