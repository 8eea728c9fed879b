package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Waiting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;

class PlanIT {
    /** It has a field of each shape that the schema knows. */
    private static final String FULL = """
            {"allocations": [{"name": "web-0", "address": "127.0.0.1", "ports": {"http": %1$d}, "canary": true, "labels": {"v": "1"},
                              "weight": 3, "maintenance": "why",
                              "driverNetwork": {"address": "127.0.0.1", "ports": {"http": %1$d}}}],
             "services": [{"name": "web", "port": "http", "addressMode": "driver", "tags": ["v$(label.v)"], "meta": {"a": "b"},
                           "weights": {"passing": 2}, "ipFamilies": ["IPv4"], "checkRestart": {"limit": 9, "grace": "1h"},
                           "checks": [{"name": "up", "type": "http", "interval": "1h", "path": "/", "method": "GET", "header": {"A": ["b"]}}]}]}
            """;

    /** None is a host name or a port that could be probed. */
    private static final JsonNode ODD_VALUES = Json.parse("""
            [null, "", "a b", 0, -1, 1.5, 3000000000, true, [], {}, [null], {"a b": null}]""");

    private static final String WEB = """
            allocations:
              - {name: web-0, address: 127.0.0.1, ports: {http: %d}}
            services:
              - {name: web, port: http, tags: [old], checks: [{name: up, type: tcp, interval: 1h}]}
              - {name: legacy, port: http}
              - {name: same, port: http, weights: {passing: 5}, taggedAddresses: {wan: 127.0.0.9}}
            """;

    @EndToEnd
    void verdictsAreThoseOfTheApiServerAndTheOperator(Rig rig) throws IOException {
        String written = Files.readString(Path.of("e2e/inputs/verdicts.yaml"));
        compareVerdicts(
                rig,
                "written.yaml",
                written.replace("PORT", Integer.toString(rig.http().port())));
    }

    @EndToEnd
    @LongTest
    void soAreThoseOnEachOddValueInEachField(Rig rig) throws IOException {
        compareVerdicts(
                rig,
                "mutants.json",
                mutantsOf(Json.parse(FULL.formatted(rig.http().port()))));
    }

    private static void compareVerdicts(Rig rig, String file, String manifests) throws IOException {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_CHECK_TARGETS", "127.0.0.1/32")
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .start();
        Path folder = Scratch.directory("manifests");
        Files.writeString(folder.resolve(file), manifests);

        Command.Result planned = stage.operator()
                .command(
                        "plan", "-f", folder.toString(), "-n", stage.namespace().name(), "-o", "json")
                .run();
        // One bad item would fail a whole List, so kubectl first turns the files into single resources.
        String resources = stage.cluster()
                .kubectl("patch", "--local", "--type=merge", "--patch={}", "-o", "json", "-f", folder.toString())
                .orThrow();
        stage.cluster()
                .command("kubectl", "apply", "-n", stage.namespace().name(), "-f", "-")
                .input(resources)
                .run(Waiting.PATIENCE.multipliedBy(4));

        assertThat(planned.exit()).as(planned.err()).isOne();
        JsonNode report = Json.parse(planned.out());
        Map<String, JsonNode> admitted = awaitVerdicts(stage);
        List<Instance> registered = stage.instances();
        Set<String> verdicts = new HashSet<>();
        SoftAssertions softly = new SoftAssertions();
        for (JsonNode workload : report.get("workloads")) {
            String name = workload.get("name").asText();
            String resource = stage.namespace().name() + "/" + name;
            JsonNode ready = admitted.get(name);
            String verdict =
                    ready == null ? "refused" : ready.get("status").asText().equals("True") ? "ready" : "stalled";
            List<String> errors = report.get("errors")
                    .valueStream()
                    .filter(error -> error.get("resource").asText().equals(resource))
                    .map(error -> error.get("field").asText() + ": "
                            + error.get("message").asText())
                    .toList();
            verdicts.add(verdict);
            softly.assertThat(name).as("%s", ready).matches("(mutant|" + verdict + ")-.*");
            softly.assertThat(workload.get("valid").asBoolean())
                    .as("%s is %s, and plan says %s", name, verdict, errors)
                    .isEqualTo(verdict.equals("ready"));
            if (verdict.equals("stalled")) {
                softly.assertThat(errors).as(name).anyMatch(ready.get("message").asText()::startsWith);
            }
            softly.assertThat(workload.get("instances").valueStream().map(PlanIT::summary))
                    .as(name)
                    .containsExactlyInAnyOrderElementsOf(registered.stream()
                            .filter(one -> one.workload().equals(resource))
                            .map(PlanIT::summary)
                            .toList());
        }
        softly.assertAll();
        assertThat(verdicts).hasSize(3);
        assertThat(report.get("workloads").findValuesAsText("name")).containsAll(admitted.keySet());
    }

