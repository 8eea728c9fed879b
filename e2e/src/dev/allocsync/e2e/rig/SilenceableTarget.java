package dev.allocsync.e2e.rig;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Accepts connections until it is silenced. Its backlog is then full, so that the kernel leaves new ones unanswered. */
public final class SilenceableTarget implements AutoCloseable {
    private final ServerSocket socket;
    private final List<SocketChannel> fillers = new ArrayList<>();
    private volatile CountDownLatch resumed = new CountDownLatch(0);

    public SilenceableTarget(String address, int port) {
        socket = Io.get(
                () -> new ServerSocket(port, 1, Ports.onLoopback(address, port).getAddress()));
        Thread acceptor = new Thread(this::accept, "silenceable-target");
        acceptor.setDaemon(true);
        acceptor.start();
    }

    public void silence() {
        resumed = new CountDownLatch(1);
        // The backlog holds two, and the acceptor takes one more before it stops.
        for (int i = 0; i < 4; i++) {
            SocketChannel filler = Io.get(SocketChannel::open);
            fillers.add(filler);
            Io.run(() -> {
                filler.configureBlocking(false);
                filler.connect(socket.getLocalSocketAddress());
            });
        }
    }

    public void resume() {
        fillers.forEach(filler -> Io.run(filler::close));
        fillers.clear();
        resumed.countDown();
    }

    @Override
    public void close() {
        Io.run(socket::close);
        resume();
    }

    private void accept() {
        while (!socket.isClosed()) {
            try {
                socket.accept().close();
            } catch (IOException e) {
                // Closed, or the peer hung up first.
            }
            Uninterruptibles.awaitUninterruptibly(resumed);
        }
    }
}
