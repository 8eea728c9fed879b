package dev.allocsync.e2e;

import static com.google.common.collect.MoreCollectors.onlyElement;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Programs;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MonitoringIT {
    private static final Path ALERTS =
            Chart.DIRECTORY.resolve("files/alerts.yaml").toAbsolutePath();
    private static final Path DASHBOARD = Chart.DIRECTORY.resolve("files/dashboard.json");
    private static final Pattern SELECTOR = Pattern.compile("\\w+\\{[^}]*}");

    @EndToEnd
    void prometheusFindsEveryMetricOfTheDashboardTheAlertsAndTheManual(Rig rig) throws IOException {
        Stage stage = rig.stage(Mode.CATALOG)
                .set("ALLOCSYNC_LOG_FORMAT", "json")
                .set("ALLOCSYNC_PEERS", "east")
                .set("ALLOCSYNC_WORKLOAD_METRICS", "true")
                .features("annotations")
                .start();
        Workload web = stage.apply("web", """
                allocations: [{name: only-one, address: 127.0.0.1}]
                services: [{name: storefront, port: %d, checks: [{type: tcp, interval: 500ms}]}]
                """.formatted(rig.tcp().port())).awaitReady();
        stage.apply("bad", "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: bad, port: htp}]}")
                .awaitNotReady("InvalidSpec");
        // One failed request, so that the series of failures exists.
        try (ConsulProxy.Rule rule = stage.proxy().inject(request -> true, Fault.fail(500, "No cluster leader"))) {
            rule.awaitHits(1);
        }
        new ByHand(stage).deregister(stage.await("storefront", "passing"));
        stage.await("storefront", "passing");
        String api = startPrometheus(rig, stage.operator());

        List<String> panels = Json.parse(Files.readString(DASHBOARD)
                        .replace("$__rate_interval", "1m")
                        .replace("$job", "allocsync")
                        .replace("$namespace", ".*"))
                .findValuesAsText("expr");
        List<String> alerts = Chart.documents(Files.readString(ALERTS)).get(0).findValuesAsText("expr");
        List<String> selectors = Stream.concat(panels.stream(), alerts.stream())
                .flatMap(query -> SELECTOR.matcher(query).results())
                .map(MatchResult::group)
                .toList();
        assertThat(selectors).hasSizeGreaterThan(panels.size());
        Stream.concat(selectors.stream(), panels.stream())
                .forEach(query ->
                        eventually(() -> assertThat(ask(api, query)).as(query).isNotEmpty()));
        eventually(() -> assertThat(Json.parse(Http.get(api + "/rules").body()).findValuesAsText("health"))
                .hasSameSizeAs(alerts)
                .containsOnly("ok"));

        Stream.of(
                        "allocsync_instances{health='passing'}",
                        "allocsync_workloads{ready='true'}",
                        "allocsync_workloads{ready='false'}",
                        "allocsync_drift_repairs_total",
                        "allocsync_leader")
                .forEach(query -> eventually(
                        () -> assertThat(ask(api, query + " == 1")).as(query).hasSize(1)));
        String isDown = alerts.stream()
                .filter(query -> query.contains("allocsync_service_instances"))
                .collect(onlyElement());
        assertThat(ask(api, isDown)).isEmpty();
        String opposite = isDown.replace("\"serving\"", "\"none\"").replace("\"failing\"", "\"serving\"");
        assertThat(Json.stringMap(ask(api, opposite).at("/0/metric")))
                .as("the workload's namespace, though the scrape has one of its own")
                .isEqualTo(Map.of(
                        "job",
                        "allocsync",
                        "namespace",
                        stage.namespace().name(),
                        "workload",
                        "web",
                        "consul_service",
                        "storefront"));
        String scrape = stage.operator().get("/metrics").body();
        assertThat(scrape.replaceAll("(?m)^allocsync_(workload|service)_instances.*", ""))
                .doesNotContain("storefront", "only-one", stage.namespace().name());
        assertThat(Manual.page("monitoring.md").text())
                .contains(Pattern.compile("# TYPE (allocsync_\\w+?)(_max)? ")
                        .matcher(scrape)
                        .results()
                        .map(type -> type.group(1))
                        .toList());
        assertThat(stage.operator().log().lines().map(Json::parse)).anySatisfy(line -> {
            assertThat(line.at("/mdc/workload").asText()).isEqualTo(web.toString());
            assertThat(line.path("formattedMessage").asText()).contains("Registered storefront");
        });
    }

    @Test
    void eachAlertFiresOnItsFaultAndNoneInAHealthyInstall() {
        assumeTrue(
                Programs.onPath("promtool").isPresent(), "promtool is not on PATH, and conda-forge does not have it");

        assertThat(Command.of("promtool", "test", "rules", "e2e/fixtures/alerts-test.yaml")
                        .run()
                        .orThrow())
                .contains("SUCCESS");
    }

    private static String startPrometheus(Rig rig, Operator operator) {
        Path config = Scratch.file("prometheus.yaml", """
                global: {scrape_interval: 1s, evaluation_interval: 1s}
                rule_files: ["%s"]
                scrape_configs: [{job_name: allocsync, static_configs: [{targets: ["127.0.0.1:%d"], labels: {namespace: home}}]}]
                """.formatted(ALERTS, operator.port()));
        String address = "127.0.0.1:" + Ports.free();
        rig.own(Command.of(
                        "prometheus",
                        "--config.file=" + config,
                        "--web.listen-address=" + address,
                        "--storage.tsdb.path=" + Scratch.directory("tsdb"))
                .start(Scratch.file("prometheus.log", "")));
        eventually(() -> assertThat(Http.get("http://" + address + "/-/ready").statusCode())
                .isEqualTo(200));
        return "http://" + address + "/api/v1";
    }

    private static JsonNode ask(String api, String query) {
        return Json.parse(Http.get(api + "/query?query=" + URLEncoder.encode(query, UTF_8))
                        .body())
                .at("/data/result");
    }
}
