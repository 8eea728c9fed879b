package dev.allocsync.consul;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.net.InetAddresses;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** Gives the answers that the tests' Consul cannot be brought to give. Whatever it was not told of is a 404. */
final class StubServer implements AutoCloseable {
    /** The path and the query of each. */
    final List<String> requests = new CopyOnWriteArrayList<>();

    private final List<Rule> rules = new CopyOnWriteArrayList<>();
    private final HttpServer server;

    private record Rule(String text, int status, String body, Map<String, String> headers) {}

    StubServer() {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0), 0);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        server.createContext("/", this::handle);
        server.start();
    }

    static ConsulClient clientOf(Map<String, String> settings, StubServer... servers) {
        Map<String, String> all = new HashMap<>(settings);
        all.put(
                "CONSUL_HTTP_ADDR",
                Stream.of(servers)
                        .map(stub -> "127.0.0.1:" + stub.server.getAddress().getPort())
                        .collect(joining(",")));
        return new ConsulClient(ConsulSettings.from(all), Duration.ofMinutes(1), new SimpleMeterRegistry(), () -> true);
    }

    /** For the requests whose path and query contain the text. The newest rule wins, and the status 0 hangs up. */
    void answer(String text, int status, String body) {
        answer(text, status, body, Map.of());
    }

    void answer(String text, int status, String body, Map<String, String> headers) {
        rules.add(0, new Rule(text, status, body, headers));
    }

    private void handle(HttpExchange exchange) throws IOException {
        String target = exchange.getRequestURI().toString();
        requests.add(target);
        Rule rule = rules.stream()
                .filter(one -> target.contains(one.text()))
                .findFirst()
                .orElse(new Rule("", 404, "", Map.of()));
        try (exchange) {
            if (rule.status() != 0) {
                rule.headers().forEach(exchange.getResponseHeaders()::set);
                exchange.sendResponseHeaders(rule.status(), 0);
                exchange.getResponseBody().write(rule.body().getBytes(UTF_8));
            }
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
