package dev.allocsync.e2e.rig;

import com.google.common.base.Preconditions;
import com.google.common.net.InetAddresses;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Hands out ports that stay free while a server restarts: they lie below the range of outgoing connections, and each is
 * locked against other runs by one byte of a shared file.
 */
public final class Ports {
    private static final int FIRST = 20_000;
    private static final int COUNT = 10_000;
    private static final FileChannel LOCKS = Io.get(() -> FileChannel.open(
            Files.createDirectories(Programs.CACHE).resolve("ports.lock"),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE));

    private static final int START = ThreadLocalRandom.current().nextInt(COUNT);
    private static int tried;

    private Ports() {}

    public static synchronized int free() {
        while (tried < COUNT) {
            int port = FIRST + (START + tried++) % COUNT;
            if (Io.get(() -> LOCKS.tryLock(port, 1, false)) != null && isUnused(port)) {
                return port;
            }
        }
        throw new IllegalStateException("No free port between " + FIRST + " and " + (FIRST + COUNT));
    }

    static InetSocketAddress onLoopback(String address, int port) {
        InetAddress ip = InetAddresses.forString(address);
        Preconditions.checkArgument(ip.isLoopbackAddress(), "%s is not a loopback address", address);
        return new InetSocketAddress(ip, port);
    }

    private static boolean isUnused(int port) {
        InetSocketAddress address = onLoopback("127.0.0.1", port);
        // It does not listen: a process that is being started holds a copy of every socket for a moment.
        try (Socket tcp = new Socket();
                DatagramSocket ignored = new DatagramSocket(address)) {
            tcp.setReuseAddress(true);
            tcp.bind(address);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
