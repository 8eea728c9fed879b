package dev.allocsync.cli.importer.nomad;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Sets;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.files.YamlWriter;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.cli.importer.output.StandIn;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JobImportTest {
    private static final String PORTS = """
            Networks:
              - ReservedPorts: [{Label: http_Main, Value: 8080, To: 80}, {Label: http-main, Value: 8081}, {Label: "9090", Value: 9091}]
                DynamicPorts: [{Label: prometheus_metrics_port}]
            """;

    @Test
    void selectsPodsWithLegalPortNames() throws Exception {
        Imported imported = group(null, PORTS + """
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
        Imported imported = group(null, PORTS + """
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
        Imported imported = group("192.0.2.1", PORTS + """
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
        Imported imported = group("192.0.2.1", """
                Tasks:
                  - {Name: a, Resources: {Networks: [{ReservedPorts: [{Label: http, Value: 1}]}]}, Services: [{PortLabel: http}]}
                  - {Name: b, Resources: {Networks: [{ReservedPorts: [{Label: http, Value: 2}]}]}, Services: [{PortLabel: http}]}
                """);
        assertThat(imported.manifests().get(0).get("spec")).isEqualTo(tree("""
                allocations: [{name: shop-web-0, address: 192.0.2.1, ports: {http: 1, http-2: 2}}]
                services: [{name: Shop-web-a, port: http}, {name: Shop-web-b, port: http-2}]
                """));
    }

    @Test
    void aPortMayBeGivenByAVariable() throws Exception {
        String job = PORTS + """
                Meta: {which: http-main}
                Services:
                  - {Name: inside, PortLabel: "${NOMAD_PORT_http_Main}"}
                  - {Name: outside, PortLabel: "${NOMAD_HOST_PORT_http_Main}", Checks: [{Name: c, Type: tcp, PortLabel: "${NOMAD_PORT_9090}"}]}
                  - {Name: by-meta, PortLabel: "${NOMAD_META_which}"}
                  - {Name: dynamic, PortLabel: "${NOMAD_PORT_prometheus_metrics_port}"}
                """;
        assertThat(group(null, job).services()).isEqualTo(tree("""
                - {name: inside, port: http-main-2}
                - {name: outside, port: http-main-2, checks: [{name: c, type: tcp, port: port-9090}]}
                - {name: by-meta, port: http-main}
                - {name: dynamic, port: prometheus-metr}
                """));
        Imported listed = group("192.0.2.1", job);
        assertThat(listed.services()).isEqualTo(tree("""
                - {name: inside, port: 80}
                - {name: outside, port: http_Main, checks: [{name: c, type: tcp, port: port-9090}]}
                - {name: by-meta, port: http-main}
                """));
        assertNotes(listed, "\"dynamic\": left out: port \"prometheus_metrics_port\" is dynamic");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # variable                                    | on Pods                                         | at 192.0.2.1
            NOMAD_META_nested                             | Shop/$(port.http-main)                          | Shop/$(port.http-main)
            OF_META                                       | Shop/$(port.http-main)!                         | Shop/$(port.http-main)!
            OF_ENV                                        | Shop/$(port.http-main)!?                        | Shop/$(port.http-main)!?
            NOMAD_META_replaced                           | meta+env                                        | meta+env
            LOOP                                          | ${LOOP}x                                        | ${LOOP}x
            PLAIN                                         | from a template                                 | from a template
            QUOTED                                        | app # 1                                         | app # 1
            FROM_VAULT                                    | ${FROM_VAULT}                                   | ${FROM_VAULT}
            API_TOKEN                                     | ${API_TOKEN}                                    | ${API_TOKEN}
            NOMAD_CPU_LIMIT                               | 100                                             | 100
            NOMAD_MEMORY_LIMIT                            | 64                                              | 64
            NOMAD_TASK_DIR                                | /local                                          | /local
            NOMAD_REGION                                  | global                                          | global
            NOMAD_UPSTREAM_ADDR_my_db                     | 127.0.0.1:5432                                  | 127.0.0.1:5432
            NOMAD_PORT_own                                | $(port.own)                                     | 6379
            NOMAD_ADDR_other_old                          | $(allocation.address):$(port.old)               | $(allocation.address):$(port.old)
            NOMAD_IPv4_own                                | $(allocation.address)                           | $(allocation.address)
            NOMAD_DC                                      | $(allocation.zone)                              | ${NOMAD_DC}
            node.pool                                     | default                                         | default
            node.class                                    | $(node.label.node-class)                        | big
            meta.rack                                     | $(node.label.rack)                              | ${meta.rack}
            attr.platform.aws.placement.availability-zone | $(allocation.zone)                              | ${attr.platform.aws.placement.availability-zone}
            attr.platform.gce.machine-type                | $(node.label.node.kubernetes.io/instance-type)  | ${attr.platform.gce.machine-type}
            attr.cpu.arch                                 | $(node.label.kubernetes.io/arch)                | ${attr.cpu.arch}
            attr.os.version                               | 12                                              | 12
            """)
    void everySourceOfVariablesIsFilledInOrNamed(String variable, String onPods, String listed) throws Exception {
        String job = PORTS + """
                Meta: {nested: "${NOMAD_JOB_NAME}/${NOMAD_HOST_PORT_http-main}", replaced: meta}
                Constraints:
                  - {LTarget: "${node.class}", Operand: "=", RTarget: big}
                  - {LTarget: "${attr.os.version}", Operand: "=", RTarget: "12"}
                  - {LTarget: "${meta.rack}", Operand: "!=", RTarget: r1}
                Services: [{Provider: nomad, Connect: {SidecarService: {Proxy: {Upstreams: [{DestinationName: my-db, LocalBindPort: 5432}]}}}}]
                Tasks:
                  - {Name: other, Resources: {Networks: [{ReservedPorts: [{Label: old, Value: 1}]}]}}
                  - Name: app
                    Driver: docker
                    Config: {port_map: [{own: 6379}]}
                    Resources: {MemoryMB: 64, Networks: [{DynamicPorts: [{Label: own}]}]}
                    Env: {OF_META: "${NOMAD_META_nested}!", OF_ENV: "${OF_META}?", NOMAD_META_replaced: "${NOMAD_META_replaced}+env",
                          LOOP: "${LOOP}x", PLAIN: from env, FROM_VAULT: from env, API_TOKEN: hunter2}
                    Templates:
                      - {Envvars: true, EmbeddedTmpl: "PLAIN=from a template # why\\nexport QUOTED=\\"{{ env \\"NOMAD_TASK_NAME\\" }} # 1\\"\\n"}
                      - {Envvars: true, EmbeddedTmpl: '{{ with secret "a" }}FROM_VAULT={{ .Data.b }}{{ end }}'}
                      - {Envvars: false, EmbeddedTmpl: OF_META=only a file}
                    Services: [{Tags: ["${%s}"]}]
                """.formatted(variable);
        for (Imported imported : List.of(group(null, job), group("192.0.2.1", job))) {
            String expected = imported.manifests().get(0).get("spec").has("podSelector") ? onPods : listed;
            assertThat(imported.services().at("/0/tags/0").asText()).isEqualTo(expected);
            assertThat(imported.notes().stream().anyMatch(note -> note.contains("stays as text")))
                    .isEqualTo(expected.contains("${"));
        }
    }

    @Test
    void fieldsWithoutVariablesGetTheirValues() throws Exception {
        Imported imported = group(null, PORTS + """
                Services:
                  - Name: "${NOMAD_META_name}"
                    TaskName: app
                    Weights: {Passing: 5, Warning: 0}
                    Meta: {"port_${NOMAD_PORT_http_Main}": x, db_password: hunter2}
                    Checks:
                      - {Name: a, Type: "${NOMAD_META_type}", PortLabel: http-main, GRPCService: "s${NOMAD_PORT_http_Main}", Notes: "of ${NOMAD_JOB_ID}"}
                      - {Name: b, Type: script, Command: "${BIN}/check"}
                      - {Name: c, Type: http, PortLabel: http-main, Header: {Authorization: [hunter2], Accept: [x], X-Mine: ["${API_TOKEN}"]}}
                Meta: {name: node_exporter.v1, type: grpc}
                Tasks: [{Name: app, Env: {BIN: /opt}}]
                """);
        assertThat(imported.services()).isEqualTo(tree("""
                - name: node_exporter.v1
                  meta: {port_80: x}
                  weights: {passing: 5, warning: 1}
                  checks:
                    - {name: a, type: grpc, port: http-main, grpcService: s80, notes: of Shop}
                    - {name: b, type: script, command: /opt/check, container: app}
                    - {name: c, type: http, port: http-main, header: {Accept: [x]},
                       headerFrom: {Authorization: {secret: node-exporter-v1-checks, key: authorization}, X-Mine: {secret: node-exporter-v1-checks, key: x-mine}}}
                """));
        assertNotes(imported, "the meta \"db_password\" is left out", "the header \"Authorization\" now comes from");
    }

    @ParameterizedTest
    @CsvSource({
        "./health, /health",
        "health, health",
        "/a/../../b/./c/..?d=../e, /b/?d=../e",
        "/a//b, /a//b",
        "${NOMAD_META_base}/../${NOMAD_ALLOC_INDEX}, /$(label.apps.kubernetes.io/pod-index)"
    })
    void aPathIsResolvedAsNomadResolvesIt(String path, String resolved) throws Exception {
        Imported imported = group(null, """
                Meta: {base: /v1}
                Services: [{PortLabel: "80", Checks: [{Type: http, Path: "%s"}]}]
                """.formatted(path));

        assertThat(imported.services().at("/0/checks/0/path").asText()).isEqualTo(resolved);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{Type: script}", "{Type: http, Path: //other/health}"})
    void aCheckThatIsLeftOutGetsAStandIn(String check) throws Exception {
        Imported imported = group("192.0.2.1", "Services: [{PortLabel: '80', Checks: [%s]}]".formatted(check));

        assertThat(imported.services().at("/0/checks"))
                .isEqualTo(tree("[{name: stand-in, type: tcp, notes: '" + StandIn.NOTES + "'}]"));
    }

    private record Imported(List<JsonNode> manifests, Set<String> notes) {
        JsonNode services() {
            return manifests.get(0).at("/spec/services");
        }
    }

    private static Imported group(String address, String yaml) throws UnreadableFile {
        Manifests manifests = new Manifests();
        Notes notes = Notes.empty();
        String job = "{\"Job\": {\"ID\": \"Shop\", \"TaskGroups\": [" + tree("Name: web\n" + yaml) + "]}}";
        new JobImport(address, manifests, notes).read(Document.parse(job).get(0));
        return new Imported(manifests.trees(null), Sets.union(notes.lines(), notes.edits()));
    }

    private static JsonNode tree(String yaml) throws UnreadableFile {
        return Document.parse(yaml).get(0).tree();
    }

    private static void assertNotes(Imported imported, String... parts) {
        assertThat(String.join("\n", imported.notes())).contains(parts);
    }
}
