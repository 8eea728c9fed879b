package dev.allocsync.e2e.rig;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Splitter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * An image, pulled and unpacked, which crun runs with a read-only root and no capabilities. Its containers share the
 * machine's network, to reach the servers on loopback, and have no cgroup. Running one takes root.
 */
public final class Image implements AutoCloseable {
    private final Path root = Scratch.directory("rootfs");
    private final Path state = Scratch.directory("crun");
    private final List<String> containers = new ArrayList<>();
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
        ObjectNode spec = (ObjectNode) Json.parse("""
                {"ociVersion": "1.0.2",
                 "process": {"cwd": "/", "noNewPrivileges": true, "capabilities": {}},
                 "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]}],
                 "linux": {"namespaces": [{"type": "pid"}, {"type": "ipc"}, {"type": "mount"}]}}
                """);
        spec.putObject("root").put("path", root.toString()).put("readonly", true);
        List<Integer> ids =
                Splitter.on(':').splitToStream(user).map(Integer::valueOf).toList();
        ObjectNode process = spec.withObjectProperty("process");
        process.putObject("user").put("uid", ids.get(0)).put("gid", ids.get(1));
        process.set("args", Json.of(commandLine));
        ArrayNode environment = process.putArray("env").addAll((ArrayNode) config.path("Env"));
        variables.forEach((name, value) -> environment.add(name + "=" + value));
        for (Mount mount : mounts) {
            Command.of("chown", "-R", user, mount.source().toString()).run().orThrow();
            spec.withArrayProperty("mounts")
                    .addObject()
                    .put("source", mount.source().toString())
                    .put("destination", mount.destination())
                    .put("type", "bind")
                    .set("options", Json.of(List.of("bind", mount.readOnly() ? "ro" : "rw")));
        }
        String name = "container-" + containers.size();
        containers.add(name);
        return crun(
                "run",
                "--bundle=" + Scratch.file("config.json", spec.toString()).getParent(),
                name);
    }

    /** A container outlives a crun that is killed. */
    @Override
    public void close() {
        containers.forEach(name -> crun("delete", "--force", name).run());
    }

    private Command crun(String... args) {
        return Command.of("crun", "--root=" + state, "--cgroup-manager=disabled")
                .args(List.of(args));
    }
}
