package dev.allocsync.e2e.rig;

import com.google.common.base.Preconditions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The packaged program, which is all that the tests know of allocsync. */
public final class Jar {
    public static final Path PATH =
            Path.of(System.getProperty("e2e.jar", "target/allocsync.jar")).toAbsolutePath();

    /** They trade peak speed for a cheap start. */
    public static final List<String> LEAN = List.of(
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:Tier3InvocationThreshold=2000",
            "-XX:Tier3MinInvocationThreshold=1000",
            "-Xms96m",
            "-Xmn64m",
            "-Xmx512m",
            "-XX:-UsePerfData");

    static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

    private Jar() {}

    public static Command command(String... args) {
        return command(LEAN, List.of(args));
    }

    public static Command command(List<String> jvmFlags, List<String> args) {
        // A benchmark's own flags are left as they are.
        List<String> shared = jvmFlags.containsAll(LEAN) ? ClassArchive.flags() : List.of();
        return command(PATH, Stream.concat(jvmFlags.stream(), shared.stream()).toList(), args);
    }

    static Command command(Path jar, List<String> jvmFlags, List<String> args) {
        Preconditions.checkState(Files.exists(jar), "%s is missing: run mvn package", jar);
        return Command.of(JAVA)
                .named("allocsync")
                .args(jvmFlags)
                .args(List.of("-jar", jar.toString()))
                .args(args);
    }
}
