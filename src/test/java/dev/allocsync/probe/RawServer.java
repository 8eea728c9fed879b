package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.InetAddresses;
import dev.allocsync.model.Target;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** A loopback server that records each request and gives fixed bytes, or with none, keeps its callers waiting. */
final class RawServer implements AutoCloseable {
    final BlockingQueue<String> requests = new LinkedBlockingQueue<>();
    final AtomicInteger connections = new AtomicInteger();
    final AtomicInteger hangUps = new AtomicInteger();

    private final ServerSocket socket;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final String answer;

    RawServer(String address, String answer) throws IOException {
        this.answer = answer;
        socket = new ServerSocket(0, 1000, InetAddresses.forString(address));
        threads.execute(() -> {
            try {
                while (true) {
                    Socket client = socket.accept();
                    connections.incrementAndGet();
                    threads.execute(() -> serve(client));
                }
            } catch (IOException closed) {
                threads.shutdown();
            }
        });
    }

    private void serve(Socket client) {
        try (client) {
            byte[] buffer = new byte[8192];
            int length = client.getInputStream().read(buffer);
            client.getOutputStream().write(answer.getBytes(UTF_8));
            byte[] rest = client.getInputStream().readAllBytes();
            requests.add(new String(buffer, 0, Math.max(length, 0), UTF_8) + new String(rest, UTF_8));
        } catch (IOException reset) {
            // A caller may leave an answer unread.
        } finally {
            hangUps.incrementAndGet();
        }
    }

    int port() {
        return socket.getLocalPort();
    }

    Target target() {
        return new Target(InetAddresses.toAddrString(socket.getInetAddress()), port(), false);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