    @InBothModes
    void liveShowsWhatApplyingWouldDoAndWritesNothing(Rig rig, Stage stage) {
        String before = WEB.formatted(rig.tcp().port());
        String after = before.replace("old", "new").replace("1h", "2h").replace("legacy", "modern");
        String pods = "podSelector: {matchLabels: {app: shop}}\nservices: [{name: shop, port: http}]\n";
        String gateway = "serviceRef: {name: gateway, expose: loadBalancer}\nservices: [{name: gateway}]\n";
        stage.namespace().applyManifests("""
                apiVersion: v1
                kind: Service
                metadata: {name: gateway}
                spec: {externalIPs: [192.0.2.7], ports: [{port: 443}]}
                """);
        String ip = Pods.newIp();
        stage.pods().run(Pods.pod("shop-0", Map.of("app", "shop"), Map.of("http", 8080)), ip);
        stage.apply("web", before);
        stage.await("web", "passing");
        stage.apply("retired", "allocations: [{name: r, address: 127.0.0.1}]\nservices: [{name: retired}]")
                .awaitReady();
        String vm = "{\"Node\": \"vm-%s\", \"Address\": \"192.0.2.7\"".formatted(stage.namespace());
        stage.consul()
                .put(
                        "/v1/catalog/register",
                        vm + ", \"Service\": {\"ID\": \"by-hand\", \"Service\": \"Gateway\", \"Port\": 443}}");
        rig.own(() -> stage.consul().put("/v1/catalog/deregister", vm + "}"));
        ConsulProxy proxy = rig.own(new ConsulProxy(stage.consul()));
        Supplier<Command.Result> plan = () -> stage.operator()
                .command(
                        "plan",
                        "--live",
                        "--prune",
                        "-f",
                        "-",
                        "-n",
                        stage.namespace().name())
                .env("CONSUL_HTTP_ADDR", proxy.url())
                .input(manifest("web", after) + manifest("shop", pods) + manifest("gateway", gateway))
                .run();

        Command.Result first = plan.get();
        assertThat(first.err().lines().filter(line -> line.contains("already listed")))
                .singleElement()
                .asString()
                .contains(
                        "/gateway: gateway at 192.0.2.7:443 is already listed on the node \"vm-",
                        "by someone else, as \"by-hand\"");
        assertThat(first.orThrow()
                        .replace(stage.namespace().name(), "NS")
                        .replace(ip, "POD")
                        .replaceAll("127.0.0.1:[0-9]+", "HOST"))
                .isEqualTo("""
                NS/web
                ~ web at HOST (web-0)
                    tags: [old] -> [new]
                    check "up": tcp HOST every 1h, timeout 2s -> tcp HOST every 2h, timeout 2s
                    tried first: this stays as it is until enough allocations pass under the new spec
                + modern at HOST (web-0)
                - legacy at HOST (web-0)
                NS/shop
                + shop at POD:8080 (shop-0)
                    check "Kubernetes readiness": readiness
                NS/gateway
                + gateway at 192.0.2.7:443 (192.0.2.7)
                    check "Kubernetes readiness": readiness
                NS/retired
                - retired at HOST (r)
                3 to add, 1 to change, 2 to remove: valid
                """);

        stage.apply("web", after).awaitReady();
        stage.apply("shop", pods).awaitReady();
        stage.apply("gateway", gateway).awaitReady();
        stage.namespace().workload("retired").delete().awaitGone();
        assertThat(plan.get().orThrow()).isEqualTo("0 to add, 0 to change, 0 to remove: valid\n");
        assertThat(proxy.requests()).isNotEmpty().noneMatch(ConsulRequest::isWrite);
    }

