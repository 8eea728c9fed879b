package dev.allocsync.probe;

import com.google.common.collect.Lists;
import com.google.common.io.Closer;
import com.google.common.net.InetAddresses;
import dev.allocsync.model.Target;
import dev.allocsync.threads.Uptime;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Finds out which of many addresses accept a TCP connection. It is no check, so it has no status and no schedule. */
public final class Reachability {
    /** A guard waits for all batches before it takes a cluster out, and each takes a whole timeout then. */
    private static final int AT_ONCE = 5_000;

    private Reachability() {}

    /**
     * Blocks, and returns the targets that completed a connection.
     *
     * @param targets each with an IP address, within the check targets
     */
    public static Set<Target> answering(List<Target> targets, Duration timeout) throws IOException {
        Set<Target> answering = new HashSet<>();
        for (List<Target> batch : Lists.partition(targets, AT_ONCE)) {
            answering.addAll(answeringOf(batch, timeout));
        }
        return answering;
    }

    private static List<Target> answeringOf(List<Target> batch, Duration timeout) throws IOException {
        List<Target> answering = new ArrayList<>();
        try (Closer closer = Closer.create()) {
            Selector selector = closer.register(Selector.open());
            int waiting = 0;
            for (Target target : batch) {
                SocketChannel channel = closer.register(SocketChannel.open());
                channel.configureBlocking(false);
                try {
                    if (channel.connect(new InetSocketAddress(InetAddresses.forString(target.host()), target.port()))) {
                        answering.add(target);
                    } else {
                        channel.register(selector, SelectionKey.OP_CONNECT, target);
                        waiting++;
                    }
                } catch (IOException | UnsupportedAddressTypeException unreachable) {
                    // That is no answer.
                }
            }
            long end = Uptime.now() + timeout.toNanos();
            // The last look comes after the time is up, so that a delay of our own counts against no target.
            for (long left = 1; waiting > 0 && left > 0; ) {
                left = TimeUnit.NANOSECONDS.toMillis(end - Uptime.now());
                waiting -= selector.select(key -> finish(key, answering), Math.max(1, left));
            }
        }
        return answering;
    }

    private static void finish(SelectionKey key, List<Target> answering) {
        try {
            if (((SocketChannel) key.channel()).finishConnect()) {
                answering.add((Target) key.attachment());
            }
        } catch (IOException refused) {
            // That is no answer either: a host that has taken the address over may refuse.
        }
        key.cancel();
    }
}
