package dev.allocsync.e2e;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Programs;
import dev.allocsync.e2e.rig.Scratch;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the chart renders, and the plain manifests that come from it. */
class ChartIT {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {replica: 3}                                                          | 'replica'
            {consul: {tls: {caSecret: {nmae: x}}}}                                | 'nmae'
            {features: [evict]}                                                   | /features/0
            {image: {repository: "example.com/allocsync:1.0"}}                    | /image/repository
            {image: {repository: ""}}                                             | image.repository: is required
            {consul: {address: ""}}                                               | consul.address: set either
            {consul: {address: "http://c:8500", tls: {serverName: c}}}            | consul.address: starts with http://
            {namespaces: [shop]}                                                  | clusterId: is required
            {rbac: {aggregateToEdit: true}}                                       | checkTargets: is required
            {checkTls: {clientSecret: {name: prober}}}                            | is required with checkTls
            {serviceSync: {byDefault: true}}                                      | serviceSync: needs annotations
            {features: [annotations], serviceSync: {ingress: true}}               | serviceSync.ingress: needs ingress
            {features: [annotations], serviceSync: {ingressAddresses: true}}      | ingressAddresses: needs serviceSync.ingress
            {mode: agent, consul: {address: "a:8500,b:8500"}}                     | agent mode needs one agent
            {mode: agent, agentPort: 8501}                                        | agentPort: is for nodes mode
            {mode: nodes, agentPort: 70000}                                       | /agentPort
            {identity: {required: true}}                                          | identity.authMethod: is required
            {identity: {authMethod: k8s}}                                         | identity.namespaces: list
            {namespaces: [a], clusterId: c, identity: {authMethod: k, namespaces: [b]}} | b is not in namespaces
            """)
    void badValuesAreRefusedByName(String values, String complaint) {
        Command.Result result = Chart.template("home", values);

        assertThat(result.exit()).isOne();
        assertThat(result.err()).contains(complaint);
    }

    @Test
    void byDefaultTheOperatorWritesOnlyWorkloadsGatesEventsAndItsLease() {
        List<JsonNode> objects = Chart.render("home", "{}");

        assertThat(rights(objects))
                .filteredOn(right -> !right.matches("\\S+ (get|list|watch) .*"))
                .containsExactlyInAnyOrder(
                        "* patch consulworkloads",
                        "* update consulworkloads",
                        "* patch consulworkloads/status",
                        "* update consulworkloads/finalizers",
                        "* patch pods/status",
                        "* create events",
                        "* patch events",
                        "home create leases",
                        "home update leases",
                        "home patch leases");
        assertThat(rights(objects)).noneMatch(right -> right.matches(".* (secrets|serviceaccounts|pods/exec)"));
        assertThat(objects.toString()).contains("aggregate-to-view").doesNotContain("aggregate-to-edit");
    }

    @Test
    void listedNamespacesGiveRolesAloneAndTokensOnlyWhereAllowed() {
        List<JsonNode> objects = Chart.render("home", """
                {clusterId: c, namespaces: [shop, bank], features: [exec, restart, upstreams, annotations], identity: {authMethod: k8s, namespaces: [bank]}}
                """);

        assertThat(Chart.ofKind(objects, "Cluster.*")).isEmpty();
        assertThat(rights(objects))
                .contains(
                        "shop create pods/exec",
                        "shop create pods/eviction",
                        "bank delete endpointslices",
                        "bank create consulworkloads");
        assertThat(rights(objects))
                .filteredOn(right -> right.endsWith("/token"))
                .containsExactly("bank create serviceaccounts/token");
        assertThat(rights(objects))
                .filteredOn(right -> right.endsWith("secrets"))
                .isNotEmpty()
                .allMatch(right -> right.startsWith("home "));
    }

    @Test
    void withEverythingOnEachVariableIsASettingAndEachObjectIsThere() {
        List<JsonNode> objects = Chart.render("home", """
                clusterId: "0123"
                namespaces: [shop]
                features: [annotations]
                checkTargets: [127.0.0.0/8, "::1/128"]
                checkTls: {caSecret: {name: apps-ca}, clientSecret: {name: prober}}
                registerSelf: true
                peers: [east, west]
                serviceSync: {prefix: k8s-, namespaceSuffix: true, byDefault: true}
                identity: {authMethod: k8s, required: true, namespaces: [shop]}
                rbac: {aggregateToEdit: true}
                serviceMonitor: {enabled: true}
                prometheusRule: {enabled: true}
                dashboard: {enabled: true}
                """);

        Map<String, String> variables = Chart.ofKind(objects, "Deployment")
                .get(0)
                .at("/spec/template/spec/containers/0/env")
                .valueStream()
                .collect(toMap(
                        variable -> variable.path("name").asText(),
                        variable -> variable.path("value").asText()));
        assertThat(variables)
                .containsEntry("ALLOCSYNC_CLUSTER_ID", "0123")
                .containsEntry("ALLOCSYNC_PEERS", "east,west")
                .containsEntry("ALLOCSYNC_SYNC_BY_DEFAULT", "true");
        assertThat(Jar.command("run", "--help").run().orThrow())
                .contains(variables.keySet().stream()
                        .filter(name -> name.startsWith("ALLOCSYNC_"))
                        .toList());
        assertThat(objects.toString()).contains("aggregate-to-edit");
        assertThat(Chart.ofKind(objects, "ServiceMonitor|ConfigMap")).hasSize(2);
        assertThat(Chart.ofKind(objects, "PrometheusRule").get(0).findValuesAsText("expr"))
                .isNotEmpty()
                .allMatch(expression -> expression.contains("namespace=\"home\""));
    }

    @Test
    void spreadIsABooleanOrAString() {
        for (String value : List.of("true", "false", "'true'", "'false'")) {
            List<JsonNode> objects = Chart.render("home", "consul: {address: consul}\nspread: " + value);

            assertThat(Chart.ofKind(objects, "Deployment").toString())
                    .contains("{\"name\":\"ALLOCSYNC_SPREAD\",\"value\":\"" + value.replace("'", "") + "\"}");
        }
    }

    @Test
    void thePlainManifestsAreTheChartsOutput() throws IOException {
        String path = Programs.find("helm").getParent() + File.pathSeparator + System.getenv("PATH");
        String rendered = Command.of(Path.of("operator", "render-manifests"))
                .env("PATH", path)
                .run()
                .orThrow();

        assertThat(Chart.documents(Files.readString(Path.of("operator", "manifests.yaml"))))
                .as("stale: run operator/render-manifests > operator/manifests.yaml")
                .containsExactlyInAnyOrderElementsOf(Chart.documents(rendered));
    }

    @Test
    void theManualsOverlaySetsTheImageAndTheAddress() {
        Path overlay = Scratch.directory("overlay");
        String base = overlay.relativize(Path.of("operator").toAbsolutePath()).toString();
        Path kustomization = Scratch.file(
                "kustomization.yaml",
                Manual.page("install.md").block("Without Helm", "yaml").replace("../allocsync/operator", base));

        List<JsonNode> objects = Chart.documents(
                Command.of("kubectl", "kustomize", kustomization.getParent().toString())
                        .run()
                        .orThrow());

        assertThat(Chart.ofKind(objects, "CustomResourceDefinition|Namespace")).hasSize(2);
        assertThat(Chart.ofKind(objects, "Deployment").toString())
                .contains("my-registry.example.com/allocsync:", "consul.example.com:8500")
                .doesNotContain("consul-server.consul");
    }

    @Test
    void theManualsValuesRender() {
        JsonNode release = Chart.ofKind(Chart.documents(Manual.page("gitops.md").block("Flux", "yaml")), "HelmRelease")
                .get(0);

        Stream.of(
                        Manual.page("install.md").block("Token and TLS", "yaml"),
                        release.at("/spec/values").toString())
                .forEach(values -> assertThat(Chart.ofKind(Chart.render("home", values), "Deployment")
                                .toString())
                        .contains("CONSUL_HTTP_TOKEN_FILE"));
    }

    /** As "namespace verb resource", with * for the whole cluster. */
    private static Set<String> rights(List<JsonNode> objects) {
        Set<String> rights = new TreeSet<>();
        for (JsonNode role : Chart.ofKind(objects, ".*Role")) {
            for (JsonNode rule : role.path("rules")) {
                Lists.cartesianProduct(
                                List.of(role.at("/metadata/namespace").asText("*")),
                                Json.strings(rule.path("verbs")),
                                Json.strings(rule.path("resources")))
                        .forEach(words -> rights.add(String.join(" ", words)));
            }
        }
        return rights;
    }
}
