package dev.allocsync.e2e.rig;

import com.google.common.base.Preconditions;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import java.io.File;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds a program on PATH, else installs it from conda-forge into the user's cache. */
public final class Programs {
    static final Path CACHE = Optional.ofNullable(System.getenv("XDG_CACHE_HOME"))
            .filter(dir -> !dir.isEmpty())
            .map(Path::of)
            .orElse(Path.of(System.getProperty("user.home"), ".cache"))
            .resolve("allocsync");

    private static final Map<String, String> PACKAGES = Map.ofEntries(
            Map.entry("consul", "consul"),
            Map.entry("etcd", "etcd"),
            Map.entry("kube-apiserver", "kubernetes-server=1.34"),
            Map.entry("kube-controller-manager", "kubernetes-server=1.34"),
            Map.entry("kubectl", "kubernetes-client=1.34"),
            Map.entry("helm", "kubernetes-helm"),
            Map.entry("nomad", "nomad=1.6.3"),
            Map.entry("prometheus", "prometheus"),
            Map.entry("crane", "crane"),
            Map.entry("openssl", "openssl"),
            Map.entry("actionlint", "actionlint"));

    private Programs() {}

    public static Path find(String name) {
        return onPath(name).orElseGet(() -> fromCondaForge(name));
    }

    public static Optional<Path> onPath(String name) {
        return Splitter.on(File.pathSeparatorChar)
                .omitEmptyStrings()
                .splitToStream(Strings.nullToEmpty(System.getenv("PATH")))
                .map(dir -> Path.of(dir, name).toAbsolutePath())
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }

    private static Path fromCondaForge(String name) {
        if (!Files.exists(receipt(name))) {
            install(name);
        }
        return prefix(name).resolve("bin").resolve(name);
    }

    /** The monitor keeps out other threads, and the file lock other runs. */
    private static synchronized void install(String name) {
        Path installer = installer()
                .orElseThrow(() -> new IllegalStateException(name
                        + " is not on PATH. Install it, or install micromamba, mamba or conda, which will fetch "
                        + PACKAGES.get(name) + " from conda-forge."));
        Io.run(() -> {
            Path lockFile = Files.createDirectories(CACHE).resolve("install.lock");
            try (FileChannel channel = FileChannel.open(lockFile, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                    FileLock ignored = channel.lock()) {
                if (Files.exists(receipt(name))) {
                    return;
                }
                System.err.println("Installing " + PACKAGES.get(name) + " from conda-forge into " + prefix(name));
                // An install that was cut short leaves a directory without a receipt.
                Command.of("rm", "-rf", prefix(name).toString()).run().orThrow();
                Command.of(
                                installer,
                                "create",
                                "-y",
                                "-q",
                                "-p",
                                prefix(name).toString(),
                                "--override-channels",
                                "-c",
                                "conda-forge",
                                PACKAGES.get(name))
                        .run(Duration.ofMinutes(20))
                        .orThrow();
                Files.createFile(receipt(name));
            }
        });
    }

    private static Optional<Path> installer() {
        return Stream.of("micromamba", "mamba", "conda")
                .map(Programs::onPath)
                .flatMap(Optional::stream)
                .findFirst();
    }

    private static Path prefix(String name) {
        Preconditions.checkState(PACKAGES.containsKey(name), "%s is not on PATH. Install it.", name);
        return CACHE.resolve(PACKAGES.get(name).replace('=', '-'));
    }

    private static Path receipt(String name) {
        return prefix(name).resolve(".installed");
    }
}
