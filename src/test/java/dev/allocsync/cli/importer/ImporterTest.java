package dev.allocsync.cli.importer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.ByteSource;
import dev.allocsync.cli.files.InputFile;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ImporterTest {
    private static final String TOKEN = "5f423562-aca1-53c3-e121-cb0eb2ea1cd3";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            job "web" {}                                                | is HCL, and only Nomad can tell what that means; run `nomad job run -output
            service { name = web }                                      | 0.json:1: is not valid HCL: expected a value
            services = [{ port = 1 }]                                   | services[0].name: is missing
            service "web" { policy = "write" }                          | is not a Nomad job, nor a service of Consul's
            Kind = "terminating-gateway" Services = [{ Name = "db" }]   | is not a Nomad job, nor a service of Consul's
            {"job": {"web": {"group": {}}}}                             | is not a Nomad job with an ID and TaskGroups; run `nomad job
            [{"ID": "web"}]                                             | is not a Nomad job, nor a service of Consul's
            {"web": ["v1"]}                                             | is not a Nomad job, nor a service of Consul's
            ''                                                          | is empty
            []                                                          | there is nothing to import: no service was found
            {"ID": "a", "TaskGroups": [{"Name": "g"}]}                  | there is nothing to import: no service was found
            {"ID": "a", "TaskGroups": [{"Services": [{"PortLabel": "x"}]}]} | there is nothing to import: every service is left out
            {"Name": "mesh", "Kind": "mesh-gateway"}                    | there is nothing to import: every service is left out
            {"ID": "a", "TaskGroups": [{"Services": [{"Tags": "x"}]}]}  | Job.TaskGroups[0].Services[0].Tags: is not what Nomad writes
            {"ID": "a", "TaskGroups": [{"ShutdownDelay": "5s"}]}        | Job.TaskGroups[0].ShutdownDelay: must be a whole number of nanoseconds
            {"service": {"name": "a"}, "service": {"name": "b"}}        | has the key "service" twice; remove one, or list both under "services"
            {"services": [{"name": "a"}, {"port": 1}]}                  | services[1].name: is missing
            {"service": {"name": "a", "port": "http"}}                  | service.port: must be a whole number
            {"service": {"name": "a", "tags": "x"}}                     | service.tags: must be a list
            {"service": {"name": "a", "meta": {"v": 1.10}}}             | service.meta.v: must be text, in quotes
            {"Name": "a", "Check": {"TCP": ":1", "Interval": "10"}}     | Check.Interval: must be a duration with a unit
            {"Name": "a", "EnableTagOverride": true, "enable_tag_override": false} | enable_tag_override: is also given as EnableTagOverride
            [{"Name": "a"}, 7]                                          | [1]: is no service or check
            """)
    void whatCannotBeImportedNamesItsCause(String text, String cause) {
        Importer.Result result = imported(text);
        assertThat(result.manifests()).isEmpty();
        assertThat(result.errors()).singleElement().asString().contains(cause);
    }

    @Test
    void controlsThatJsonLeavesUnescapedAreRead() {
        String text = "\u0089PNG\u007f\u0085\uffff";
        JsonNode manifest = imported(
                        "{\"Name\": \"web\", \"Address\": \"192.0.2.1\", \"Meta\": {\"a\": \"" + text + "\"}}")
                .manifests()
                .get(0);
        assertThat(manifest.at("/spec/services/0/meta/a").asText()).isEqualTo(text);
    }

    @Test
    void oneBadFileMeansNoOutput() {
        Importer.Result result = imported("{\"Name\": \"web\", \"Address\": \"192.0.2.1\"}", "{\"Name\": \"web\", ");
        assertThat(result.manifests()).isEmpty();
        assertThat(result.errors()).singleElement().asString().startsWith("1.json:1: is not valid YAML or JSON");
    }

    @Test
    void aFolderMayHoldOtherSettingsButNoBrokenDefinition() {
        Importer importer = new Importer(null);
        importer.read(file("consul.hcl", "advertise_addr = \"192.0.2.1\"\nacl {\n  enabled = true\n}"), true);
        importer.read(file("packer.hcl", "source \"a\" \"b\" { name = var.name }"), true);
        importer.read(file("tls.json", "{\"verify_incoming\": true}"), true);
        importer.read(file("web.hcl", "/* The shop */ service { name = \"web\" }"), true);
        Importer.Result result = importer.finish(null);
        assertThat(result.manifests())
                .map(manifest -> manifest.at("/spec/allocations/0/address").asText())
                .containsExactly("192.0.2.1");
        assertThat(String.join("\n", result.notes())).contains("\"packer.hcl\": skipped", "\"tls.json\": skipped");

        importer.read(file("db.hcl", "# The database\nservice {\n  name = db\n}"), true);
        assertThat(importer.finish(null).errors()).singleElement().asString().startsWith("db.hcl:3: is not valid HCL");
    }

    @Test
    void jobsAndServicesShareOneSetOfNames() {
        Importer.Result result = imported(
                "{\"ID\": \"web\", \"TaskGroups\": [{\"Name\": \"web\", \"Services\": [{}]}]}",
                "{\"job\": {\"ID\": \"job\", \"Service\": \"web\", \"Address\": \"192.0.2.1\"}}");
        assertThat(result.manifests())
                .map(manifest -> manifest.at("/metadata/name").asText())
                .containsExactly("web", "web-2");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'token': '%s'",
                "'token': '%1$s', 'tags': ['copied %1$s'], 'meta': {'copy': '%1$s'}, 'id': 'web-%1$s'",
                "'meta': {'consul_token': '%s'}",
                "'tags': ['api-key=%s']",
                "'connect': {'sidecar_service': {'token': '%s'}}",
                "'check': {'tcp': ':1', 'token': '%1$s', 'name': '%1$s', 'shell': 'sh'}",
                "'check': {'http': 'http://a/', 'header': {'x-consul-token': ['%s']}}",
                "'check': {'http': 'http://a/', 'header': {'Authorization': ['Basic %s']}}",
                "'check': {'http': 'http://a/', 'header': {'X-Mine': ['Bearer %s']}}",
                "'check': {'http': 'http://a/', 'header': {'Cookie': ['a=%s']}}",
                "'check': {'http': 'http://a/', 'header': {'Authorization': '%s'}}",
                "'check': {'http': 'http://me:%s@a/'}",
                "'check': {'http': 'http://me:%s/a'}",
                "'check': {'http': 'http://a/?x=1&access_token=%s&y=2'}",
                "'check': {'http': 'http://a/', 'body': '{\\'password\\': \\'%s\\'}'}",
                "'check': {'http': 'http://a/', 'notes': 'see postgres://me:%s@db'}",
                "'check': {'args': ['curl', '-u', '%s']}",
                "'port': '%s'",
                "'token': x%s ]"
            })
    void noTokenReachesTheOutput(String fields) {
        Importer.Result result =
                imported(("{'service': {'name': 'web', 'address': '192.0.2.1', " + fields.formatted(TOKEN) + "}}")
                        .replace('\'', '"'));
        assertThat(result.toString()).doesNotContain(TOKEN.substring(0, 8));
        assertThat(result.errors().size() + result.notes().size())
                .as("it is named")
                .isGreaterThan(result.errors().isEmpty() ? 1 : 0);
    }

    @Test
    void whatOnlyLooksLikeACredentialIsKept() {
        JsonNode service = imported("""
                {"service": {"name": "postgres", "address": "192.0.2.1", "token": "postgres", "tags": ["token", "urlprefix-/token strip=/token"],
                             "meta": {"token_ttl": "1h"}, "tagged_addresses": {"wan": {"address": "token", "port": 80}}}}
                """).manifests().get(0).at("/spec/services/0");
        assertThat(service.toString())
                .contains("\"postgres\"", "token_ttl", "token:80")
                .doesNotContain("REDACTED");
    }

    @ParameterizedTest
    @ValueSource(strings = {"require_token=false", "a?token=0&b=1", "{'secret':true}", "Password: None"})
    void aFlagIsNoCredential(String tag) {
        Importer.Result result = imported("""
                service { name = "a" address = "192.0.2.1" tags = ["%s"] meta { needs_token = "True" } }
                """.formatted(tag));

        assertThat(result.errors()).isEmpty();
        assertThat(result.manifests().get(0).at("/spec/services/0").toString()).contains(tag, "needs_token");
    }

    @ParameterizedTest
    @CsvSource({
        "TLS_SECRET, shop-example-com-certificate, shop",
        "VAULT_SECRET, kv/teams/checkout/database, shop",
        "DB_PASSWORD, checkout2024eu, checkout2024eu-db"
    })
    void theNameOfASecretOrOfAServiceIsNoCredential(String variable, String value, String service) {
        Importer.Result result = imported("""
                {ID: a, TaskGroups: [{Name: a, Tasks: [{Name: a, Env: {%s: %s, USE_TOKEN: "no"},
                  Services: [{Name: %s, Tags: ["of %2$s", "${USE_TOKEN}"]}]}]}]}
                """.formatted(variable, value, service));

        assertThat(result.errors()).isEmpty();
        assertThat(result.manifests().get(0).at("/spec/services/0"))
                .hasToString("{\"name\":\"%s\",\"tags\":[\"of %s\",\"no\"]}".formatted(service, value));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            service { name = "a" tags = ["token=falsehood"] }                     | spec.services[0].tags[0] has REDACTED
            service { name = "a" meta { password = "x" } }                        | the meta "password" is left out
            service { name = "a" check { ttl = "1m" } }                           | it would always pass
            {ID: a, TaskGroups: [{Name: a, Services: [{Tags: ["${API_TOKEN}"]}]}]} | ${API_TOKEN} holds a credential
            """)
    void whatWouldMisleadConsumersIsPrintedButNeedsEditing(String text, String error) {
        Importer.Result result = imported(text);

        assertThat(result.manifests()).hasSize(1);
        assertThat(result.errors()).singleElement().asString().contains(error);
    }

    @Test
    void eachCredentialOfACheckGetsAKeyInASecret() {
        String instance = """
                services { name = "Shop" id = "%1$s" address = "192.0.2.%1$s" port = 80
                  check { name = "up" http = "https://me:%2$s@localhost/" tls_server_name = "shop.test" header { X-Api-Key = ["hunter2"] Accept = ["a"] } } }
                """;

        Importer.Result result = imported(
                instance.formatted(1, "hunter3") + instance.formatted(2, "hunter3") + instance.formatted(3, "hunter4"));

        assertThat(result.errors()).isEmpty();
        assertThat(result.toString()).doesNotContain("hunter");
        assertThat(result.manifests())
                .map(manifest -> manifest.at("/spec/services/0/checks/0"))
                .allMatch(check -> check.get("header").toString().equals("{\"Accept\":[\"a\"]}"))
                .map(check -> check.findValuesAsText("key"))
                .containsExactly(List.of("authorization", "x-api-key"), List.of("authorization-2", "x-api-key"));
        assertThat(String.join("\n", result.notes()))
                .contains(
                        "Secret \"shop-checks\": create it",
                        "allocsync.dev/allow=checks and allocsync.dev/hosts=192.0.2.1,shop.test,192.0.2.2,192.0.2.3;");
    }

    private static Importer.Result imported(String... texts) {
        Importer importer = new Importer(null);
        for (int i = 0; i < texts.length; i++) {
            importer.read(file(i + ".json", texts[i]), false);
        }
        return importer.finish(null);
    }

    private static InputFile file(String name, String text) {
        return new InputFile(name, ByteSource.wrap(text.getBytes(UTF_8)));
    }
}