    @EndToEnd
    void liveRefusesToGuessWhatItsTokenCannotSee(Rig rig) {
        Consul consul = rig.consul(new Consul.Options().acls());
        ConsulProxy proxy = rig.own(new ConsulProxy(consul));
        Supplier<Command.Result> plan = () -> Jar.command("plan", "--live", "--cluster-id", "fresh", "-f", "-")
                .env("CONSUL_HTTP_ADDR", proxy.url())
                .input(manifest("web", "allocations: [{name: a, address: 127.0.0.1}]\nservices: [{name: web}]\n"))
                .run();

        Command.Result blind = plan.get();
        assertThat(blind.exit()).isEqualTo(2);
        assertThat(blind.err()).contains("service \"web\" { policy = \"read\" }");
        assertThat(blind.out()).isEmpty();
        assertThat(proxy.requests()).isNotEmpty().noneMatch(ConsulRequest::isWrite);
    }

    @EndToEnd
    void misuseExitsWithTwo() {
        Command.Result result = Jar.command("plan", "-f", "no-such-file.yaml").run();
        assertThat(result.exit()).isEqualTo(2);
        assertThat(result.err()).contains("no-such-file.yaml");
    }

    /** The Ready condition of each workload that the API server took, once the operator has judged them all. */
    private static Map<String, JsonNode> awaitVerdicts(Stage stage) {
        Map<String, JsonNode> ready = new HashMap<>();
        eventually(() -> stage.namespace()
                .workloadResources()
                .list()
                .getItems()
                .forEach(workload -> ready.put(
                        workload.getMetadata().getName(),
                        Json.of(workload)
                                .at("/status/conditions")
                                .valueStream()
                                .filter(condition -> condition
                                                .get("type")
                                                .asText()
                                                .equals("Ready")
                                        && !condition.get("reason").asText().equals("Progressing"))
                                .findFirst()
                                .orElseThrow(() -> new AssertionError("No verdict on " + workload)))));
        return ready;
    }

    /** A workload for each odd value in each field. */
    private static String mutantsOf(JsonNode spec) {
        StringBuilder mutants = new StringBuilder();
        for (JsonPointer field : fieldsOf(spec, JsonPointer.empty()).toList()) {
            for (int i = 0; i < ODD_VALUES.size(); i++) {
                ObjectNode manifest = Json.object()
                        .put("apiVersion", "allocsync.dev/v1")
                        .put("kind", "ConsulWorkload")
                        .set("spec", spec.deepCopy());
                manifest.putObject("metadata")
                        .put(
                                "name",
                                "mutant" + Ascii.toLowerCase(field.toString()).replace('/', '-') + "." + i);
                ((ObjectNode) manifest.get("spec").at(field.head()))
                        .set(field.last().getMatchingProperty(), ODD_VALUES.get(i));
                mutants.append(manifest).append('\n');
            }
        }
        return mutants.toString();
    }

    private static Stream<JsonPointer> fieldsOf(JsonNode node, JsonPointer at) {
        return node.isArray()
                ? fieldsOf(node.get(0), at.appendIndex(0))
                : node.propertyStream()
                        .flatMap(pair -> Stream.concat(
                                Stream.of(at.appendProperty(pair.getKey())),
                                fieldsOf(pair.getValue(), at.appendProperty(pair.getKey()))));
    }

    private static String summary(JsonNode planned) {
        return List.of(
                        planned.get("id").asText(),
                        planned.get("port").asInt(),
                        Json.strings(planned.get("tags")),
                        new TreeMap<>(Json.stringMap(planned.get("meta"))),
                        new TreeSet<>(planned.get("checks").findValuesAsText("id")))
                .toString();
    }

    private static String summary(Instance instance) {
        Map<String, String> meta =
                Maps.filterKeys(instance.meta(), key -> !key.matches("allocsync-.*|external-source"));
        return List.of(
                        instance.id(),
                        instance.port(),
                        instance.tags(),
                        new TreeMap<>(meta),
                        new TreeSet<>(instance.checkIds()))
                .toString();
    }

    private static String manifest(String name, String spec) {
        return "---\napiVersion: allocsync.dev/v1\nkind: ConsulWorkload\nmetadata: {name: " + name + "}\nspec:\n"
                + spec.indent(2);
    }
}
