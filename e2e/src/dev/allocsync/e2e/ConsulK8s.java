package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Programs;
import dev.allocsync.e2e.rig.Scratch;
import java.net.URI;
import java.util.List;

/** consul-k8s's real catalog sync. It listens on loopback, and calls only the given cluster and Consul. */
public final class ConsulK8s implements AutoCloseable {
    public static final String PROGRAM = "consul-k8s-control-plane";

    private final int port = Ports.free();
    private final Child syncer;

    /** Starts it and does not wait. The Consul needs {@code ports.grpc}, on which the syncer finds its servers. */
    public ConsulK8s(Cluster cluster, Consul consul, List<String> flags) {
        URI http = URI.create(consul.url());
        syncer = Command.of(
                        PROGRAM,
                        "sync-catalog",
                        "-listen=127.0.0.1:" + port,
                        "-kubeconfig=" + cluster.kubeconfig(),
                        "-addresses=" + http.getHost(),
                        "-http-port=" + http.getPort(),
                        "-grpc-port=" + consul.get("/v1/agent/self").requiredAt("/DebugConfig/GRPCPort"))
                .args(flags)
                .start(Scratch.file("consul-k8s.log", ""));
    }

    public static boolean isInstalled() {
        return Programs.onPath(PROGRAM).isPresent();
    }

    public ConsulK8s awaitReady() {
        syncer.awaitReady(() -> assertThat(
                        Http.get("http://127.0.0.1:" + port + "/health/ready").statusCode())
                .isEqualTo(204));
        return this;
    }

    public Child process() {
        return syncer;
    }

    @Override
    public void close() {
        syncer.close();
    }
}
