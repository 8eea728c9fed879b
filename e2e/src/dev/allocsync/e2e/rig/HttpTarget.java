package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterators;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpHeaders;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.http.Header;
import org.apache.http.HttpEntityEnclosingRequest;
import org.apache.http.HttpRequest;
import org.apache.http.HttpResponse;
import org.apache.http.config.SocketConfig;
import org.apache.http.impl.bootstrap.HttpServer;
import org.apache.http.impl.bootstrap.ServerBootstrap;
import org.apache.http.util.EntityUtils;
import org.jspecify.annotations.Nullable;

/**
 * A web app for checks to probe. It records what it is asked. It is not the JDK's server, which refuses a {@code |} in
 * a query.
 */
public final class HttpTarget implements AutoCloseable {
    private final InetSocketAddress address;
    private final Authority.@Nullable Issued tls;
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private final Map<String, Integer> byPath = new ConcurrentHashMap<>();
    private Iterator<Integer> statuses = Iterators.cycle(200);
    private HttpServer server;

    public HttpTarget(String address, int port, Authority.@Nullable Issued tls) {
        this.address = Ports.onLoopback(address, port);
        this.tls = tls;
        start();
    }

    public int port() {
        return address.getPort();
    }

    /** Answers with these statuses in turn, over and over. */
    public synchronized void answer(int... cycle) {
        statuses = Iterators.cycle(IntStream.of(cycle).boxed().toList());
    }

    /** Gives that path a status of its own. */
    public void answer(String path, int status) {
        byPath.put(path, status);
    }

    public List<Request> requests() {
        return List.copyOf(requests);
    }

    /** Waits for this many more requests. */
    public void awaitProbes(int count) {
        int wanted = requests.size() + count;
        eventually(() -> assertThat(requests.size()).as("probes of %s", address).isGreaterThanOrEqualTo(wanted));
    }

    public void start() {
        server = ServerBootstrap.bootstrap()
                .setLocalAddress(address.getAddress())
                .setListenerPort(port())
                .setSocketConfig(SocketConfig.custom()
                        .setSoReuseAddress(true)
                        .setBacklogSize(512)
                        .build())
                .setSslContext(tls == null ? null : tls.serverContext())
                .setHandlerMapper(any -> (request, response, context) -> handle(request, response))
                .create();
        Io.run(server::start);
    }

    public void stop() {
        server.shutdown(0, TimeUnit.SECONDS);
    }

    @Override
    public void close() {
        stop();
    }

    private synchronized int nextStatus() {
        return statuses.next();
    }

    private void handle(HttpRequest request, HttpResponse response) throws IOException {
        String body = request instanceof HttpEntityEnclosingRequest enclosing
                ? EntityUtils.toString(enclosing.getEntity(), UTF_8)
                : "";
        Map<String, List<String>> headers = Stream.of(request.getAllHeaders())
                .collect(groupingBy(
                        header -> header.getName().toLowerCase(Locale.ROOT),
                        mapping(Header::getValue, Collectors.toList())));
        response.setStatusCode(
                requireNonNullElseGet(byPath.get(request.getRequestLine().getUri()), this::nextStatus));
        requests.add(new Request(
                request.getRequestLine().getMethod(),
                request.getRequestLine().getUri(),
                HttpHeaders.of(headers, (name, value) -> true),
                body));
    }

    /** @param target the path and query, exactly as sent */
    public record Request(String method, String target, HttpHeaders headers, String body) {
        public URI uri() {
            return URI.create(target.replace("|", "%7C"));
        }
    }
}
