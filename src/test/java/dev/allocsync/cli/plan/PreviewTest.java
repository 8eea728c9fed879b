package dev.allocsync.cli.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.ByteSource;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.Policy;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PreviewTest {
    private static final String HEAD = "apiVersion: allocsync.dev/v1\nkind: ConsulWorkload\nmetadata: {name: web}\n";

    @Test
    void printsInstancesAndChecksAndIgnoresOtherKinds() {
        Report report = preview("kind: Deployment\nkind: Twice\n---\njust text\n---\n" + HEAD + """
                spec:
                  allocations: [{name: web-0, address: "2001:db8::1", ports: {http: 8080}}]
                  services:
                    - {name: web, port: http, tags: [a, $(allocation.name)], meta: {k: v}, checks: [{name: up, type: http, path: health}]}
                ---
                apiVersion: allocsync.dev/v1
                kind: ConsulWorkload
                metadata: {name: api, namespace: shop}
                spec:
                  podSelector: {matchLabels: {app: api}}
                  services: [{name: api, port: grpc, checks: [{type: grpc, interval: 5s}]}]
                """);
        assertThat(ReportText.of(report)).isEqualTo("""
                default/web
                  web at [2001:db8::1]:8080 (web-0)
                    tags: a, web-0
                    meta: k=v
                    check "up": http GET http://[2001:db8::1]:8080/health every 10s, timeout 2s
                shop/api
                  api on port grpc, for each selected Pod
                    check: grpc every 5s
                    check: readiness
                2 workloads, 1 instance, 1 check: valid
                """);
    }

    @Test
    void aCheckThatSetsATagIsShownAndABadTagOrSecretIsNamed() {
        String spec = HEAD
                + "spec: {podSelector: {matchLabels: {app: db}}, services: [{name: db, port: 80, checks: [{type: http, %s}]}]}";
        assertThat(ReportText.of(preview(spec.formatted("setsTag: primary"))))
                .contains("check: http, sets the tag \"primary\"");
        Map.of(
                        "setsTag: 'a b'", "setsTag",
                        "setsTag: [a]", "setsTag",
                        "headerFrom: {A: text}", "headerFrom.A",
                        "headerFrom: {A: {secret: db}}", "headerFrom.A.key",
                        "headerFrom: {A: {secret: other/db, key: k}}", "headerFrom.A.secret")
                .forEach((check, field) -> assertThat(
                                preview(spec.formatted(check)).errors())
                        .as(check)
                        .extracting(Diagnostic::field)
                        .contains("services[0].checks[0]." + field));
    }

    @Test
    void aScriptCheckOnTwoSourcesGivesTheUsualError() throws Exception {
        Preview preview =
                new Preview(Install.of("c1", CheckTargets.DEFAULT, Set.of(Feature.EXEC)), IdentityRule.OFF, "default");
        Document.parse(HEAD + """
                spec:
                  podSelector: {matchLabels: {app: web}}
                  allocations: [{name: web-0, address: 192.0.2.1}]
                  services: [{name: web, checks: [{type: script, command: "true"}]}]
                """).forEach(document -> preview.add("web.yaml", document));

        assertThat(preview.report(null).errors())
                .map(Diagnostic::message)
                .contains("set at most one of allocations, podSelector, serviceRef, ingressRef and routeRef");
    }

    @Test
    void reportsEveryErrorOnceWithItsFileResourceAndField() {
        Report report = preview("# comment\n" + HEAD + """
                spec:
                  allocations:
                    - {name: web-0, address: 192.0.2.1, ports: {http: 80}}
                    - {name: web-1, address: 192.0.2.2, ports: {http: "80"}}
                  services:
                    - {name: a, port: htp, canary_tags: [x]}
                    - {name: b, port: 70000, tags: [1.10, $(pod.name)], checks: [{type: tcp, interval: 10}]}
                    - {name: c, checks: [{type: HTTP}, {}]}
                    - {name: d, name: e}
                """);
        assertThat(report.valid()).isFalse();
        assertThat(report.errors())
                .map(Diagnostic::toString)
                .allMatch(error -> error.matches("web.yaml:\\d+: default/web: .*"));
        assertThat(report.errors())
                .map(error -> error.line() + " " + error.field())
                .containsExactlyInAnyOrder(
                        "8 allocations[1].ports.http",
                        "10 services[0].canary_tags",
                        "10 services[0].port",
                        "11 services[1].port",
                        "11 services[1].tags[0]",
                        "11 services[1].tags[1]",
                        "11 services[1].checks[0].interval",
                        "12 services[2].checks[0].type",
                        "12 services[2].checks[1].type",
                        "13 services[3].name");
        assertThat(report.errors())
                .map(Diagnostic::message)
                .contains(
                        "is not a field; did you mean canaryTags?",
                        "must be text, but is the number 1.1; put it in quotes",
                        "70000 is not from 0 to 65535",
                        "must be text, but is the number 10; use a duration with a unit, such as 500ms, 10s or 1m30s",
                        "allocation \"web-0\" has no port \"htp\" (it has: http)",
                        "\"HTTP\" is not one of grpc, http, script, tcp");
        assertThat(report.workloads().get(0).instances()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{apiVersion: alocsync.dev/v1, kind: ConsulWorkload, metadata: {name: a}}",
                "{apiVersion: allocsync.dev/v1, Kind: ConsulWorkload, metadata: {name: a}}",
                "{kind: ConsulWorkload}",
                "[{apiVersion: allocsync.dev/v1, kind: ConsulWorkload, metadata: {name: a}}]"
            })
    void aMistypedWorkloadIsNotTakenForAnotherKind(String yaml) {
        assertThat(preview(yaml).valid()).isFalse();
    }

    @Test
    void anInstallThatRequiresIdentitiesRefusesServicesWithoutOne() {
        IdentityRule required = new IdentityRule(true, true);
        assertThat(preview(HEAD + "spec: {services: [{name: web}]}", required).errors())
                .map(Diagnostic::field)
                .containsExactly("identity");
        assertThat(preview(HEAD + "spec: {services: [{name: web}], identity: {serviceAccountName: web}}", required)
                        .errors())
                .isEmpty();
    }

    @Test
    void aBadDurationShowsAnExampleAndAnIgnoredFieldIsAWarning() {
        Report report = preview(HEAD + """
         spec:
           services:
             - name: web
               port: 80
               checks:
                 - type: tcp
                   path: /health
             - {name: api, port: 80, checks: [{type: tcp, timeout: 2 seconds}]}
         """);

        assertThat(report.warnings())
                .map(Diagnostic::toString)
                .singleElement()
                .asString()
                .startsWith("web.yaml:10: default/web: services[0].checks[0].path: is ignored");
        assertThat(report.errors())
                .map(Diagnostic::message)
                .containsExactly(
                        "\"2 seconds\" is not allowed; use a duration with a unit, such as 500ms, 10s or 1m30s");
    }

    @Test
    void anIngressOrARouteNeedsItsFeature() {
        assertThat(preview(HEAD + "spec: {ingressRef: {name: web}}").errors())
                .map(Diagnostic::message)
                .containsExactly("its feature is off; add ingress to ALLOCSYNC_FEATURES");
        assertThat(preview(HEAD + "spec: {routeRef: {name: web}}").errors())
                .map(Diagnostic::message)
                .containsExactly("its feature is off; add gateway to ALLOCSYNC_FEATURES");
    }

    @Test
    void showsWeightsAndMaintenance() {
        Report report = preview(
                HEAD
                        + "spec: {allocations: [{name: a, address: 192.0.2.1, weight: 5, maintenance: why}], services: [{name: web}]}");

        assertThat(ReportText.of(report)).contains("weights: 5/1", "check \"Maintenance\": maintenance");
    }

    @Test
    void emptyInputIsAnError() {
        assertThat(preview("---\n# nothing\n").errors())
                .map(Diagnostic::toString)
                .containsExactly("the input is empty");
    }

    @Test
    void warnsOfNoWorkloadAndOfOneDefinedTwice() {
        assertThat(preview("kind: Pod").warnings())
                .map(Diagnostic::toString)
                .containsExactly("the input holds no ConsulWorkload");
        assertThat(preview(HEAD + "---\n" + HEAD).warnings())
                .map(Diagnostic::toString)
                .containsExactly("web.yaml:1: default/web: is defined again at web.yaml:5, which replaces this");
    }

    @Test
    void theCrdHasNoRuleThatIsNotMirrored() {
        List<JsonNode> schemas = schemasIn(Schemas.SPEC).toList();
        assertThat(schemas.stream()
                        .flatMap(
                                schema -> schema.path("x-kubernetes-validations").findValuesAsText("message").stream()))
                .hasSameElementsAs(Schemas.CEL_RULES.keySet());
        assertThat(schemas.stream().flatMap(JsonNode::propertyStream).map(Map.Entry::getKey))
                .isSubsetOf(
                        "description",
                        "type",
                        "properties",
                        "additionalProperties",
                        "items",
                        "required",
                        "enum",
                        "pattern",
                        "minimum",
                        "maximum",
                        "minLength",
                        "maxLength",
                        "minItems",
                        "maxItems",
                        "minProperties",
                        "maxProperties",
                        "anyOf",
                        "x-kubernetes-int-or-string",
                        "x-kubernetes-validations");
    }

    @Test
    void aNameOutsideTheInstallsListIsRefusedButNotThatOfAServiceThatCannotBeRead() {
        Policy policy = new Policy(List.of(), Map.of(), Map.of("default", List.of("web")), "");
        Preview preview =
                new Preview(new Install("test", CheckTargets.DEFAULT, Set.of(), policy), IdentityRule.OFF, "default");
        preview.read(new InputFile("web.yaml", ByteSource.wrap("""
                apiVersion: allocsync.dev/v1
                kind: ConsulWorkload
                metadata: {name: web}
                spec: {podSelector: {matchLabels: {app: web}}, services: [{name: web, shared: maybe}, {name: payments}]}
                """.getBytes(UTF_8))));

        assertThat(preview.report(null).errors())
                .map(Diagnostic::field)
                .containsExactly("services[0].shared", "services[1].name");
    }

    private static Stream<JsonNode> schemasIn(JsonNode schema) {
        Stream<JsonNode> inner = Stream.concat(
                schema.path("properties").valueStream(),
                Stream.of(schema.get("items"), schema.get("additionalProperties"))
                        .filter(Objects::nonNull));
        return Stream.concat(Stream.of(schema), inner.flatMap(PreviewTest::schemasIn));
    }

    private static Report preview(String yaml) {
        return preview(yaml, IdentityRule.OFF);
    }

    private static Report preview(String yaml, IdentityRule identities) {
        Preview preview = new Preview(Install.of("test", CheckTargets.DEFAULT, Set.of()), identities, "default");
        preview.read(new InputFile("web.yaml", ByteSource.wrap(yaml.getBytes(UTF_8))));
        return preview.report(null);
    }
}
