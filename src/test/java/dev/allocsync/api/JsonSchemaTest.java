package dev.allocsync.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Turns the CRD into a JSON Schema, for editors and kubeconform. {@code operator/generate} stores it. */
class JsonSchemaTest {
    private static final Path CRD = Path.of("crd/consulworkloads.allocsync.dev.yaml");
    private static final Path STORED = Path.of("schema/consulworkload_v1.json");

    @Test
    void storedSchemaIsWhatTheCrdGives() throws IOException {
        String generated =
                schemaOf(new YAMLMapper().readTree(CRD.toFile()).path("spec")).toPrettyString() + "\n";
        if (System.getProperty("crd.write") != null) {
            Files.writeString(STORED, generated);
        }
        assertThat(STORED).content(UTF_8).as("stale: run operator/generate").isEqualTo(generated);
    }

    private static ObjectNode schemaOf(JsonNode crd) {
        JsonNode version = crd.at("/versions/0");
        String kind = crd.at("/names/kind").asText();
        ObjectNode schema = JsonNodeFactory.instance
                .objectNode()
                .put("$schema", "http://json-schema.org/draft-07/schema#")
                .put("title", kind)
                .setAll((ObjectNode) version.at("/schema/openAPIV3Schema"));
        convert(schema);

        // A CRD leaves these three to the API server.
        ObjectNode fields = schema.withObjectProperty("properties");
        fields.putObject("apiVersion")
                .put(
                        "const",
                        crd.path("group").asText() + "/" + version.path("name").asText());
        fields.putObject("kind").put("const", kind);
        fields.putObject("metadata").put("type", "object");
        schema.withArrayProperty("required").add("apiVersion").add("kind").add("metadata");
        return schema;
    }

    /** Says in plain JSON Schema what the API server does without being told. Its CEL rules have no counterpart. */
    private static void convert(ObjectNode schema) {
        if (schema.has("x-kubernetes-int-or-string")) {
            schema.remove("anyOf");
            schema.putArray("type").add("integer").add("string");
        }
        schema.properties().removeIf(keyword -> keyword.getKey().startsWith("x-kubernetes-"));
        for (String keyword : List.of("items", "additionalProperties")) {
            if (schema.path(keyword) instanceof ObjectNode element) {
                convert(element);
            }
        }
        if (schema.has("properties")) {
            schema.put("additionalProperties", false);
            List<String> required =
                    schema.path("required").valueStream().map(JsonNode::asText).toList();
            schema.path("properties").forEachEntry((name, field) -> {
                convert((ObjectNode) field);
                if (!required.contains(name)) {
                    allowNull((ObjectNode) field);
                }
            });
        }
    }

    /** The API server drops a field that is null, as {@code tags:} with nothing after it is. */
    private static void allowNull(ObjectNode field) {
        JsonNode type = field.get("type");
        ArrayNode types = type instanceof ArrayNode several
                ? several
                : field.putArray("type").add(type);
        types.add("null");
        if (field.path("enum") instanceof ArrayNode choices) {
            choices.addNull();
        }
    }
}
