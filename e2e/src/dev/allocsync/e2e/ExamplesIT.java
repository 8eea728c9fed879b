package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Io;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Applies the files of examples/ that list their allocations, with kubectl as a user would. */
class ExamplesIT {
    private static final Map<String, List<String>> INSTANCES = Map.of(
            "web.yaml", List.of("web 127.0.0.10:8080 [public]"),
            "database.yaml",
                    List.of(
                            "postgres 127.0.0.11:5432 [db-host-1]", "postgres 127.0.0.12:5432 [db-host-2]",
                            "postgres-primary 127.0.0.11:5432 []", "postgres-primary 127.0.0.12:5432 []"),
            "canary-allocation.yaml", List.of("api 127.0.0.21:9090 [live, v1.4]", "api 127.0.0.22:9090 [canary, v1.5]"),
            "driver-network.yaml", List.of("cache 127.0.0.32:6379 []", "cache-from-outside 127.0.0.31:26379 []"));

    @InBothModes
    void eachExampleRegistersWhatItSays(Stage stage) {
        INSTANCES.forEach((file, instances) -> {
            String path = Io.write(Scratch.directory("example").resolve(file), Examples.read(file))
                    .toString();
            stage.namespace().kubectl("apply", "-f", path).orThrow();
            stage.namespace().workloads().forEach(Workload::awaitReady);

            assertThat(stage.instances())
                    .as(file)
                    .extracting(one -> one.service() + " " + one.endpoint() + " " + one.tags())
                    .containsExactlyInAnyOrderElementsOf(instances);

            stage.namespace().kubectl("delete", "-f", path).orThrow();
        });
    }

    @Test
    void noExampleIsWithoutATest() throws IOException {
        StringBuilder tests = new StringBuilder();
        for (Path source : filesIn("e2e/src")) {
            tests.append(Files.readString(source));
        }

        assertThat(filesIn("examples"))
                .filteredOn(file -> file.toString().endsWith(".yaml"))
                .isNotEmpty()
                .allMatch(file -> tests.indexOf(file.getFileName() + "\"") >= 0, "is named in a test");
    }

    private static List<Path> filesIn(String directory) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(directory))) {
            return files.filter(Files::isRegularFile).toList();
        }
    }
}
