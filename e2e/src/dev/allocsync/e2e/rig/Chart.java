package dev.allocsync.e2e.rig;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.fabric8.kubernetes.api.model.Quantity;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The Helm chart, rendered without a cluster. */
public final class Chart {
    public static final Path DIRECTORY = Path.of("helm", "allocsync");

    /** The two values that have no default. Nothing pulls this image or dials this address. */
    public static final String REQUIRED =
            "{image: {repository: registry.example.com/allocsync}, consul: {address: '127.0.0.1:8500'}}";

    private Chart() {}

    public static String version() {
        return documents(Io.read(DIRECTORY.resolve("Chart.yaml")))
                .get(0)
                .path("version")
                .asText();
    }

    /** Runs {@code helm template} for a release named allocsync, with these values on top of the required ones. */
    public static Command.Result template(String namespace, String values) {
        return template(DIRECTORY, "allocsync", namespace, values);
    }

    public static Command.Result template(Path chart, String release, String namespace, String values) {
        return Command.of("helm", "template", release, chart.toString(), "--namespace", namespace, "--skip-tests")
                .args(List.of(
                        "--values", Scratch.file("required.yaml", REQUIRED).toString(), "--values", "-"))
                .input(values)
                .run();
    }

    public static List<JsonNode> render(String namespace, String values) {
        return documents(template(namespace, values).orThrow());
    }

    /** Those of the operator's container, with its memory limit. */
    public static List<String> jvmFlags() {
        JsonNode values = documents(Io.read(DIRECTORY.resolve("values.yaml"))).get(0);
        List<String> flags = new ArrayList<>(Json.strings(values.required("jvmFlags")));
        // The JVM would learn of the limit from its container.
        flags.add("-XX:MaxRAM="
                + Quantity.parse(values.requiredAt("/resources/limits/memory").asText())
                        .getNumericalAmount()
                        .longValue());
        return flags;
    }

    public static List<JsonNode> documents(String yaml) {
        return Io.get(() -> new YAMLMapper()
                        .readerFor(JsonNode.class)
                        .<JsonNode>readValues(yaml)
                        .readAll())
                .stream()
                .filter(JsonNode::isObject)
                .toList();
    }

    public static List<JsonNode> ofKind(List<JsonNode> objects, String regex) {
        return objects.stream()
                .filter(object -> object.path("kind").asText().matches(regex))
                .toList();
    }
}
