package dev.allocsync.e2e.rig;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads an HTTP request, answers with any bytes at all, and closes. Text stands for bytes, a character for each. */
public final class RawTarget implements AutoCloseable {
    /** At the end of an answer, it keeps the connection open until the client leaves. */
    public static final String STAY = "<stay>";

    private static final Pattern LENGTH = Pattern.compile("(?im)^Content-Length: (\\d+)");

    private final ServerSocket socket;
    private final UnaryOperator<String> answers;
    private final ExecutorService threads = Executors.newCachedThreadPool();

    /** @param answers is given the whole request, with line feeds alone between its lines */
    public RawTarget(String address, UnaryOperator<String> answers) {
        this.answers = answers;
        int port = Ports.free();
        socket = Io.get(() ->
                new ServerSocket(port, 1024, Ports.onLoopback(address, port).getAddress()));
        threads.execute(this::accept);
    }

    public int port() {
        return socket.getLocalPort();
    }

    @Override
    public void close() {
        Io.run(socket::close);
    }

    private void accept() {
        try {
            while (true) {
                Socket client = socket.accept();
                threads.execute(() -> serve(client));
            }
        } catch (IOException closed) {
            threads.shutdown();
        }
    }

    private void serve(Socket client) {
        try (client) {
            BufferedReader in = new BufferedReader(new InputStreamReader(client.getInputStream(), ISO_8859_1), 1024);
            StringBuilder request = new StringBuilder();
            for (String line = in.readLine(); line != null && !line.isEmpty(); line = in.readLine()) {
                request.append(line).append('\n');
            }
            Matcher length = LENGTH.matcher(request);
            for (int left = length.find() ? Integer.parseInt(length.group(1)) : 0; left > 0; left--) {
                request.append((char) in.read());
            }
            String answer = answers.apply(request.toString());
            client.getOutputStream().write(answer.replace(STAY, "").getBytes(ISO_8859_1));
            if (answer.endsWith(STAY)) {
                client.getInputStream().readAllBytes();
            }
        } catch (IOException reset) {
            // A probe may leave an answer unread.
        }
    }
}
