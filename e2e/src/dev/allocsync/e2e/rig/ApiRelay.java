package dev.allocsync.e2e.rig;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Passes an operator's connections on to the API server, and can end them or let them go silent. */
public final class ApiRelay implements AutoCloseable {
    private final ServerSocket server =
            Io.get(() -> new ServerSocket(Ports.free(), 50, InetAddress.getLoopbackAddress()));
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final Set<Socket> dead = ConcurrentHashMap.newKeySet();
    private final String apiServer;
    private volatile boolean isCut;

    public ApiRelay(Cluster cluster) {
        apiServer = cluster.url();
        inBackground(() -> {
            while (!server.isClosed()) {
                Socket client = server.accept();
                relayInBackground(client, () -> relay(client));
            }
        });
    }

    /** The stage's operator goes through it from its next start. */
    public static ApiRelay before(Stage stage) {
        ApiRelay relay = new ApiRelay(stage.cluster());
        Path kubeconfig = Path.of(stage.operator().setting("KUBECONFIG"));
        stage.operator().set("KUBECONFIG", relay.reroute(kubeconfig).toString());
        return relay;
    }

    /** A copy of the kubeconfig that leads here. */
    public Path reroute(Path kubeconfig) {
        return Scratch.file(
                "kubeconfig", Io.read(kubeconfig).replace(apiServer, "https://127.0.0.1:" + server.getLocalPort()));
    }

    /** No open connection passes another byte, or closes, as when a machine dies. New ones work. */
    public void deaden() {
        dead.addAll(sockets);
    }

    /** Closes the open connections, and so ends the watches. Only a new watch has its rights checked. */
    public void endConnections() {
        sockets.forEach(socket -> Io.run(socket::close));
    }

    /** Closes every connection, and each new one, as if the API server were down for this client alone. */
    public void cut() {
        isCut = true;
        endConnections();
    }

    public void mend() {
        isCut = false;
    }

    @Override
    public void close() {
        Io.run(server::close);
        endConnections();
        threads.shutdownNow();
    }

    private void relay(Socket client) throws IOException {
        Socket upstream = new Socket(
                InetAddress.getLoopbackAddress(), URI.create(apiServer).getPort());
        sockets.addAll(List.of(client, upstream));
        if (isCut) {
            cut();
        }
        relayInBackground(client, () -> copy(upstream, client));
        copy(client, upstream);
    }

    private void copy(Socket from, Socket to) throws IOException {
        byte[] buffer = new byte[16 * 1024];
        for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
            if (!dead.contains(from)) {
                to.getOutputStream().write(buffer, 0, count);
            }
        }
        if (!dead.contains(from)) {
            to.shutdownOutput();
        }
    }

    /** The client must learn that the API server has refused or reset the connection. */
    private void relayInBackground(Socket client, Io.Action task) {
        inBackground(() -> {
            try {
                task.run();
            } catch (IOException ended) {
                if (!dead.contains(client)) {
                    client.close();
                }
            }
        });
    }

    /** A failure means that a socket was closed, which ends the task. */
    private void inBackground(Io.Action task) {
        Future<?> unused = threads.submit(() -> Io.run(task));
    }
}
