package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.images.builder.ImageFromDockerfile;
import org.testcontainers.k3s.K3sContainer;
import org.testcontainers.utility.DockerImageName;
import org.testcontainers.utility.MountableFile;

class ImageIT {
    private static final Path DOCKERFILE = Path.of("operator", "Dockerfile");

    @Test
    void theImageHasTheJarAndTheUserThatTheChartExpects() throws IOException {
        JsonNode pod =
                Chart.ofKind(Chart.render("home", "{}"), "Deployment").get(0).at("/spec/template/spec");
        String jar = Iterables.getLast(Json.strings(pod.at("/containers/0/command")));
        String user = pod.at("/securityContext/runAsUser") + ":" + pod.at("/securityContext/runAsGroup");

        assertThat(Files.readAllLines(DOCKERFILE)).contains("COPY target/allocsync.jar " + jar, "USER " + user);
        assertThat(Path.of("operator", "pom.xml")).content().contains("," + jar + "<", "<user>" + user + "<");
        assertThat(pod.at("/containers/0/image").asText())
                .endsWith(":" + Jar.command("--version").run().orThrow().strip().replace("allocsync ", ""));
    }

    /** The one test with a kubelet. Its Consul is a Pod, and nothing is probed. */
    @EndToEnd
    @EnabledIfSystemProperty(
            named = "e2e.docker",
            matches = "true",
            disabledReason = "it needs Docker: add -De2e.docker")
    void theImageRunsInK3sUnderTheChart(Rig rig) throws IOException, InterruptedException {
        String image = new ImageFromDockerfile("localhost/allocsync:test")
                .withFileFromPath("Dockerfile", DOCKERFILE)
                .withFileFromPath("target/allocsync.jar", Jar.PATH)
                .get();
        Path archive = Scratch.directory("image").resolve("image.tar");
        try (InputStream saved =
                DockerClientFactory.lazyClient().saveImageCmd(image).exec()) {
            Files.copy(saved, archive);
        }
        K3sContainer k3s = rig.own(new K3sContainer(DockerImageName.parse("rancher/k3s:v1.34.3-k3s1")));
        k3s.start();
        k3s.copyFileToContainer(MountableFile.forHostPath(archive), "/tmp/image.tar");
        assertThat(k3s.execInContainer("ctr", "--namespace", "k8s.io", "images", "import", "/tmp/image.tar")
                        .getExitCode())
                .isZero();
        String kubeconfig = Scratch.file("kubeconfig", k3s.getKubeConfigYaml()).toString();
        eventually(
                () -> assertThat(run(kubeconfig, "kubectl get serviceaccounts")).contains("default"));

        run(kubeconfig, "kubectl run consul --image=hashicorp/consul:1.20 --port=8500 --expose");
        run(
                kubeconfig,
                "helm install allocsync " + Chart.DIRECTORY
                        + " --wait --set image.repository=localhost/allocsync,image.tag=test,image.pullPolicy=Never,consul.address=consul:8500");
        run(kubeconfig, "kubectl apply --filename " + Scratch.file("web.yaml", """
                apiVersion: allocsync.dev/v1
                kind: ConsulWorkload
                metadata: {name: web}
                spec: {allocations: [{name: main, address: 127.0.0.1}], services: [{name: web, port: 80}]}
                """));
        run(kubeconfig, "kubectl wait --for=condition=Ready --timeout=5m cwl/web");

        assertThat(run(kubeconfig, "kubectl exec consul -- consul catalog services")
                        .lines())
                .contains("web");
    }

    /** Patient enough for images to be pulled. */
    private static String run(String kubeconfig, String line) {
        List<String> words = Splitter.on(' ').splitToList(line);
        return Command.of(words.get(0))
                .args(words.subList(1, words.size()))
                .env("KUBECONFIG", kubeconfig)
                .run(Duration.ofMinutes(10))
                .orThrow();
    }
}
