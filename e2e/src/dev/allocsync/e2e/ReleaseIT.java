package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.Image;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.PodProcess;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Shell;
import dev.allocsync.e2e.rig.Waiting;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Publishes a release to a local registry, installs the chart from there, and runs its Pod in the image. */
class ReleaseIT {
    private static final Duration BUILD = Duration.ofMinutes(20);

    /** A copy, since the release builds the jar anew. */
    private final Path clone = Scratch.directory("clone");

    private final Path assets = clone.resolve("target/release");
    private final String registry = "127.0.0.1:" + Ports.free();
    private final String repository = registry + "/example/allocsync";
    private final String reference = repository + ":" + Chart.version();

    @Test
    void actionlintFindsNothingInTheWorkflows() {
        assertThat(Command.of("actionlint").run().orThrow()).isEmpty();
    }

    @EndToEnd
    @EnabledIfSystemProperty(named = "e2e.release", matches = "true", disabledReason = "it needs root: run e2e/release")
    void aReleaseIsPublishedInstalledAndRun(Rig rig) throws IOException {
        startRegistry(rig);
        Command.of("cp", "-R", "pom.xml", ".mvn", "src", "bin", "crd", "schema", "helm", "operator", clone.toString())
                .run()
                .orThrow();
        Command.Result mistagged = release("v99.0.0").run();
        assertThat(mistagged.exit()).isEqualTo(2);
        assertThat(mistagged.err()).contains("v99.0.0", Chart.version());

        release("v" + Chart.version()).env("BASE_IMAGE", baseImage()).run(BUILD).orThrow();

        JsonNode index =
                Json.parse(Command.of("crane", "manifest", reference).run().orThrow());
        assertThat(index.findValuesAsText("architecture")).containsExactlyInAnyOrder("amd64", "arm64");
        Image image = new Image(reference);
        assertThat(image.file("/allocsync.jar")).hasSameBinaryContentAs(assets.resolve("allocsync.jar"));
        assertThat(image.entryPoint("--version").run().orThrow()).isEqualTo("allocsync " + Chart.version() + "\n");
        Cluster cluster = rig.own(Cluster.start());
        theChartsPodRegistersAWorkload(rig, cluster, image);
        theFilesAreWhole(cluster);
    }

    private void theChartsPodRegistersAWorkload(Rig rig, Cluster cluster, Image image) throws IOException {
        Consul consul = rig.consul(new Consul.Options().acls().tls(Authority.shared()));
        String token = consul.token(
                        "service \"web\" { policy = \"write\" } node \"allocsync-c\" { policy = \"write\" }")
                .secret();
        new Shell(cluster)
                .file("ca.crt", Authority.shared().certificate())
                .file("token", token)
                .file("values.yaml", """
                        clusterId: c
                        consul: {address: "%s", tokenSecret: {name: consul}, tls: {caSecret: {name: consul}}}
                        checkTargets: [127.0.0.0/8]
                        httpPort: %d
                        """.formatted(consul.httpsUrl(), Ports.free()))
                .run("""
                        kubectl create namespace allocsync
                        kubectl -n allocsync create secret generic consul --from-file=ca.crt --from-file=token
                        helm install allocsync oci://%s/charts/allocsync --version %s --plain-http -n allocsync -f values.yaml
                        """.formatted(repository, Chart.version()));
        Pod pod = PodProcess.podOf(cluster, "allocsync", "allocsync");
        assertThat(pod.getSpec().getContainers().get(0).getImage()).isEqualTo(reference);

        Child container = rig.own(PodProcess.start(cluster, pod, image));
        cluster.namespace("shop")
                .apply("web", """
                allocations: [{name: a, address: 127.0.0.1, ports: {http: %d, grpc: %d}}]
                services: [{name: web, port: http, checks: [{type: http, path: /}, {type: grpc, port: grpc}]}]
                """.formatted(rig.http().port(), rig.grpc().port()));

        eventually(() -> assertThat(consul.passing("web")).hasSize(1));
        Path process = Path.of("/proc", Long.toString(container.pid()));
        assertThat(Files.readString(process.resolve("status"))).contains("Uid:\t65532\t");
        assertThat(Files.readString(process.resolve("mounts"))).containsPattern("(?m)^\\S+ / \\S+ ro,");
        assertThat(Files.readString(process.resolve("maps"))).contains("/allocsync.jsa");
        container.terminate();
        assertThat(container.awaitExit(Waiting.PATIENCE)).isZero();
        assertThat(container.log()).doesNotContainIgnoringCase("warn").doesNotContainIgnoringCase("error");
    }

    private void theFilesAreWhole(Cluster cluster) throws IOException {
        assertThat(Command.of("sha256sum", "--check", "SHA256SUMS")
                        .in(assets)
                        .run()
                        .orThrow()
                        .lines())
                .hasSize(6)
                .contains("allocsync.jar: OK");
        JsonNode sbom = Json.parse(Files.readString(assets.resolve("allocsync.cdx.json")));
        assertThat(sbom.at("/metadata/component/version").asText()).isEqualTo(Chart.version());
        assertThat(sbom.path("components").findValuesAsText("name"))
                .contains("operator-framework-core", "logback-core")
                .doesNotContain("assertj-core");
        Path manifests = assets.resolve("manifests.yaml");
        assertThat(manifests).content().contains("image: \"" + reference + "\"");
        cluster.command("helm", "uninstall", "allocsync", "--namespace=allocsync")
                .run()
                .orThrow();
        assertThat(cluster.kubectl("apply", "--filename", manifests.toString()).orThrow())
                .contains("namespace/allocsync", "consulworkloads.allocsync.dev", "deployment.apps/allocsync");
    }

    /** With capitals, as the name of a repository on GitHub may have. */
    private Command release(String tag) {
        return Command.of(clone.resolve("operator/release"), registry + "/Example/AllocSync", tag)
                .env("PATH", Shell.pathWith("helm"));
    }

    /** Empty for the real one. */
    private String baseImage() {
        String jdk = System.getProperty("e2e.jdk", "");
        if (jdk.isEmpty()) {
            return "";
        }
        String base = registry + "/jre:25";
        Command.of(Path.of("e2e", "base-image"), jdk, base)
                .env("PATH", Shell.pathWith("crane"))
                .run(BUILD)
                .orThrow();
        return base;
    }

    private void startRegistry(Rig rig) {
        Path config = Scratch.file("registry.yaml", """
                {version: 0.1, http: {addr: "%s"}, storage: {filesystem: {rootdirectory: "%s"}}}
                """.formatted(registry, Scratch.directory("registry")));
        rig.own(Command.of("docker-registry", "serve", config.toString()).start(Scratch.file("registry.log", "")));
        eventually(() ->
                assertThat(Http.get("http://" + registry + "/v2/").statusCode()).isEqualTo(200));
    }
}
