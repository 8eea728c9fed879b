package dev.allocsync.e2e;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Release;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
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
            {consul: {tokenFile: /vault/token, tokenSecret: {name: t}}}           | consul.tokenFile: set either
            {consul: {tokenFile: token}}                                          | /consul/tokenFile
            {consul: {tls: {certFile: /vault/tls.crt}}}                           | certFile: set both
            {serviceAccount: {create: false}}                                     | serviceAccount.name: is required
            {leaderElection: false}                                               | leaderElection: false needs replicas: 1
            {hostNetwork: true, networkPolicy: {enabled: true}}                   | networkPolicy: does not apply
            {dnsPolicy: None}                                                     | dnsConfig.nameservers: is required
            {extraVolumes: [{name: consul, emptyDir: {}}]}                        | extraVolumes: the chart uses the name consul
            {extraEnv: {TZ: UTC}}                                                 | /extraEnv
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
                        "bank create endpointslices/restricted",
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
    void withEverythingOnTheVariablesAreTheSettingsAndEachObjectIsThere() {
        List<JsonNode> objects = Chart.render("home", """
                mode: nodes
                agentPort: 8501
                clusterId: "0123"
                namespaces: [shop]
                readNodes: true
                maintenance: moving
                gatewayNamespaces: [edge]
                homeNamespace: leases
                features: [annotations, ingress, gateway]
                checkTargets: [127.0.0.0/8, "::1/128"]
                checkTls: {caSecret: {name: apps-ca}, clientSecret: {name: prober}}
                registerSelf: true
                httpBind: 127.0.0.1
                peers: [east, west]
                serviceSync:
                  {prefix: k8s-, namespaceSuffix: true, byDefault: true, denyNamespaces: [a, b], clusterIP: false,
                   loadBalancerEndpoints: true, ingress: true, ingressAddresses: true}
                identity: {authMethod: k8s, audience: consul, required: true, namespaces: [shop], serviceAccountName: consul}
                serviceNames: {"*": ["$(workload.namespace)-*"]}
                defaults: {tags: ["a,b", "$$(c)"], meta: {team: $(workload.namespace)}}
                consul: {loginMethod: k8s, loginTokenFile: /var/run/jwt, loginDatacenter: dc1, namespace: shop, partition: east}
                rbac: {aggregateToEdit: true}
                commonLabels: {team: platform, app.kubernetes.io/name: other}
                networkPolicy: {enabled: true}
                workloadMetrics: true
                serviceMonitor: {enabled: true}
                prometheusRule: {enabled: true, docsUrl: "https://example.com/docs/"}
                dashboard: {enabled: true}
                """);

        Map<String, String> variables = variables(objects);
        assertThat(variables)
                .containsEntry("ALLOCSYNC_CLUSTER_ID", "0123")
                .containsEntry("ALLOCSYNC_PEERS", "east,west")
                .containsEntry("ALLOCSYNC_DEFAULT_TAGS", "[\"a,b\",\"$$$$(c)\"]")
                .containsEntry("CONSUL_NAMESPACE", "shop")
                .containsEntry("CONSUL_PARTITION", "east")
                .containsEntry("ALLOCSYNC_SYNC_BY_DEFAULT", "true")
                .containsEntry("ALLOCSYNC_SYNC_CLUSTER_IP", "false");
        assertThat(variables.keySet())
                .filteredOn(name -> name.startsWith("ALLOCSYNC_"))
                .as("every setting has a value in the chart")
                .hasSameElementsAs(Pattern.compile("ALLOCSYNC_[A-Z_]+")
                        .matcher(Jar.command("run", "--help").run().orThrow())
                        .results()
                        .map(MatchResult::group)
                        .toList());
        assertThat(rights(objects))
                .contains("* watch nodes", "edge watch gateways", "leases update leases")
                .noneMatch(right -> right.startsWith("home "));
        assertThat(objects.toString()).contains("aggregate-to-edit", "\"allocsync.dev/read-nodes\":\"true\"");
        assertThat(Chart.ofKind(objects, "ServiceMonitor|ConfigMap|NetworkPolicy"))
                .hasSize(3);
        assertThat(Chart.ofKind(objects, "PrometheusRule").get(0).findValuesAsText("expr"))
                .isNotEmpty()
                .allMatch(expression -> expression.contains("namespace=\"home\""));
        JsonNode rules = Chart.ofKind(objects, "PrometheusRule").get(0);
        assertThat(rules.findValuesAsText("runbook_url"))
                .hasSameSizeAs(rules.findValues("alert"))
                .allMatch(url -> url.startsWith("https://example.com/docs/monitoring.md#allocsync"));
        assertThat(Chart.ofKind(objects, "NetworkPolicy").get(0).at("/spec/podSelector/matchExpressions/0/values"))
                .map(JsonNode::asText)
                .containsExactly("allocsync", "allocsync-check");
        assertThat(objects)
                .allSatisfy(object ->
                        assertThat(object.at("/metadata/labels/team").asText()).isEqualTo("platform"));
        assertThat(Json.stringMap(deployment(objects).at("/spec/template/metadata/labels")))
                .containsEntry("team", "platform")
                .containsEntry("app.kubernetes.io/name", "allocsync");
    }

    @Test
    void namesAnAccountAndTheNodesNetworkAreTheUsersChoice() {
        List<JsonNode> objects = Chart.render("home", """
                nameOverride: registrar
                fullnameOverride: sync
                serviceAccount: {create: false, name: ours}
                hostNetwork: true
                dnsConfig: {options: [{name: ndots, value: "2"}]}
                consul: {address: "$(HOST_IP):8501", tls: {caFile: /vault/ca.crt}}
                extraEnv:
                  - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
                  - {name: ALLOCSYNC_LOG_LEVEL, value: debug}
                """);

        assertThat(Chart.ofKind(objects, "Deployment|Service|ServiceAccount|PodDisruptionBudget"))
                .extracting(object -> object.at("/metadata/name").asText())
                .containsExactly("sync", "sync", "sync");
        assertThat(Chart.ofKind(objects, ".*Binding"))
                .extracting(binding -> binding.at("/subjects/0/name").asText())
                .containsOnly("ours");
        JsonNode spec = deployment(objects).path("spec");
        assertThat(Json.stringMap(spec.at("/selector/matchLabels")))
                .containsEntry("app.kubernetes.io/name", "registrar");
        assertThat(spec.at("/strategy/rollingUpdate/maxSurge").asText()).isEqualTo("0");
        assertThat(Json.stringMap(spec.at("/template/spec")))
                .containsEntry("serviceAccountName", "ours")
                .containsEntry("hostNetwork", "true")
                .containsEntry("dnsPolicy", "ClusterFirstWithHostNet")
                .containsKey("dnsConfig");
        // Kubernetes expands only a variable that comes earlier.
        assertThat(spec.at("/template/spec/containers/0/env/0/name").asText()).isEqualTo("HOST_IP");
        assertThat(variables(objects))
                .containsEntry("ALLOCSYNC_LOG_LEVEL", "debug")
                .containsEntry("CONSUL_CACERT", "/vault/ca.crt")
                .containsEntry("CONSUL_HTTP_SSL", "true");
    }

    @Test
    void aReplicaLeavesADeadNodeAfterHalfAMinuteUnlessTheValuesSayOtherwise() {
        String values = """
                tolerations:
                  - {key: dedicated, operator: Exists}
                  - {key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 5, effect: NoExecute}
                """;

        assertThat(deployment(Chart.render("home", values)).at("/spec/template/spec/tolerations"))
                .map(one -> one.path("key").asText() + " "
                        + one.path("tolerationSeconds").asInt())
                .containsExactly("dedicated 0", "node.kubernetes.io/not-ready 5", "node.kubernetes.io/unreachable 30");
    }

    @Test
    void withoutAnElectionTwoPodsNeverRunTogether() {
        List<JsonNode> objects = Chart.render("home", "{leaderElection: false, replicas: 1}");

        assertThat(variables(objects)).containsEntry("ALLOCSYNC_LEADER_ELECTION", "false");
        assertThat(Json.stringMap(deployment(objects).at("/spec/strategy"))).isEqualTo(Map.of("type", "Recreate"));
    }

    @Test
    void anUpgradeWithTheOldValuesChangesNoNameSelectorOrSetting() throws IOException {
        assumeTrue(
                Command.of("git", "cat-file", "-e", Release.V0_1_0.commit())
                                .run()
                                .exit()
                        == 0,
                "the last release is not in the history");
        Path folder = Scratch.directory("charts");
        Command.of(
                        "sh",
                        "-ec",
                        "git archive %s helm | tar -xC %s && cp -R helm/allocsync %2$s/reused"
                                .formatted(Release.V0_1_0.commit(), folder))
                .run()
                .orThrow();
        Path old = folder.resolve(Chart.DIRECTORY);
        // With --reuse-values, Helm takes the old chart's defaults in place of the new one's.
        Path reused = folder.resolve("reused");
        Files.copy(old.resolve("values.yaml"), reused.resolve("values.yaml"), REPLACE_EXISTING);
        String values = """
                {clusterId: c, namespaces: [shop], features: [annotations], serviceSync: {prefix: k8s-}, registerSelf: true,
                 identity: {authMethod: k8s, namespaces: [shop]}, serviceMonitor: {enabled: true}, dashboard: {enabled: true},
                 consul: {tokenSecret: {name: token}, tls: {caSecret: {name: ca}, clientSecret: {name: client}, verify: false}}}
                """;

        for (String release : List.of("allocsync", "a-release-whose-name-is-long-enough-to-be-cut-off")) {
            List<JsonNode> before =
                    Chart.documents(Chart.template(old, release, "home", values).orThrow());
            for (Path chart : List.of(Chart.DIRECTORY, reused)) {
                List<JsonNode> after = Chart.documents(
                        Chart.template(chart, release, "home", values).orThrow());

                assertThat(namesAndSelectors(after)).containsExactlyInAnyOrderElementsOf(namesAndSelectors(before));
                assertThat(variables(after)).containsAllEntriesOf(variables(before));
                assertThat(variables(after).values()).doesNotContain("");
            }
        }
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
        String rendered = Command.of(Path.of("operator", "render-manifests"))
                .env("PATH", Shell.pathWith("helm"))
                .run()
                .orThrow();

        assertThat(Chart.documents(Files.readString(Path.of("operator", "manifests.yaml"))))
                .as("stale: run operator/generate")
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
                        Manual.page("install.md").block("A token from Vault, or from any file", "yaml"),
                        release.at("/spec/values").toString())
                .forEach(values -> assertThat(Chart.ofKind(Chart.render("home", values), "Deployment")
                                .toString())
                        .contains("CONSUL_HTTP_TOKEN_FILE"));
    }

    private static JsonNode deployment(List<JsonNode> objects) {
        return Chart.ofKind(objects, "Deployment").get(0);
    }

    /** Each variable's text, or its valueFrom. It fails on a name that is there twice. */
    static Map<String, String> variables(List<JsonNode> objects) {
        return deployment(objects)
                .at("/spec/template/spec/containers/0/env")
                .valueStream()
                .collect(toMap(
                        variable -> variable.path("name").asText(),
                        variable -> variable.path("value")
                                .asText(variable.path("valueFrom").toString())));
    }

    private static List<List<JsonNode>> namesAndSelectors(List<JsonNode> objects) {
        return objects.stream()
                .map(object -> Stream.of(
                                "/kind",
                                "/metadata/namespace",
                                "/metadata/name",
                                "/spec/selector",
                                "/subjects",
                                "/roleRef")
                        .map(object::at)
                        .toList())
                .toList();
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
