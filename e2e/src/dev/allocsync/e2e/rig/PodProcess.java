package dev.allocsync.e2e.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarSource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSecurityContext;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeProjection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Runs a Pod's one container as a local process, in place of a kubelet: with its command and environment, its Secrets as
 * files, and the in-cluster credentials of its ServiceAccount. The process sees no kubeconfig and no checkout.
 */
public final class PodProcess {
    private static final String ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

    private final Cluster cluster;
    private final Pod pod;
    private final Container container;
    private final Path root = Scratch.directory("container");

    private PodProcess(Cluster cluster, Pod pod) {
        this.cluster = cluster;
        this.pod = pod;
        container = Iterables.getOnlyElement(pod.getSpec().getContainers());
        mountAccount();
        container.getVolumeMounts().forEach(this::mount);
    }

    /** Returns once the Pod's readiness and liveness probes pass. */
    public static Child start(Cluster cluster, Pod pod) {
        return new PodProcess(cluster, pod).start();
    }

    /** Runs it in the image instead, with the Pod's own paths and user. */
    public static Child start(Cluster cluster, Pod pod, Image image) {
        return new PodProcess(cluster, pod).start(image);
    }

    /** A Pod of the Deployment's template, for a cluster that runs no controllers. */
    public static Pod podOf(Cluster cluster, String namespace, String deployment) {
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(deployment + "-0")
                .endMetadata()
                .withSpec(cluster.client()
                        .apps()
                        .deployments()
                        .inNamespace(namespace)
                        .withName(deployment)
                        .require()
                        .getSpec()
                        .getTemplate()
                        .getSpec())
                .build();
    }

    /** For a Pod that ends by itself. */
    public static Command.Result run(Cluster cluster, Pod pod) {
        return new PodProcess(cluster, pod).command().run();
    }

    private Child start() {
        return start(command());
    }

    private Command command() {
        Io.run(() -> Files.copy(Jar.PATH, inside("/allocsync.jar")));
        return Command.of(Jar.JAVA.resolveSibling(commandLine().get(0)), "-XX:TieredStopAtLevel=1")
                .args(commandLine().stream().skip(1).map(this::translate).toList())
                .in(root)
                .env(Maps.transformValues(environment(), this::translate))
                // The client's own variables stand in for the fixed paths under /var/run/secrets.
                .env("KUBECONFIG", "")
                .env("KUBERNETES_AUTH_TRYKUBECONFIG", "false")
                .env("KUBERNETES_CERTS_CA_FILE", translate(ACCOUNT + "/ca.crt"))
                .env("KUBERNETES_AUTH_SERVICEACCOUNT_TOKEN", translate(ACCOUNT + "/token"));
    }

    private Child start(Image image) {
        List<Image.Mount> mounts = Stream.concat(
                        Stream.of(new Image.Mount(inside(ACCOUNT), ACCOUNT, true)),
                        container.getVolumeMounts().stream()
                                .map(mount -> new Image.Mount(
                                        inside(mount.getMountPath()),
                                        mount.getMountPath(),
                                        Boolean.TRUE.equals(mount.getReadOnly()))))
                .toList();
        PodSecurityContext security = pod.getSpec().getSecurityContext();
        return start(image.command(
                security.getRunAsUser() + ":" + security.getRunAsGroup(), commandLine(), environment(), mounts));
    }

    private Child start(Command command) {
        Child child = command.start(Scratch.file("container.log", ""));
        child.awaitReady(() -> Stream.of(
                        container.getStartupProbe(), container.getLivenessProbe(), container.getReadinessProbe())
                .forEach(this::assertPasses));
        return child;
    }

    private List<String> commandLine() {
        return Stream.concat(container.getCommand().stream(), container.getArgs().stream())
                .toList();
    }

    private Map<String, String> environment() {
        URI server = URI.create(cluster.url());
        Map<String, String> variables = new HashMap<>(Map.of(
                "HOSTNAME", pod.getMetadata().getName(),
                "KUBERNETES_SERVICE_HOST", server.getHost(),
                "KUBERNETES_SERVICE_PORT", Integer.toString(server.getPort()),
                "ALLOCSYNC_HTTP_BIND", "127.0.0.1"));
        container.getEnv().forEach(variable -> variables.put(variable.getName(), valueOf(variable)));
        // The operator tries held orphans and other installs' instances by itself, and must stay on loopback.
        variables.putIfAbsent("ALLOCSYNC_CHECK_TARGETS", "127.0.0.0/8");
        return variables;
    }

    private void assertPasses(Probe probe) {
        ContainerPort port = container.getPorts().stream()
                .filter(one -> one.getName().equals(probe.getHttpGet().getPort().getStrVal()))
                .findFirst()
                .orElseThrow();
        assertThat(Http.get("http://127.0.0.1:" + port.getContainerPort()
                                + probe.getHttpGet().getPath())
                        .statusCode())
                .isEqualTo(200);
    }

    private void mountAccount() {
        Path directory = Io.get(() -> Files.createDirectories(inside(ACCOUNT)));
        String namespace = pod.getMetadata().getNamespace();
        Io.write(directory.resolve("namespace"), namespace);
        Io.write(directory.resolve("ca.crt"), cluster.authority());
        Io.write(
                directory.resolve("token"),
                cluster.token(namespace, pod.getSpec().getServiceAccountName()));
    }

    private void mount(VolumeMount mount) {
        Path directory = Io.get(() -> Files.createDirectories(inside(mount.getMountPath())));
        pod.getSpec().getVolumes().stream()
                .filter(volume -> volume.getName().equals(mount.getName()) && volume.getProjected() != null)
                .flatMap(volume -> volume.getProjected().getSources().stream())
                .map(VolumeProjection::getSecret)
                .filter(Objects::nonNull)
                .forEach(source -> source.getItems()
                        .forEach(item ->
                                Io.write(directory.resolve(item.getPath()), secret(source.getName(), item.getKey()))));
    }

    private String valueOf(EnvVar variable) {
        EnvVarSource source = variable.getValueFrom();
        if (source == null) {
            return variable.getValue();
        }
        if (source.getSecretKeyRef() != null) {
            return secret(
                    source.getSecretKeyRef().getName(), source.getSecretKeyRef().getKey());
        }
        return requireNonNull(Map.of(
                        "metadata.namespace",
                        pod.getMetadata().getNamespace(),
                        "status.podIP",
                        "127.0.0.1",
                        "spec.nodeName",
                        Pods.NODE)
                .get(source.getFieldRef().getFieldPath()));
    }

    private String secret(String name, String key) {
        Secret secret = cluster.client()
                .secrets()
                .inNamespace(pod.getMetadata().getNamespace())
                .withName(name)
                .require();
        return new String(Base64.getDecoder().decode(secret.getData().get(key)), UTF_8);
    }

    private String translate(String text) {
        return text.startsWith("/") ? inside(text).toString() : text;
    }

    private Path inside(String path) {
        return root.resolve(path.substring(1));
    }
}
