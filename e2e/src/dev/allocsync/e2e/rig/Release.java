package dev.allocsync.e2e.rig;

import java.nio.file.Files;
import java.nio.file.Path;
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

    public Path jar() {
        Command.of(Path.of("e2e", "build-release").toAbsolutePath(), commit)
                .run(Duration.ofMinutes(20))
                .orThrow();
        return cached();
    }

    private Path cached() {
        return Programs.CACHE.resolve("release-" + commit + ".jar");
    }
}
