package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

class LauncherIT {
    private final Path cache = Scratch.directory("cache");
    private final Path jar = Scratch.directory("with space").resolve("allocsync.jar");

    @EndToEnd
    @LongTest
    void savedClassesChangeNoResultAndGoWithTheirJar() throws IOException {
        Files.copy(Jar.PATH, jar);
        String manifest = Files.readString(Path.of("examples", "deployment.yaml"));

        Command.Result first = plan(manifest.replace("interval: 2s", "interval: soon"));
        Path saved = awaitArchive();
        Command.Result second = plan(manifest.replace("interval: 2s", "interval: soon"));

        assertThat(first.exit()).as(first.err()).isOne();
        assertThat(second).isEqualTo(first);
        assertThat(archives()).containsExactly(saved);

        Files.setLastModifiedTime(jar, FileTime.from(Instant.EPOCH));
        assertThat(plan(manifest).orThrow()).startsWith("default/shop");
        assertThat(awaitArchive()).isNotEqualTo(saved);
    }

    private Command.Result plan(String manifest) {
        return Command.of(Path.of("bin", "allocsync").toAbsolutePath(), "plan", "-f", "-")
                .env("JAVA_HOME", System.getProperty("java.home"))
                .env("ALLOCSYNC_JAR", jar.toString())
                .env("XDG_CACHE_HOME", cache.toString())
                .input(manifest)
                .run(Duration.ofMinutes(10));
    }

    private Path awaitArchive() throws IOException {
        eventually(() -> assertThat(archives())
                .singleElement()
                .satisfies(archive -> assertThat(archive).isNotEmptyFile()));
        return archives().get(0);
    }

    private List<Path> archives() throws IOException {
        try (Stream<Path> files = Files.list(cache.resolve("allocsync/classes"))) {
            return files.toList();
        }
    }
}
