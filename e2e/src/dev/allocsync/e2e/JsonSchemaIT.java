package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Helm is the validator here, since it checks a chart's values against any JSON Schema. */
class JsonSchemaIT {
    private static final String HEAD = "apiVersion: allocsync.dev/v1\nkind: ConsulWorkload\nmetadata: {name: web}\n";

    @Test
    void everyExampleAndAnEmptyFieldAreValid() throws IOException {
        StringBuilder yaml = new StringBuilder(HEAD + "spec: {services: [{name: web, tags: , addressMode: }]}");
        try (Stream<Path> files = Files.list(Path.of("examples"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                yaml.append("\n---\n").append(Files.readString(file));
            }
        }

        validate(yaml.toString()).orThrow();
    }

    @Test
    void mistakesAreRefusedByTheirPath() throws IOException {
        Command.Result result = validate(HEAD + """
                spec:
                  podSelecter: {}
                  services:
                    - {name: a, port: 70000}
                    - {name: b, checks: [{type: http, interval: 10 seconds}]}
                    - {name: c, addressMode: bridge}
                    - {port: http}
                """);

        assertThat(result.exit()).isOne();
        assertThat(result.err())
                .contains(
                        "'podSelecter'",
                        "/services/0/port",
                        "/services/1/checks/0/interval",
                        "/services/2/addressMode",
                        "/services/3'");
    }

    /** Gives Helm the workloads as one list. */
    private static Command.Result validate(String yaml) throws IOException {
        Path chart = Scratch.file("Chart.yaml", "{apiVersion: v2, name: validator, version: 1.0.0}")
                .getParent();
        ObjectNode schema = Json.object();
        ObjectNode workload = (ObjectNode) Json.parse(Files.readString(Path.of("schema", "consulworkload_v1.json")));
        schema.set("$schema", workload.remove("$schema"));
        schema.withObject("/properties/workloads").put("minItems", 1).set("items", workload);
        Files.writeString(chart.resolve("values.schema.json"), schema.toString());
        return Command.of("helm", "template", chart.toString(), "--values", "-")
                .input("workloads: " + Chart.ofKind(Chart.documents(yaml), "ConsulWorkload"))
                .run();
    }
}
