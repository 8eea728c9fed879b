package dev.allocsync.e2e.rig;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;

/** An earlier release, built from the repository's history and kept in the user's cache. */
public enum Release {
    V0_1_0("ede7f448618e7c54ce77243fe90e58f1c8c6673f"),
    V0_2_0("41b3d876fa488701846eaa2b70d62f7931408a96");

    private final String commit;

    Release(String commit) {
        this.commit = commit;
    }

    public String commit() {
        return commit;
    }

    /** False in a shallow clone or a source archive, unless an earlier run has built it. */
    public boolean isAtHand() {
        return Files.exists(cached())
                || (Programs.onPath("git").isPresent()
                        && Command.of("git", "cat-file", "-e", commit + "^{tree}")
                                        .run()
                                        .exit()
                                == 0);
    }

    public synchronized Path jar() {
        return Io.get(this::build);
    }

    private Path cached() {
        return Programs.CACHE.resolve("release-" + commit + ".jar");
    }

    private Path build() throws IOException {
        if (!Files.exists(cached())) {
            // Runs that start together each build in a folder of their own, and none sees half a jar.
            Path source = Files.createTempDirectory(Files.createDirectories(Programs.CACHE), "release-source");
            try {
                Command.of("git", "archive", "-o", source.resolve("source.tar").toString(), commit)
                        .run()
                        .orThrow();
                Command.of("tar", "-xf", "source.tar").in(source).run().orThrow();
                Command.of("mvn", "-B", "-q", "-Dmaven.test.skip=true", "package")
                        .in(source)
                        .run(Duration.ofMinutes(20))
                        .orThrow();
                Files.move(source.resolve("target/allocsync.jar"), cached(), StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Command.of("rm", "-rf", source.toString()).run().orThrow();
            }
        }
        return cached();
    }
}
