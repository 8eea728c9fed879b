package dev.allocsync.e2e.rig;

import com.google.common.base.Splitter;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;

/** An https server that answers 200 to GET, with certificates and options that the JDK's own would refuse. */
public final class OpensslTarget implements AutoCloseable {
    private final int port = Ports.free();
    private final Child server;

    /** @param options those of {@code openssl s_server} */
    public OpensslTarget(Authority.Issued certificate, String... options) {
        server = Command.of("openssl", "s_server", "-www", "-accept", "127.0.0.1:" + port)
                .args(List.of(
                        "-cert",
                        certificate.certificate().toString(),
                        "-key",
                        certificate.key().toString()))
                .args(List.of(options))
                .start(Scratch.file("openssl.log", ""));
        server.awaitReady(() -> Io.run(() -> new Socket(InetAddress.getLoopbackAddress(), port).close()));
    }

    /** @param options those of {@code openssl req}, between spaces */
    public static Authority.Issued selfSigned(String options) {
        Path dir = Scratch.directory("cert");
        Io.write(dir.resolve("empty.cnf"), "[req]\ndistinguished_name = name\n[name]\n");
        Command.of(
                        "openssl",
                        "req",
                        "-x509",
                        "-config",
                        "empty.cnf",
                        "-nodes",
                        "-keyout",
                        "key.pem",
                        "-out",
                        "cert.pem")
                .args(Splitter.on(' ').splitToList(options))
                .in(dir)
                .run()
                .orThrow();
        return new Authority.Issued(dir.resolve("cert.pem"), dir.resolve("key.pem"));
    }

    public int port() {
        return port;
    }

    @Override
    public void close() {
        server.close();
    }
}
