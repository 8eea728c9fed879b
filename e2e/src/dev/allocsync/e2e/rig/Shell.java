package dev.allocsync.e2e.rig;

import static java.util.stream.Collectors.joining;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** An administrator's terminal, for the commands of the manual. Its directory has the jar and the chart where a clone has them. */
public final class Shell {
    private final Cluster cluster;
    private final Path directory = Scratch.directory("shell");

    public Shell(Cluster cluster) {
        this.cluster = cluster;
        Io.run(() -> {
            Files.createSymbolicLink(directory.resolve("helm"), Path.of("helm").toAbsolutePath());
            Files.createSymbolicLink(
                    Files.createDirectory(directory.resolve("target")).resolve("allocsync.jar"), Jar.PATH);
        });
    }

    /** This process's PATH, with these programs before it. */
    public static String pathWith(String... programs) {
        return Stream.concat(
                        Stream.concat(Stream.of(Jar.JAVA), Stream.of(programs).map(Programs::find))
                                .map(program -> program.getParent().toString()),
                        Stream.of(System.getenv("PATH")))
                .collect(joining(File.pathSeparator));
    }

    public Shell file(String name, String text) {
        Io.write(directory.resolve(name), text);
        return this;
    }

    public Shell file(String name, Path source) {
        return file(name, Io.read(source));
    }

    /** Answers any question with yes, and fails at the first command that fails. */
    public String run(String commands) {
        return Command.of("sh", "-eu", "-c", commands)
                .in(directory)
                .env("PATH", pathWith("consul", "helm", "kubectl"))
                .env("KUBECONFIG", cluster.kubeconfig().toString())
                .input("yes\n")
                .run()
                .orThrow();
    }
}
