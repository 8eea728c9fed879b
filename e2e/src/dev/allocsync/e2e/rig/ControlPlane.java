package dev.allocsync.e2e.rig;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** etcd, kube-apiserver and kube-controller-manager as processes on loopback. There is no kubelet. */
final class ControlPlane implements AutoCloseable {
    private final Path dir = Scratch.directory("cluster");
    private final Path apiServerProgram = Programs.find("kube-apiserver");
    private final String etcdUrl = "http://127.0.0.1:" + Ports.free();
    private final int port = Ports.free();
    private final String adminToken = UUID.randomUUID().toString();
    private final List<Child> children = new ArrayList<>();
    private final Authority.Issued serving;
    private final List<String> flags;
    private Child apiServer;

    /** @param original unless null, it starts from a snapshot of that one's etcd */
    ControlPlane(List<String> flags, @Nullable ControlPlane original) {
        this.flags = flags;
        String peer = "http://127.0.0.1:" + Ports.free();
        if (original != null) {
            Path etcdctl = Programs.find("etcd").resolveSibling("etcdctl");
            String snapshot = dir.resolve("snapshot.db").toString();
            Command.of(etcdctl, "--endpoints=" + original.etcdUrl, "snapshot", "save", snapshot)
                    .run()
                    .orThrow();
            Command.of(
                            etcdctl,
                            "snapshot",
                            "restore",
                            snapshot,
                            "--data-dir=" + dir.resolve("etcd"),
                            "--initial-advertise-peer-urls=" + peer,
                            "--initial-cluster=default=" + peer)
                    .run()
                    .orThrow();
        }
        Child etcd = start(
                "etcd",
                Command.of(
                        "etcd",
                        "--data-dir=" + dir.resolve("etcd"),
                        "--listen-client-urls=" + etcdUrl,
                        "--advertise-client-urls=" + etcdUrl,
                        "--listen-peer-urls=" + peer,
                        "--initial-advertise-peer-urls=" + peer,
                        "--initial-cluster=default=" + peer,
                        "--unsafe-no-fsync"));
        serving = Authority.shared().issue("127.0.0.1", "localhost");
        Io.write(dir.resolve("tokens.csv"), adminToken + ",admin,admin,system:masters\n");
        etcd.awaitReady(
                () -> assertThat(Http.get(etcdUrl + "/health").statusCode()).isEqualTo(200));
        startApiServer();
    }

    /** An administrator's kubeconfig. */
    String kubeconfig() {
        String authority = Base64.getEncoder()
                .encodeToString(Io.read(Authority.shared().certificate()).getBytes(US_ASCII));
        return Cluster.kubeconfig("https://127.0.0.1:" + port, authority, adminToken, "default");
    }

    /** The API server that runs now. */
    Child apiServer() {
        return apiServer;
    }

    void stopApiServer() {
        apiServer.close();
    }

    void startApiServer() {
        apiServer = start(
                "kube-apiserver",
                Command.of(
                                apiServerProgram,
                                "--etcd-servers=" + etcdUrl,
                                "--bind-address=127.0.0.1",
                                "--advertise-address=127.0.0.1",
                                "--secure-port=" + port,
                                "--endpoint-reconciler-type=none",
                                "--cert-dir=" + dir,
                                "--tls-cert-file=" + serving.certificate(),
                                "--tls-private-key-file=" + serving.key(),
                                "--token-auth-file=" + dir.resolve("tokens.csv"),
                                "--authorization-mode=RBAC",
                                "--service-account-issuer=https://kubernetes.default.svc",
                                "--service-account-key-file=" + serving.key(),
                                "--service-account-signing-key-file=" + serving.key(),
                                "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
                                "--enable-priority-and-fairness=false",
                                // With an etcd before 3.4.31 it fails every watch that names no version.
                                "--feature-gates=WatchList=false",
                                // The strictest clusters have it, and it asks for more rights.
                                "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                                // It would refuse Pods until a controller manager has made the default account.
                                "--disable-admission-plugins=ServiceAccount")
                        .args(flags));
    }

    void startControllers(Path kubeconfig, List<String> controllers) {
        Child manager = start(
                "kube-controller-manager",
                Command.of(
                        "kube-controller-manager",
                        "--kubeconfig=" + kubeconfig,
                        "--controllers=" + String.join(",", controllers),
                        "--service-account-private-key-file=" + serving.key(),
                        "--leader-elect=false",
                        "--secure-port=0",
                        "--kube-api-qps=200",
                        "--kube-api-burst=400"));
        manager.awaitReady(() -> assertThat(manager.log()).contains("Started controller"));
    }

    @Override
    public void close() {
        Lists.reverse(children).forEach(Child::close);
    }

    private Child start(String name, Command command) {
        Child child = command.start(dir.resolve(name + ".log"));
        children.add(child);
        return child;
    }
}
