package dev.allocsync.cli.kubernetes;

import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends a watch of the API server that has gone silent, so that its informer resumes on a new connection. Fabric8 alone
 * would keep a dead one, and so a stale cache, for some ten minutes. It guards when the last message came.
 */
final class WatchTimeout implements WebSocket.Listener {
    /** The API server sends a bookmark once a minute. Cutting in before that would let the watch's version grow old. */
    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(70);

    private static final Logger LOG = LoggerFactory.getLogger(WatchTimeout.class);
    private static final int NORMAL_CLOSURE = 1000;

    private final WebSocket.Listener watch;
    private final ScheduledExecutorService timer;

    private final AtomicBoolean ended = new AtomicBoolean();
    private volatile long lastHeard;

    WatchTimeout(WebSocket.Listener watch, ScheduledExecutorService timer) {
        this.watch = watch;
        this.timer = timer;
    }

    @Override
    public void onOpen(WebSocket socket) {
        lastHeard = Uptime.now();
        watch.onOpen(socket);
        listenTo(socket);
    }

    @Override
    public void onMessage(WebSocket socket, String text) {
        lastHeard = Uptime.now();
        watch.onMessage(socket, text);
    }

    @Override
    public void onMessage(WebSocket socket, ByteBuffer bytes) {
        lastHeard = Uptime.now();
        watch.onMessage(socket, bytes);
    }

    /** Fabric8 sends the code back, and the JDK throws on the one that stands for a broken connection. */
    @Override
    public void onClose(WebSocket socket, int code, String reason) {
        if (ended.compareAndSet(false, true)) {
            watch.onClose(socket, NORMAL_CLOSURE, "");
        }
    }

    @Override
    public void onError(WebSocket socket, Throwable error) {
        if (ended.compareAndSet(false, true)) {
            watch.onError(socket, error);
        }
    }

    private void listenTo(WebSocket socket) {
        if (ended.get()) {
            return;
        }
        long left = LONGEST_SILENCE.toNanos() - (Uptime.now() - lastHeard);
        if (left > 0) {
            Future<?> unused = timer.schedule(() -> listenTo(socket), left, TimeUnit.NANOSECONDS);
        } else {
            LOG.debug("A watch of Kubernetes has been silent for {} s; starting it again", LONGEST_SILENCE.toSeconds());
            onClose(socket, NORMAL_CLOSURE, "");
        }
    }
}
