package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.images.builder.ImageFromDockerfile;
import org.testcontainers.k3s.K3sContainer;
import org.testcontainers.utility.DockerImageName;
import org.testcontainers.utility.MountableFile;

/** A whole cluster in Docker, with a kubelet and containerd. */
public final class K3s implements AutoCloseable {
    /** Enough for images to be pulled. */
    private static final Duration PATIENCE = Duration.ofMinutes(6);

    private final K3sContainer container = new K3sContainer(DockerImageName.parse("rancher/k3s:v1.34.3-k3s1"));
    private final Path kubeconfig;

    public K3s() {
        container.withStartupTimeout(PATIENCE).start();
        kubeconfig = Scratch.file("kubeconfig", container.getKubeConfigYaml());
        // Pods are refused until it exists.
        eventually(() -> assertThat(
                        run("kubectl", "get", "serviceaccount", "default").exit())
                .isZero());
    }

    /** Builds {@code operator/Dockerfile} around the jar, and gives the image to the node. */
    public void buildImage(String name) {
        String image = new ImageFromDockerfile(name)
                .withFileFromPath("Dockerfile", Path.of("operator", "Dockerfile"))
                .withFileFromPath("target/allocsync.jar", Jar.PATH)
                .get();
        Path archive = Scratch.directory("image").resolve("image.tar");
        Io.run(() -> {
            try (InputStream saved =
                    DockerClientFactory.lazyClient().saveImageCmd(image).exec()) {
                Files.copy(saved, archive);
            }
        });
        container.copyFileToContainer(MountableFile.forHostPath(archive), "/tmp/image.tar");
        var imported = Io.get(
                () -> container.execInContainer("ctr", "--namespace", "k8s.io", "images", "import", "/tmp/image.tar"));
        assertThat(imported.getExitCode()).as(imported.getStderr()).isZero();
    }

    /** Runs a program such as helm as the cluster's administrator. */
    public Command.Result run(String program, String... args) {
        return Command.of(program, args)
                .env("KUBECONFIG", kubeconfig.toString())
                .run(PATIENCE);
    }

    public String kubectl(String... args) {
        return run("kubectl", args).orThrow();
    }

    @Override
    public void close() {
        container.stop();
    }
}
