package dev.allocsync.cli.importer.nomad;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.files.YamlWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JobImportTest {
    private static final String PORTS = """
            Networks:
              - ReservedPorts: [{Label: http_Main, Value: 8080, To: 80}, {Label: http-main, Value: 8081}, {Label: "9090", Value: 9091}]
                DynamicPorts: [{Label: prometheus_metrics_port}]
            """;

    @Test
    void selectsPodsWithLegalPortNames() throws Exception {
        JobImport imported = group(null, PORTS + """
                Services:
                  - {PortLabel: http_Main, CanaryTags: [new], Tags: ["${NOMAD_ADDR_prometheus_metrics_port}", "${node.unique.name}"]}
                  - {Name: "${JOB}-b", PortLabel: http-main, AddressMode: host}
                  - {Name: c, PortLabel: "9090"}
                  - {Name: d, PortLabel: "9000", AddressMode: alloc}
                """);
        assertThat(YamlWriter.write(imported.manifests().get(0))).isEqualTo("""
                apiVersion: allocsync.dev/v1
                kind: ConsulWorkload
                metadata:
                  name: shop-web
                spec:
                  podSelector:
                    matchLabels:
                      app.kubernetes.io/name: shop-web
                  canarySelector:
                    matchLabels:
                      track: canary
                  services:
                    - name: Shop-web
                      port: http-main-2
                      tags:
                        - $(allocation.address):$(port.prometheus-metr)
                        - $(allocation.node)
                      canaryTags:
                        - new
                    - name: Shop-b
                      port: http-main
                    - name: c
                      port: port-9090
                    - name: d
                      port: 9000
                """);
        assertNotes(
                imported,
                "port \"http_Main\": is renamed, as a Pod cannot have that name. Pods need a container port named \"http-main-2\" (80)",
                "\"Shop-b\": address_mode \"host\" becomes the Pod's IP",
                "track=canary");
    }

    @Test
    void checksGetTheirServicesDefaults() throws Exception {
        JobImport imported = group(null, PORTS + """
                Tasks:
                  - Name: My_App
                    Services:
                      - PortLabel: http-main
                        Name: app
                        OnUpdate: ignore_warnings
                        CheckRestart: {Limit: 3, Grace: null, IgnoreWarnings: true}
                        Checks:
                          - {Type: HTTP, Protocol: https, TLSSkipVerify: true, Interval: 90000000000, CheckRestart: {Limit: 0, Grace: 0}}
                          - {Type: script, Command: sh, Args: [-c, $(date)], OnUpdate: require_healthy, CheckRestart: {Limit: 5}}
                          - {Name: rpc, Type: grpc, GRPCUseTLS: true, GRPCService: s, TLSServerName: n.test, InitialStatus: passing, SuccessBeforePassing: 2, FailuresBeforeCritical: 4}
                """);
        assertThat(imported.manifests().get(0).at("/spec/services/0/checks")).isEqualTo(tree("""
                - {name: 'service: "app" check', type: http, protocol: https, tlsSkipVerify: true, interval: 90s, onUpdate: ignoreWarnings, checkRestart: {limit: 3, grace: 0s, ignoreWarnings: true}}
                - {name: 'service: "app" check 2', type: script, command: sh, args: [-c, $(date)], container: my-app, checkRestart: {limit: 5, grace: 1s, ignoreWarnings: true}}
                - {name: rpc, type: grpc, grpcUseTLS: true, grpcService: s, tlsServerName: n.test, initialStatus: passing, successBeforePassing: 2, failuresBeforeCritical: 4,
                   onUpdate: ignoreWarnings, checkRestart: {limit: 3, grace: 1s, ignoreWarnings: true}}
                """));
        assertNotes(
                imported,
                "check_restart evicts the whole Pod",
                "the script runs in the Pod's container \"my-app\"",
                "renamed to");
    }

    @Test
    void namesAllThatItLeavesOut() throws Exception {
        JobImport imported = group("192.0.2.1", PORTS + """
                Count: 3
                ShutdownDelay: 5000000000
                Consul: {Namespace: team}
                Services:
                  - {Name: native, Provider: nomad}
                  - {Name: gateway, Connect: {Gateway: {Ingress: {}}}}
                  - {Name: dynamic, PortLabel: prometheus_metrics_port}
                  - Name: meshed
                    PortLabel: http_Main
                    Tags: ["${attr.kernel.name}", "${1}"]
                    Connect: {SidecarService: {}, Gateway: null}
                    Identity: {Name: x}
                    Cluster: default
                    Checks: [{Name: s, Type: script}, {Name: d, Type: tcp, PortLabel: prometheus_metrics_port}, {Name: e, Type: tcp, Expose: true}]
                """);
        assertThat(imported.manifests().get(0).get("spec")).isEqualTo(tree("""
                allocations: [{name: shop-web-0, address: 192.0.2.1, ports: {http_Main: 8080, http-main: 8081, port-9090: 9091}}]
                services: [{name: meshed, port: http_Main, tags: ["${attr.kernel.name}", "${1}"], checks: [{name: e, type: tcp}]}]
                """));
        assertNotes(
                imported,
                "\"native\": left out: with provider = \"nomad\"",
                "\"gateway\": left out",
                "\"dynamic\": left out: port",
                "Connect is left out",
                "Identity has no equivalent",
                "${attr.kernel.name} has no equivalent",
                "check \"s\": left out",
                "check \"d\": left out",
                "Expose has no equivalent",
                "count = 3",
                "shutdown_delay",
                "\"team\" is left out");
        assertThat(imported.notes()).noneMatch(note -> note.contains("${1}") || note.contains("Cluster"));
    }

    @Test
    void tasksKeepTheirOwnPortsUnderOneLabel() throws Exception {
        JobImport imported = group("192.0.2.1", """
                Tasks:
                  - {Name: a, Resources: {Networks: [{ReservedPorts: [{Label: http, Value: 1}]}]}, Services: [{PortLabel: http}]}
                  - {Name: b, Resources: {Networks: [{ReservedPorts: [{Label: http, Value: 2}]}]}, Services: [{PortLabel: http}]}
                """);
        assertThat(imported.manifests().get(0).get("spec")).isEqualTo(tree("""
                allocations: [{name: shop-web-0, address: 192.0.2.1, ports: {http: 1, http-2: 2}}]
                services: [{name: Shop-web-a, port: http}, {name: Shop-web-b, port: http-2}]
                """));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            job "web" {}                                                     | is HCL
            {"job": {"web": {"group": {}}}}                                  | is not a Nomad job
            [{"ID": "web"}]                                                  | is not a Nomad job
            ''                                                               | is empty
            {"ID": "a", "TaskGroups": [{"Services": [{"Tags": "x"}]}]}       | Job.TaskGroups[0].Services[0].Tags: is not what Nomad writes
            {"ID": "a", "TaskGroups": [{"ShutdownDelay": "5s"}]}             | Job.TaskGroups[0].ShutdownDelay: must be a whole number of nanoseconds
            """)
    void whatIsNoJobIsAnsweredWithTheCommandToRun(String text, String cause) {
        assertThatThrownBy(() -> JobImport.of(text, null, null))
                .isInstanceOf(UnreadableFile.class)
                .hasMessageContainingAll(cause, "nomad job run -output");
    }

    private static JobImport group(String address, String yaml) throws UnreadableFile {
        return JobImport.of(
                "{\"Job\": {\"ID\": \"Shop\", \"TaskGroups\": [" + tree("Name: web\n" + yaml) + "]}}", address, null);
    }

    private static JsonNode tree(String yaml) throws UnreadableFile {
        return Document.parse(yaml).get(0).tree();
    }

    private static void assertNotes(JobImport imported, String... parts) {
        assertThat(String.join("\n", imported.notes())).contains(parts);
    }
}
