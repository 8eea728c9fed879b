package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.CharMatcher;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** A real Kubernetes API server, with RBAC on. */
public final class Cluster implements AutoCloseable {
    public static final Path CRD = Path.of("crd", "consulworkloads.allocsync.dev.yaml");

    /** Not the node and Pod collectors, which would remove Pods for want of a kubelet. */
    private static final List<String> CONTROLLERS = List.of(
            "garbagecollector",
            "namespace",
            "serviceaccount",
            "serviceaccount-token",
            "deployment",
            "replicaset",
            "statefulset",
            "disruption",
            "clusterrole-aggregation");

    private static final Once<Cluster> SHARED = new Once<>(() -> start().withCrd());

    private final ControlPlane plane;
    private final Path kubeconfig;
    private final KubernetesClient client;
    private final AtomicInteger namespaces = new AtomicInteger();
    private final Set<String> controllers = new HashSet<>();

    private Cluster(ControlPlane plane) {
        this.plane = plane;
        kubeconfig = Scratch.file("kubeconfig", plane.kubeconfig());
        Config config = Config.fromKubeconfig(plane.kubeconfig());
        config.setRequestRetryBackoffLimit(0);
        config.setRequestTimeout((int) Waiting.PATIENCE.toMillis());
        config.setNoProxy(new String[] {"127.0.0.1", "localhost"});
        client = new KubernetesClientBuilder().withConfig(config).build();
        awaitReady();
    }

    /** The one cluster of the run, with the CRD. Never stop it, and watch only namespaces of your own. */
    public static Cluster shared() {
        return SHARED.get();
    }

    /** A private cluster, without the CRD. */
    public static Cluster start(String... apiServerFlags) {
        return new Cluster(new ControlPlane(List.of(apiServerFlags), null));
    }

    /** A private cluster that starts from a snapshot of this one's etcd. */
    public Cluster restoredFromSnapshot() {
        return new Cluster(new ControlPlane(List.of(), plane));
    }

    public Cluster withCrd() {
        client.resource(Io.read(CRD)).serverSideApply();
        eventually(() -> assertThat(client.raw("/apis/allocsync.dev/v1")).contains("consulworkloads/status"));
        eventually(() ->
                assertThat(client.raw("/apis/allocsync.dev/v1/consulworkloads")).isNotNull());
        return this;
    }

    /** Runs the controllers for garbage collection, namespaces, Deployments and the like from now on. */
    public synchronized Cluster withControllers(String... more) {
        List<String> missing = Stream.concat(CONTROLLERS.stream(), Stream.of(more))
                .filter(controllers::add)
                .toList();
        if (!missing.isEmpty()) {
            plane.startControllers(kubeconfig, missing);
        }
        return this;
    }

    /** An administrator's client. */
    public KubernetesClient client() {
        return client;
    }

    /** An administrator's kubeconfig. */
    public Path kubeconfig() {
        return kubeconfig;
    }

    public String url() {
        return CharMatcher.is('/').trimTrailingFrom(client.getConfiguration().getMasterUrl());
    }

    /** The PEM certificate that clients trust. */
    public String authority() {
        return new String(Base64.getDecoder().decode(client.getConfiguration().getCaCertData()), US_ASCII);
    }

    /** A program such as helm, pointed at this cluster as its administrator. */
    public Command command(String program, String... args) {
        return Command.of(program, args).env("KUBECONFIG", kubeconfig.toString());
    }

    public Command.Result kubectl(String... args) {
        return command("kubectl", args).run();
    }

    /** Creates a namespace with a name that no other test has. */
    public Namespace newNamespace() {
        return namespace("test-" + namespaces.incrementAndGet());
    }

    /** Creates the namespace if need be. */
    public Namespace namespace(String name) {
        client.resource(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .build())
                .serverSideApply();
        return new Namespace(this, name);
    }

    public String token(String namespace, String serviceAccount) {
        var request = new TokenRequestBuilder()
                .withNewSpec()
                .withExpirationSeconds(Duration.ofDays(7).toSeconds())
                .endSpec()
                .build();
        return client.serviceAccounts()
                .inNamespace(namespace)
                .withName(serviceAccount)
                .tokenRequest(request)
                .getStatus()
                .getToken();
    }

    public Path kubeconfigOf(String namespace, String serviceAccount) {
        return Scratch.file(
                "kubeconfig",
                kubeconfig(
                        url(), client.getConfiguration().getCaCertData(), token(namespace, serviceAccount), namespace));
    }

    /** Kills the API server. Its data stays. */
    public void stop() {
        plane.stopApiServer();
    }

    /** Brings the API server back on the same port. */
    public void restart() {
        stop();
        plane.startApiServer();
        awaitReady();
    }

    public String log() {
        return plane.apiServer().log();
    }

    @Override
    public void close() {
        client.close();
        plane.close();
    }

    private void awaitReady() {
        plane.apiServer().awaitReady(() -> assertThat(client.raw("/readyz")).isEqualTo("ok"));
    }

    static String kubeconfig(String url, String authorityData, String token, String namespace) {
        return """
                apiVersion: v1
                kind: Config
                current-context: local
                clusters: [{name: local, cluster: {server: "%s", certificate-authority-data: "%s"}}]
                users: [{name: local, user: {token: "%s"}}]
                contexts: [{name: local, context: {cluster: local, user: local, namespace: "%s"}}]
                """.formatted(url, authorityData, token, namespace);
    }
}
