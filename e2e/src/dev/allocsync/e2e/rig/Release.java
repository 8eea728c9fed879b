package dev.allocsync.e2e.rig;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;

/** The last release, built from the repository's history and kept in the user's cache. */
public final class Release {
    public static final String COMMIT = "41b3d876fa488701846eaa2b70d62f7931408a96";

    private static final Path CACHED = Programs.CACHE.resolve("release-" + COMMIT + ".jar");
    private static final Once<Path> JAR = new Once<>(Release::build);

    private Release() {}

    /** False in a shallow clone or a source archive, unless an earlier run has built it. */
    public static boolean isAtHand() {
        return Files.exists(CACHED)
                || (Programs.onPath("git").isPresent()
                        && Command.of("git", "cat-file", "-e", COMMIT + "^{tree}")
                                        .run()
                                        .exit()
                                == 0);
    }

    public static Path jar() {
        return JAR.get();
    }

    private static Path build() throws IOException {
        if (!Files.exists(CACHED)) {
            // Runs that start together each build in a folder of their own, and none sees half a jar.
            Path source = Files.createTempDirectory(Files.createDirectories(Programs.CACHE), "release-source");
            try {
                Command.of("git", "archive", "-o", source.resolve("source.tar").toString(), COMMIT)
                        .run()
                        .orThrow();
                Command.of("tar", "-xf", "source.tar").in(source).run().orThrow();
                Command.of("mvn", "-B", "-q", "-Dmaven.test.skip=true", "package")
                        .in(source)
                        .run(Duration.ofMinutes(20))
                        .orThrow();
                Files.move(source.resolve("target/allocsync.jar"), CACHED, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Command.of("rm", "-rf", source.toString()).run().orThrow();
            }
        }
        return CACHED;
    }
}
