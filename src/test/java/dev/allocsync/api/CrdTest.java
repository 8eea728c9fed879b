package dev.allocsync.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.fabric8.crdv2.generator.CRDGenerator;
import io.fabric8.crdv2.generator.CRDPostProcessor;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceColumnDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceColumnDefinitionBuilder;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionVersion;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Generates the CRD from the Java types. {@code operator/generate} stores it. */
class CrdTest {
    private static final Path STORED = Path.of("crd/consulworkloads.allocsync.dev.yaml");

    /** A copy, since a link would not survive every way of fetching the chart from Git. */
    private static final Path IN_CHART = Path.of("helm/allocsync/files").resolve(STORED.getFileName());

    @Test
    void storedCrdIsWhatTheTypesGive(@TempDir Path folder) throws IOException {
        new CRDGenerator()
                .inOutputDir(folder.toFile())
                .withMinQuotes(true)
                .withPostProcessor(new Finishing())
                .customResourceClasses(ConsulWorkload.class)
                .generate();
        String generated = Files.readString(folder.resolve("consulworkloads.allocsync.dev-v1.yml"));
        if (System.getProperty("crd.write") != null) {
            Files.writeString(STORED, generated);
            Files.writeString(IN_CHART, generated);
        }
        assertThat(IN_CHART).as("stale: run operator/generate").hasSameTextualContentAs(STORED);
        assertThat(STORED).content(UTF_8).as("stale: run operator/generate").isEqualTo(generated);
    }

    @Test
    void everyFieldIsDescribedAndBounded() throws IOException {
        CustomResourceDefinition crd =
                new KubernetesSerialization().unmarshal(Files.readString(STORED), CustomResourceDefinition.class);
        List<String> flaws = new ArrayList<>();
        walk("", crd.getSpec().getVersions().get(0).getSchema().getOpenAPIV3Schema(), (path, field) -> {
            boolean bounded = switch (requireNonNullElse(field.getType(), "string")) {
                case "string" ->
                    field.getMaxLength() != null || !field.getEnum().isEmpty();
                case "integer" -> field.getMinimum() != null && field.getMaximum() != null;
                case "array" -> field.getMaxItems() != null;
                default -> field.getAdditionalProperties() == null || field.getMaxProperties() != null;
            };
            if (!bounded || (field.getDescription() == null && !path.endsWith("]"))) {
                flaws.add(path);
            }
        });
        assertThat(flaws).isEmpty();
    }

    private static void walk(String path, JSONSchemaProps field, BiConsumer<String, JSONSchemaProps> visit) {
        visit.accept(path, field);
        field.getProperties().forEach((name, child) -> walk(path + "." + name, child, visit));
        if (field.getItems() != null) {
            walk(path + "[]", field.getItems().getSchema(), visit);
        }
        if (field.getAdditionalProperties() != null) {
            walk(path + "[*]", field.getAdditionalProperties().getSchema(), visit);
        }
    }

    /** Adds what the generator's annotations cannot say. */
    private static final class Finishing implements CRDPostProcessor {
        /** A label, or a number up to 65535: {@code maximum} does not apply to {@code "70000"}. */
        private static final String PORT =
                "^(|[A-Za-z0-9_.-]*[A-Za-z_][A-Za-z0-9_.-]*|[0-9]+[.-][0-9.-]*|[0-5]?[0-9]{1,4}"
                        + "|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])$";

        @Override
        public HasMetadata process(HasMetadata resource, String crdSpecVersion) {
            CustomResourceDefinitionVersion version = ((CustomResourceDefinition) resource)
                    .getSpec()
                    .getVersions()
                    .get(0);
            JSONSchemaProps root = version.getSchema().getOpenAPIV3Schema();
            walk("", root, (path, field) -> {
                if (Boolean.TRUE.equals(field.getXKubernetesIntOrString())) {
                    field.setMaxLength(63L);
                    field.setPattern(PORT);
                    field.setMinimum(0.0);
                    field.setMaximum(65535.0);
                } else if (path.endsWith(".header[*]")) {
                    field.setMaxItems(16L);
                    field.getItems().getSchema().setMaxLength(4096L);
                    field.getItems().getSchema().setPattern(Formats.ONE_LINE);
                }
            });
            root.setDescription(
                    "Allocations and their services. Each allocation and service pair is one instance in Consul.");
            root.getProperties().get("spec").setDescription("What is running, and the services that it offers.");
            JSONSchemaProps status = root.getProperties().get("status");
            status.setDescription("What Consul holds of the workload.");
            // Without a status, Flux and Helm would take a workload that no operator has seen for healthy.
            status.setDefault(JsonNodeFactory.instance.objectNode().put("observedGeneration", -1));
            JSONSchemaProps conditions = status.getProperties().get("conditions");
            conditions.setXKubernetesListType("map");
            conditions.setXKubernetesListMapKeys(List.of("type"));
            version.setAdditionalPrinterColumns(List.of(
                    column("Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status"),
                    column("Healthy", "string", ".status.conditions[?(@.type==\"Healthy\")].status"),
                    column("Instances", "integer", ".status.instances"),
                    column("Passing", "integer", ".status.passing"),
                    column("Message", "string", ".status.message"),
                    column("Age", "date", ".metadata.creationTimestamp")));
            return resource;
        }

        private static CustomResourceColumnDefinition column(String name, String type, String path) {
            return new CustomResourceColumnDefinitionBuilder()
                    .withName(name)
                    .withType(type)
                    .withJsonPath(path)
                    .build();
        }
    }
}
