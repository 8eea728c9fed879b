package dev.allocsync.cli.importer.consul;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.cli.importer.output.StandIn;
import dev.allocsync.cli.plan.Preview;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConsulImportTest {
    private static final Install INSTALL = Install.of("c", CheckTargets.DEFAULT, Set.of());
    private static final String WEB = """
            allocations: [{name: web-1, address: 192.0.2.1}]
            services:
              - name: web
                port: 443
                tags: [a]
                meta: {Rack_ID: r1}
                enableTagOverride: true
                weights: {passing: 3, warning: 2}
                taggedAddresses: {wan_x: "[2001:db8::1]:80"}
                checks:
                  - {name: alive, type: http, interval: 5s, timeout: 10s, initialStatus: passing, failuresBeforeCritical: 3, protocol: https,
                     path: "/h?a|b", method: POST, header: {X_Y: [z]}, body: hi, tlsSkipVerify: true, disableRedirects: true, notes: why}
            """;

    private static final String STAND_IN = "{name: stand-in, type: tcp, notes: '" + StandIn.NOTES + "'}";

    private final Notes notes = Notes.empty();
    private final ConsulImport consul = new ConsulImport(null, notes);

    @ParameterizedTest
    @ValueSource(strings = {"""
                service: {id: web-1, name: web, address: 192.0.2.1, port: 443, tags: [a], meta: {Rack_ID: r1}, enable_tag_override: true,
                  weights: {passing: 3, warning: 2}, tagged_addresses: {wan_x: {address: "2001:db8::1", port: 80}},
                  check: {name: alive, http: "https://192.0.2.1/h?a|b#c", interval: 5s, status: passing, failures_before_critical: 3,
                    method: POST, header: {X_Y: [z]}, body: hi, tls_skip_verify: true, disable_redirects: true, notes: why}}
                """, """
                {ID: web-1, Name: web, Address: 192.0.2.1, Port: 443, Tags: [a], Meta: {Rack_ID: r1}, EnableTagOverride: true, Check: {},
                  Weights: {Passing: 3, Warning: 2}, TaggedAddresses: {wan_x: {Address: "2001:db8::1", Port: 80}}, Proxy: {Expose: {}},
                  Checks: [{Name: alive, HTTP: "https://192.0.2.1:443/h?a|b", Interval: 5000000000, Timeout: 0s, Status: passing, TTL: null,
                    FailuresBeforeCritical: 3, Method: POST, Header: {X_Y: [z]}, Body: hi, TLSSkipVerify: true, DisableRedirects: true, Notes: why}]}
                """, """
                advertise_addr: 192.0.2.1
                services: [{id: web-1, name: web, port: 443.0, tags: [a], meta: [{Rack_ID: r1}], enableTagOverride: true,
                  weights: [{passing: 3, warning: 2}], tagged_addresses: [{wan_x: [{address: "2001:db8::1", port: 80}]}]}]
                checks: [{service_id: web-1, name: alive, http: "https://192.0.2.1/h?a|b", interval: 5s, status: passing,
                  failures_before_critical: 3, method: POST, header: {X_Y: [z]}, body: hi, tlsskipverify: true, disable_redirects: true, notes: why}]
                """})
    void everySpellingGivesTheSameWorkload(String definition) throws Exception {
        assertThat(specs(definition)).containsExactly(tree(WEB));
        assertThat(notes.lines()).singleElement().asString().contains("get new IDs");
    }

    @Test
    void instancesOfOneServiceKeepTheirDifferences() throws Exception {
        assertThat(specs("""
                services:
                  - {id: a, name: web, address: 192.0.2.1, port: 80, tags: [http, primary, eu], meta: {v: "1", rack: r1, team: x}, weights: {passing: 9},
                     checks: [{name: a, http: "http://localhost:80/a", interval: 1s}, {name: admin, tcp: "admin-a.test:81", interval: 1s}]}
                  - {id: b, name: web, address: 192.0.2.2, port: 8080, tags: [http, eu], meta: {v: "2", team: x},
                     checks: [{name: b, http: "http://192.0.2.2:8080/b", interval: 1s}, {name: admin, tcp: "admin-b.test:82", interval: 1s}]}
                """)).containsExactly(tree("""
                allocations:
                  - {name: a, address: 192.0.2.1, ports: {service: 80}, driverNetwork: {address: admin-a.test, ports: {check-2: 81}}, weight: 9,
                     labels: {tag-2: primary, meta-rack: r1, meta-v: "1", check-1-name: a, check-1-path: /a}}
                  - {name: b, address: 192.0.2.2, ports: {service: 8080}, driverNetwork: {address: admin-b.test, ports: {check-2: 82}}, weight: 1,
                     labels: {meta-v: "2", check-1-name: b, check-1-path: /b}}
                services:
                  - name: web
                    port: service
                    tags: [http, $(label.tag-2), eu]
                    meta: {rack: "$(label.meta-rack?)", team: x, v: $(label.meta-v)}
                    checks:
                      - {name: $(label.check-1-name), type: http, interval: 1s, timeout: 10s, path: $(label.check-1-path)}
                      - {name: admin, type: tcp, interval: 1s, timeout: 10s, port: check-2, addressMode: driver}
                """));
        assertNotes("check \"a\": it probed localhost, and now probes the instance's address");
    }

    @Test
    void instancesThatOneWorkloadCannotHoldGetTwo() throws Exception {
        assertThat(specs("""
                services:
                  - {id: a, name: web, address: 192.0.2.1, check: {tcp: "192.0.2.1:1"}}
                  - {id: b, name: web, address: 192.0.2.2}
                  - {id: c, name: web, address: 192.0.2.3, check: {tcp: "192.0.2.3:1"}}
                """))
                .map(spec -> spec.get("allocations").findValuesAsText("name"))
                .containsExactly(List.of("a", "c"), List.of("b"));
        assertNotes("becomes 2 workloads, since its instances differ in their checks");
    }

    @Test
    void consulEsmsChecksFindTheirServices() throws Exception {
        assertThat(specs("""
                - {Node: db, Address: db.test, NodeMeta: {external-node: "true", external-probe: "true"}, Service: {Service: db, Port: 5432},
                   Check: {Name: of the node, Definition: {HTTP: "http://db.test/up"}}}
                - {Node: db, Address: db.test, Checks: [{CheckID: x, ServiceID: db, Definition: {GRPC: "db.test:9/Db", GRPCUseTLS: true, Interval: 5s}},
                   {Name: lost, ServiceID: other, Definition: {TCP: "db.test:1"}}]}
                """)).containsExactly(tree("""
                allocations: [{name: db, address: db.test, node: db}]
                services:
                  - name: db
                    port: 5432
                    checks:
                      - {name: x, type: grpc, interval: 5s, timeout: 10s, port: 9, grpcService: Db, grpcUseTLS: true}
                      - {name: of the node, type: http, interval: 30s, timeout: 10s, port: 80, path: /up}
                      - %s
                """.formatted(STAND_IN)));
        assertNotes("consul-esm's ping", "check \"lost\": left out: the input does not define its service \"other\"");
    }

    @Test
    void aDefinitionRevealsTheChecksOfEachListedInstance() throws Exception {
        String entry = """
                - {Node: {Node: vm%1$d, Address: 192.0.2.%1$d}, Service: {ID: web, Service: web, Port: 80},
                   Checks: [{CheckID: "service:web", Name: Service 'web' check, Type: http, Status: passing}, %2$s]}
                """;
        assertThat(specs(
                        entry.formatted(1, "{CheckID: more, Name: more, Node: vm1, Type: tcp, Status: critical}")
                                + entry.formatted(2, "{CheckID: '_service_maintenance:web', Notes: new disk}"),
                        "service: {name: web, port: 80, check: {http: 'http://localhost/', interval: 1s}}"))
                .containsExactly(tree("""
                        allocations:
                          - {name: vm1, address: 192.0.2.1, node: vm1,
                             maintenance: 'Its check "more" was critical, and could not be imported. Remove this once the instance works.'}
                          - {name: vm2, address: 192.0.2.2, node: vm2, maintenance: new disk}
                        services: [{name: web, port: 80, checks: [{name: Service 'web' check, type: http, interval: 1s, timeout: 10s}]}]
                        """));
        assertNotes("check \"more\": left out: Consul does not reveal", "\"vm1\" is critical now");
        assertThat(notes.lines())
                .filteredOn(note -> note.contains("does not reveal"))
                .hasSize(1);
    }

    @Test
    void oneMachinesFilesLendTheirChecksToTheOthersInstances() throws Exception {
        String entry = """
    - {Node: {Node: vm%1$d, Address: 192.0.2.%1$d}, Service: {ID: web, Service: web, Port: 80},
       Checks: [{CheckID: up, Name: up, Type: http, Status: passing}]}
    """;
        consul.onlyListed();

        assertThat(
                        specs(
                                entry.formatted(1) + entry.formatted(2),
                                "bind_addr: 192.0.2.1\nservice: {name: web, port: 80, check: {name: up, http: 'http://192.0.2.1/', interval: 1s}}"))
                .containsExactly(tree("""
    allocations: [{name: vm1, address: 192.0.2.1, node: vm1}, {name: vm2, address: 192.0.2.2, node: vm2}]
    services: [{name: web, port: 80, checks: [{name: up, type: http, interval: 1s, timeout: 10s}]}]
    """));
    }

    @Test
    void namesAllThatItLeavesOut() throws Exception {
        assertThat(specs("""
                checks: [{name: disk, args: [df]}]
                services:
                  - {name: proxy, kind: connect-proxy}
                  - {name: socket, socket_path: /run/a}
                  - {name: ours, id: _allocsync-ours-1}
                  - name: web
                    address: 192.0.2.1
                    ports: [{name: http, port: 80, default: true}, {name: grpc, port: 90}]
                    namespace: team
                    locality: {zone: a}
                    tags: [""]
                    meta: {external-source: terraform, consul-x: "y"}
                    connect: {sidecar_service: {}, native: true}
                    checks:
                      - {name: a, ttl: 10s}
                      - {name: b, alias_service: db}
                      - {name: c, docker_container_id: f9, args: [ls]}
                      - {name: d, udp: ":53"}
                      - {name: e, h2ping: ":1"}
                      - {name: f, tcp: "one.test:1", tcp_use_tls: true, deregister_critical_service_after: 1m, output_max_size: 9}
                      - {name: g, tcp: "two.test:1"}
                      - {name: h, tcp: nonsense}
                """)).containsExactly(tree("""
                allocations: [{name: web, address: 192.0.2.1, driverNetwork: {address: one.test}}]
                services: [{name: web, port: 80, checks: [{name: f, type: tcp, interval: 30s, timeout: 10s, port: 1, addressMode: driver}, %s]}]
                """.formatted(STAND_IN)));
        assertNotes(
                "\"disk\": left out: it has no service_id",
                "\"proxy\": left out: its kind is \"connect-proxy\"",
                "\"socket\": left out",
                "\"ours\": left out: the instances that allocsync itself registered",
                "its port \"grpc\" is left out",
                "\"team\" is left out",
                "locality has no equivalent",
                "an empty tag",
                "external-source is \"terraform\"",
                "\"consul-x\" is left out",
                "its sidecar is left out",
                "connect.native",
                "\"a\": left out: it is a TTL check",
                "\"b\": left out: it is an alias check",
                "\"c\": left out: it runs a script",
                "\"d\": left out: it is a UDP check",
                "\"e\": left out: it is an H2 ping",
                "without the TLS handshake",
                "deregister_critical_service_after is left out",
                "output_max_size has no equivalent",
                "two.test would be a third",
                "\"h\": left out: its target");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # what Consul lists                                | the definition's checks              | stand-in | drained
            {CheckID: a, Name: a, Type: http, Status: passing}  |                                      | true     | false
            {CheckID: a, Name: a, Type: http, Status: warning}  |                                      | true     | false
            {CheckID: a, Name: a, Type: http, Status: critical} |                                      | true     | true
            {CheckID: a, Name: a, Type: ttl, Status: critical}  | {name: a, ttl: 1m}                   | true     | true
            {CheckID: a, Name: a, Type: tcp, Status: critical}  | {name: a, tcp: ":80"}                | false    | false
            {CheckID: serfHealth, Status: critical}             | {name: a, tcp: ":80"}                | false    | true
            {CheckID: serfHealth, Status: passing}              |                                      | false    | false
                                                                | {name: a, args: [ls]}, {tcp: ":81"}  | true     | false
            """)
    void noDeadInstanceBecomesAPassingOne(String listed, String defined, boolean standIn, boolean drained)
            throws Exception {
        JsonNode spec = specs(
                        "[{Node: {Node: vm, Address: 192.0.2.1}, Service: {ID: web, Service: web, Port: 80}, Checks: [%s]}]"
                                .formatted(Strings.nullToEmpty(listed)),
                        "service: {name: web, port: 80, checks: [%s]}".formatted(Strings.nullToEmpty(defined)))
                .get(0);

        assertThat(spec.at("/services/0/checks").valueStream().anyMatch(tree(STAND_IN)::equals))
                .isEqualTo(standIn);
        assertThat(spec.at("/allocations/0").has("maintenance")).isEqualTo(drained);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{web: {ID: web, Service: web, Address: 192.0.2.1, Port: 80}}",
                "{service: {name: web, address: 192.0.2.1, port: 80}, check: {name: disk, args: [df]}}",
                "{Node: a, Address: 192.0.2.1, Service: {Service: web, Port: 80}, Check: {Name: a, Status: passing}}"
            })
    void checksThatAreUnknownOrOfTheMachineGetAStandInToo(String input) throws Exception {
        assertThat(specs(input).get(0).at("/services/0/checks")).containsExactly(tree(STAND_IN));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "127.0.1.1",
                "[::1]",
                "[::ffff:127.0.0.1]",
                "0.0.0.0",
                "LOCALHOST.",
                "localhost.localdomain",
                "app.localhost"
            })
    void aCheckOfTheAgentsOwnMachineProbesTheInstance(String host) throws Exception {
        assertThat(specs("{Name: web, Address: 192.0.2.1, Port: 80, Check: {Name: a, HTTP: 'http://%s//up'}}"
                        .formatted(host)))
                .containsExactly(tree("""
                        allocations: [{name: web, address: 192.0.2.1}]
                        services: [{name: web, port: 80, checks: [{name: a, type: http, interval: 30s, timeout: 10s, path: //up}]}]
                        """));
        assertNotes("now probes the instance's address");
    }

    /** The last seeds have more instances, labels and text than one workload may hold. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 200, 1100})
    void theOperatorResolvesTheWorkloadsToTheSameInstances(int count) throws Exception {
        Random random = new Random(count);
        List<String> words =
                List.of("a", "b", "c", "$(label.x)", "$$(", "$", "é: #", count == 200 ? "x".repeat(600) : "d");
        ObjectMapper json = new ObjectMapper();
        ArrayNode bodies = json.createArrayNode();
        List<Definition> expected = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            List<String> tags = random.ints(random.nextInt(6), 0, words.size())
                    .mapToObj(words::get)
                    .toList();
            Map<String, String> meta = new HashMap<>();
            random.ints(3, 0, 4)
                    .forEach(key -> meta.put("k" + key, random.nextBoolean() ? "" : words.get(random.nextInt(7))));
            Definition instance = new Definition(
                    random.nextInt(9) == 0 ? "Node_Exporter" : "node_exporter",
                    "10.0." + i / 200 + "." + i % 200,
                    random.nextInt(3),
                    tags,
                    meta,
                    false,
                    1 + random.nextInt(2),
                    1,
                    random.nextBoolean() ? Map.of() : Map.of("wan", new Definition.TaggedAddress("wan.test", 7)));
            expected.add(instance);
            ObjectNode body = bodies.addObject()
                    .put("Name", instance.name())
                    .put("Address", instance.address())
                    .put("Port", instance.port());
            body.set("Tags", json.valueToTree(tags));
            body.set("Meta", json.valueToTree(meta));
            body.putObject("Weights").put("Passing", instance.passingWeight()).put("Warning", 1);
            instance.taggedAddresses()
                    .forEach((key, at) -> body.withObject("TaggedAddresses")
                            .putObject(key)
                            .put("Address", at.host())
                            .put("Port", at.port()));
        }

        List<JsonNode> specs = specs(bodies.toString());

        List<Definition> resolved = new ArrayList<>();
        for (JsonNode tree : specs) {
            WorkloadSpec spec = json.treeToValue(tree, WorkloadSpec.class);
            new Resolver(INSTALL, new WorkloadKey("ns", "w"), spec)
                    .resolve(Allocation.listedIn(spec))
                    .allocations()
                    .forEach(allocation ->
                            allocation.instances().forEach(one -> resolved.add(unmarked(one.definition()))));
        }
        assertThat(resolved).isEqualTo(expected);
        assertThat(specs.size() == 1).isEqualTo(count < 200);
    }

    private static Definition unmarked(Definition marked) {
        return new Definition(
                marked.name(),
                marked.address(),
                marked.port(),
                marked.tags(),
                Map.copyOf(Maps.filterKeys(marked.meta(), key -> key.startsWith("k"))),
                marked.tagOverride(),
                marked.passingWeight(),
                marked.warningWeight(),
                marked.taggedAddresses());
    }

    /** Each is also checked against the resource's schema and limits. */
    private List<JsonNode> specs(String... inputs) throws UnreadableFile {
        for (int i = 0; i < inputs.length; i++) {
            assertThat(consul.read(i + ".json", Document.parse(inputs[i]).get(0)))
                    .isTrue();
        }
        Manifests manifests = new Manifests();
        consul.addTo(manifests);
        Preview preview = new Preview(INSTALL, IdentityRule.OFF, "ns");
        manifests.trees(null).forEach(manifest -> preview.add("", Document.of(0, manifest)));
        assertThat(preview.report(null).errors()).isEmpty();
        return manifests.trees(null).stream()
                .map(manifest -> manifest.get("spec"))
                .toList();
    }

    private static JsonNode tree(String yaml) throws UnreadableFile {
        return Document.parse(yaml).get(0).tree();
    }

    private void assertNotes(String... parts) {
        assertThat(String.join("\n", notes.lines())).contains(parts);
    }
}
