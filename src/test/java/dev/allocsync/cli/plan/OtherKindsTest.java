package dev.allocsync.cli.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.ByteSource;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OtherKindsTest {
    private static final String POD =
            "metadata: {labels: {app: pay}}, spec: {containers: [{name: app, ports: [{name: http, containerPort: 80}]}]}";
    private static final String DEPLOYMENT =
            "{kind: Deployment, metadata: {name: pay}, spec: {template: {" + POD + "}}}";
    private static final String SERVICE =
            "{apiVersion: v1, kind: Service, metadata: {name: pay}, spec: {selector: {app: pay}, ports: [{name: http, port: 80}]}}";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: http, checks: [{type: tcp}]}] |
            podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: 9000}] |
            podSelector: {matchLabels: {app: pay, pod-template-hash: x}}, services: [{name: pay}] |
            podSelector: {matchLabels: {app: pya}}, services: [{name: pay}] \
                | warning podSelector: matches no Pod template of the input (their label app is: pay)
            podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: htp}] \
                | error services[0].port: Deployment "pay" has no port "htp" (it has: http)
            podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: http, checks: [{type: tcp, port: admin}]}] \
                | error services[0].checks[0].port: Deployment "pay" has no port "admin" (it has: http)
            podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: http, addressMode: host}] \
                | error services[0].port: Deployment "pay" has no port "http" (it has: none)
            serviceRef: {name: pay}, services: [{name: pay, port: http}, {name: other, port: "81"}] |
            serviceRef: {name: pay}, services: [{name: pay, port: htp}] \
                | error services[0].port: Service "pay" has no port "htp" (it has: http)
            serviceRef: {name: pya}, services: [{name: pay}] \
                | warning serviceRef.name: the input has no Service "pya" in the namespace default
            """)
    void aWorkloadIsHeldAgainstTheDeploymentAndTheServiceBesideIt(String spec, String finding) {
        assertThat(findings(preview(workload(spec), DEPLOYMENT, SERVICE)))
                .containsExactlyElementsOf(Stream.ofNullable(finding).toList());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            podSelector: {matchLabels: {app: pay}}        | false
            serviceRef: {name: pay, expose: loadBalancer} | false
            serviceRef: {name: elsewhere}                 | false
            podSelector: {matchLabels: {app: other}}      | true
                                                          | true
            """)
    void aGateThatNoWorkloadOpensIsAWarning(String source, boolean warns) {
        String gated = DEPLOYMENT.replace(
                "containers:", "readinessGates: [{conditionType: allocsync.dev/registered}], containers:");

        Report report = source == null ? preview(gated, SERVICE) : preview(gated, SERVICE, workload(source));

        assertThat(report.warnings())
                .filteredOn(one -> one.field().equals("readinessGates"))
                .map(Diagnostic::resource)
                .isEqualTo(warns ? List.of("Deployment default/pay") : List.of());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{kind: Pod, " + POD + "}",
                "{kind: CronJob, spec: {jobTemplate: {spec: {template: {" + POD + "}}}}}"
            })
    void otherKindsHaveTemplatesToo(String manifest) {
        Report report = preview(
                workload("podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: htp}]"),
                manifest,
                manifest);

        assertThat(report.errors()).map(Diagnostic::field).containsExactly("services[0].port");
    }

    @Test
    void aWorkloadAloneOrBesideBrokenManifestsGivesNoWarning() {
        String workload = workload("podSelector: {matchLabels: {app: pay}}, services: [{name: pay, port: htp}]");

        assertThat(findings(preview(workload))).isEmpty();
        assertThat(findings(preview(
                        workload,
                        DEPLOYMENT.replace("80", "eighty"),
                        "{kind: Ingress, spec: 1}",
                        "{apiVersion: v1, kind: Service, spec: []}")))
                .isEmpty();
    }

    @Test
    void aWarningSaysWhereASelectorWouldMatchAndCoversTheServicesSelector() {
        String elsewhere = DEPLOYMENT.replace("{name: pay}", "{name: pay, namespace: shop}");

        assertThat(findings(preview(workload("serviceRef: {name: pay}"), SERVICE, elsewhere)))
                .containsExactly(
                        "warning serviceRef.name: the selector of Service \"pay\" matches no Pod template of the input;"
                                + " Deployment \"pay\" would match, but is in the namespace shop");
    }

    @Test
    void annotatedServicesAreJudgedWithTheFeature() {
        String input = annotated("good", "service-name: shop") + annotated("port", "service-port: htp")
                + annotated("weight", "service-weight: abc")
                + annotated("unquoted", "service-weight: 5") + annotated("tags", "service-tags: " + "t,".repeat(300))
                + annotated("web", "service-tags: a") + "---\n" + workload("services: []");

        Report report = preview(Set.of(Feature.ANNOTATIONS), input);

        assertThat(report.errors())
                .map(error -> error.line() + " " + error.resource() + " " + error.field())
                .containsExactly(
                        "17 Service default/port consul.hashicorp.com/service-port",
                        "26 Service default/weight consul.hashicorp.com/service-weight",
                        "35 Service default/unquoted consul.hashicorp.com/service-weight",
                        "51 Service default/web ",
                        "42 default/tags services[0].tags");
        assertThat(ReportText.of(report)).contains("default/good\n  shop, for each address of the Service good\n");
        assertThat(preview(annotated("port", "service-port: htp")).warnings())
                .map(Diagnostic::message)
                .containsExactly(
                        "the input holds no ConsulWorkload; add --features annotations to judge its annotated Services");
    }

    private static String annotated(String name, String annotation) {
        return """
                ---
                apiVersion: v1
                kind: Service
                metadata:
                  name: %s
                  annotations:
                    consul.hashicorp.com/service-sync: "true"
                    consul.hashicorp.com/%s
                spec: {ports: [{name: http, port: 80}], selector: }
                """.formatted(name, annotation);
    }

    private static String workload(String spec) {
        return "{apiVersion: allocsync.dev/v1, kind: ConsulWorkload, metadata: {name: web}, spec: {" + spec + "}}";
    }

    private static List<String> findings(Report report) {
        return Stream.concat(
                        report.errors().stream().map(one -> "error " + one.field() + ": " + one.message()),
                        report.warnings().stream().map(one -> "warning " + one.field() + ": " + one.message()))
                .toList();
    }

    private static Report preview(String... documents) {
        return preview(Set.of(), String.join("\n---\n", documents));
    }

    private static Report preview(Set<Feature> features, String yaml) {
        Preview preview = new Preview(Install.of("test", CheckTargets.DEFAULT, features), IdentityRule.OFF, "default");
        preview.read(new InputFile("web.yaml", ByteSource.wrap(yaml.getBytes(UTF_8))));
        return preview.report(null);
    }
}
