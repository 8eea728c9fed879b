package dev.allocsync.e2e.rig;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** An image, pulled and unpacked. It runs in a read-only chroot in place of a container, which takes root. */
public final class Image {
    /**
     * Takes the root, the user, three words for each mount, "--", and the arguments of env. The mounts are in a namespace
     * of their own, so they end with the process.
     */
    private static final String ENTER = """
            root=$1 user=$2
            shift 2
            mount --bind "$root" "$root"
            # Outside the chroot, this absolute link would lead to the machine's own /run.
            if [ -L "$root/var/run" ]; then ln -sfn ../run "$root/var/run"; fi
            mkdir -p "$root/proc" "$root/dev"
            mount -t proc proc "$root/proc"
            for device in /dev/null /dev/random /dev/urandom; do
              touch "$root$device"
              mount --bind $device "$root$device"
            done
            while [ "$1" != -- ]; do
              chown -R "$user" "$1"
              mkdir -p "$root$2"
              mount --bind -o "$3" "$1" "$root$2"
              shift 3
            done
            shift
            mount -o remount,bind,ro "$root"
            exec env -i "$@"
            """;

    private final Path root = Scratch.directory("rootfs");
    private final JsonNode config;

    record Mount(Path source, String destination, boolean readOnly) {}

    public Image(String reference) {
        String platform = "--platform=linux/" + (System.getProperty("os.arch").equals("aarch64") ? "arm64" : "amd64");
        config = Json.parse(
                        Command.of("crane", "config", platform, reference).run().orThrow())
                .path("config");
        String archive = Scratch.directory("image").resolve("image.tar").toString();
        Command.of("crane", "export", platform, reference, archive).run().orThrow();
        Command.of("tar", "-xf", archive).in(root).run().orThrow();
        Io.run(() -> Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwxr-xr-x")));
    }

    public Path file(String path) {
        return root.resolve(path.substring(1));
    }

    /** Its own entry point as its own user, with these arguments. */
    public Command entryPoint(String... args) {
        return command(
                config.path("User").asText(),
                Stream.concat(Json.strings(config.path("Entrypoint")).stream(), Stream.of(args))
                        .toList(),
                Map.of(),
                List.of());
    }

    /** @param user UID:GID */
    Command command(String user, List<String> commandLine, Map<String, String> variables, List<Mount> mounts) {
        Command command = Command.of("unshare", "--mount", "sh", "-euc", ENTER, "enter", root.toString(), user);
        mounts.forEach(mount ->
                command.args(List.of(mount.source().toString(), mount.destination(), mount.readOnly() ? "ro" : "rw")));
        command.args(List.of("--")).args(Json.strings(config.path("Env")));
        variables.forEach((name, value) -> command.args(List.of(name + "=" + value)));
        return command.args(List.of(Programs.find("chroot").toString(), "--userspec=" + user, root.toString()))
                .args(commandLine);
    }
}
