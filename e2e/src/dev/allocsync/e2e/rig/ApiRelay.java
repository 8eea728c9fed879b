package dev.allocsync.e2e.rig;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Passes connections on to the API server, and can make those of watches go dead without closing, as a firewall may. */
public final class ApiRelay implements AutoCloseable {
    /** In a TLS greeting, the offer of HTTP/2. A web socket does not make it. */
    private static final String OFFERS_HTTP_2 = "\u0002h2\u0008http/1.1";

    private final ServerSocket server =
            Io.get(() -> new ServerSocket(Ports.free(), 50, InetAddress.getLoopbackAddress()));
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final Set<Socket> watches = ConcurrentHashMap.newKeySet();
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

    /** A copy of the kubeconfig that leads here. */
    public Path reroute(Path kubeconfig) {
        return Scratch.file(
                "kubeconfig", Io.read(kubeconfig).replace(apiServer, "https://127.0.0.1:" + server.getLocalPort()));
    }

    /** Returns how many there were. */
    public int deadenWatches() {
        dead.addAll(watches);
        return dead.size();
    }

    /** Ends the watches, as the API server does after some minutes. Only a new watch has its rights checked. */
    public void endWatches() {
        watches.forEach(socket -> Io.run(socket::close));
    }

    /** Closes every connection, and each new one, as if the API server were down for this client alone. */
    public void cut() {
        isCut = true;
        sockets.forEach(socket -> Io.run(socket::close));
    }

    public void mend() {
        isCut = false;
    }

    @Override
    public void close() {
        Io.run(server::close);
        sockets.forEach(socket -> Io.run(socket::close));
        threads.shutdownNow();
    }

    private void relay(Socket client) throws IOException {
        Socket upstream = new Socket(
                InetAddress.getLoopbackAddress(), URI.create(apiServer).getPort());
        sockets.addAll(List.of(client, upstream));
        if (isCut) {
            cut();
        }
        relayInBackground(client, () -> copy(upstream, client, client));
        copy(client, upstream, client);
    }

    private void copy(Socket from, Socket to, Socket client) throws IOException {
        byte[] buffer = new byte[16 * 1024];
        boolean greeting = from.equals(client);
        for (int count; (count = from.getInputStream().read(buffer)) > 0; greeting = false) {
            if (greeting && !new String(buffer, 0, count, StandardCharsets.ISO_8859_1).contains(OFFERS_HTTP_2)) {
                watches.add(client);
            }
            if (!dead.contains(client)) {
                to.getOutputStream().write(buffer, 0, count);
            }
        }
        if (!dead.contains(client)) {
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
