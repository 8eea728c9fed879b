package dev.allocsync.e2e.rig;

import io.grpc.InsecureServerCredentials;
import io.grpc.Status;
import io.grpc.TlsServerCredentials;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** A gRPC health server. It knows the whole server, "", and the services that the test names. */
public final class GrpcTarget implements AutoCloseable {
    /** It would log a stack trace for each probe that speaks another protocol. */
    private static final Logger CONNECTIONS = Logger.getLogger("io.grpc.netty.NettyServerTransport.connections");

    private final Map<String, ServingStatus> statuses = new ConcurrentHashMap<>(Map.of("", ServingStatus.SERVING));
    private final Queue<String> asked = new ConcurrentLinkedQueue<>();
    private final int port;
    private final io.grpc.Server server;

    public GrpcTarget(String address, int port, Authority.@Nullable Issued tls) {
        CONNECTIONS.setLevel(Level.OFF);
        this.port = port;
        server = Io.get(() -> NettyServerBuilder.forAddress(
                        Ports.onLoopback(address, port),
                        tls == null
                                ? InsecureServerCredentials.create()
                                : TlsServerCredentials.create(
                                        tls.certificate().toFile(), tls.key().toFile()))
                .addService(new HealthService())
                .build()
                .start());
    }

    public int port() {
        return port;
    }

    public GrpcTarget serving(String service, boolean serving) {
        statuses.put(service, serving ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
        return this;
    }

    /** The service named by each request so far. */
    public List<String> asked() {
        return List.copyOf(asked);
    }

    public void stop() {
        Io.run(server.shutdownNow()::awaitTermination);
    }

    @Override
    public void close() {
        stop();
    }

    private final class HealthService extends HealthGrpc.HealthImplBase {
        @Override
        public void check(HealthCheckRequest request, StreamObserver<HealthCheckResponse> response) {
            asked.add(request.getService());
            ServingStatus status = statuses.get(request.getService());
            if (status == null) {
                response.onError(Status.NOT_FOUND.asException());
                return;
            }
            response.onNext(HealthCheckResponse.newBuilder().setStatus(status).build());
            response.onCompleted();
        }
    }
}
