package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Iterables;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ImageIT {
    private static final Path DOCKERFILE = Path.of("operator", "Dockerfile");

    @Test
    void theImageHasTheJarAndTheUserThatTheChartExpects() throws IOException {
        JsonNode pod =
                Chart.ofKind(Chart.render("home", "{}"), "Deployment").get(0).at("/spec/template/spec");
        String jar = Iterables.getLast(Json.strings(pod.at("/containers/0/command")));
        String user = pod.at("/securityContext/runAsUser") + ":" + pod.at("/securityContext/runAsGroup");

        assertThat(Files.readAllLines(DOCKERFILE)).contains("COPY target/allocsync.jar " + jar, "USER " + user);
        assertThat(Path.of("operator", "pom.xml")).content().contains("," + jar + "<", "<user>" + user + "<");
        assertThat(pod.at("/containers/0/image").asText())
                .endsWith(":" + Jar.command("--version").run().orThrow().strip().replace("allocsync ", ""));
    }
}
