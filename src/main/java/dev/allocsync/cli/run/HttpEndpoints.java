package dev.allocsync.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Daemons;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;

/** Serves {@code /healthz}, {@code /readyz} and {@code /metrics}. */
final class HttpEndpoints {
    private HttpEndpoints() {}

    /** @param hang says what is stuck, if anything is */
    static void start(
            InetSocketAddress address,
            Supplier<Optional<String>> hang,
            BooleanSupplier isReady,
            PrometheusMeterRegistry meters) {
        // Else a client that stops halfway through its request would hold a thread for good.
        System.setProperty("sun.net.httpserver.maxReqTime", "10");
        try {
            HttpServer server = HttpServer.create(address, 0);
            server.setExecutor(Executors.newCachedThreadPool(Daemons.named("http-%d")));
            server.createContext("/", exchange -> {
                switch (exchange.getRequestURI().getPath()) {
                    case "/healthz" -> {
                        Optional<String> stuck = hang.get();
                        answer(exchange, stuck.isEmpty() ? 200 : 503, stuck.orElse("ok") + "\n");
                    }
                    case "/readyz" -> {
                        boolean ready = isReady.getAsBoolean();
                        answer(exchange, ready ? 200 : 503, ready ? "ok\n" : "the caches are not filled yet\n");
                    }
                    case "/metrics" -> scrape(exchange, meters);
                    default -> answer(exchange, 404, "try /healthz, /readyz or /metrics\n");
                }
            });
            server.start();
        } catch (IOException failure) {
            throw new BadSetting(Setting.HTTP_PORT, "cannot listen on " + address + ": " + Text.causeOf(failure));
        }
    }

    /** The server would close the connection on an exception, and log nothing. */
    private static void scrape(HttpExchange exchange, PrometheusMeterRegistry meters) throws IOException {
        try {
            answer(exchange, 200, meters.scrape());
        } catch (RuntimeException fault) {
            LoggerFactory.getLogger(HttpEndpoints.class).error("Cannot serve the metrics", fault);
            answer(exchange, 500, "see the operator's log\n");
        }
    }

    private static void answer(HttpExchange exchange, int status, String text) throws IOException {
        try (exchange) {
            byte[] body = exchange.getRequestMethod().equals("HEAD") ? new byte[0] : text.getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
            exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
