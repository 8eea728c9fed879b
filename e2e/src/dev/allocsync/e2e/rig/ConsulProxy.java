package dev.allocsync.e2e.rig;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** Stands between the operator and Consul, records every request and injects faults. */
public final class ConsulProxy implements AutoCloseable {
    private final String url;
    private final Queue<ConsulRequest> requests = new ConcurrentLinkedQueue<>();
    private final List<Rule> rules = new CopyOnWriteArrayList<>();
    private final AtomicLong answerBytes = new AtomicLong();
    private final Runnable stop;
    private volatile Consul consul;
    private volatile boolean posesAsEnterprise;
    private volatile boolean saysAclsFilter;
    private volatile boolean dropsConsulsHeaders;
    private volatile ObjIntConsumer<ConsulRequest> onEnd = (request, status) -> {};

    public ConsulProxy(Consul consul) {
        this(consul, "127.0.0.1", Ports.free());
    }

    ConsulProxy(Consul consul, String address, int port) {
        this.consul = consul;
        url = "http://" + address + ":" + port;
        stop = Http.serve(Ports.onLoopback(address, port), this::handle);
    }

    public String url() {
        return url;
    }

    /** Sends later requests to another server, as a load balancer would. */
    public void switchTo(Consul other) {
        consul = other;
    }

    /** Takes the namespace and the partition out of each request before it is passed on, since this Consul would refuse them. */
    public void poseAsEnterprise() {
        posesAsEnterprise = true;
    }

    /** Has each answer say that ACLs hid a part of it, as Consul does from 1.11 on. */
    public void sayAclsFilter() {
        saysAclsFilter = true;
    }

    /** Passes on no {@code X-Consul-} header of an answer. */
    public void dropConsulsHeaders() {
        dropsConsulsHeaders = true;
    }

    /** In order of arrival, with those that are unanswered or met a fault. */
    public List<ConsulRequest> requests() {
        return List.copyOf(requests);
    }

    public List<ConsulRequest> writes() {
        return requests.stream().filter(ConsulRequest::isWrite).toList();
    }

    /** The writes that mention a text such as a service's name, for tests that share the proxy. */
    public List<ConsulRequest> writes(String text) {
        return requests.stream()
                .filter(request -> request.mentions(text) && request.isWrite())
                .toList();
    }

    /** The size of all that Consul has answered, before compression. */
    public long answerBytes() {
        return answerBytes.get();
    }

    /** Tells when each request has ended, with the status of its answer, or -1 if it got none. */
    public void onEnd(ObjIntConsumer<ConsulRequest> listener) {
        onEnd = listener;
    }

    public void forget() {
        requests.clear();
        answerBytes.set(0);
    }

    /** Applies the fault to matching requests until the rule is closed. The oldest matching rule wins. */
    public Rule inject(Predicate<ConsulRequest> matching, Fault fault) {
        Rule rule = new Rule(matching, fault);
        rules.add(rule);
        return rule;
    }

    @Override
    public void close() {
        stop.run();
    }

    /** An exception closes the connection, which is also how a stopped Consul looks from here. */
    private void handle(HttpExchange exchange) throws IOException {
        byte[] body = exchange.getRequestBody().readAllBytes();
        ConsulRequest request = describe(exchange, body);
        requests.add(request);
        try {
            serve(exchange, request, body);
        } finally {
            onEnd.accept(request, exchange.getResponseCode());
        }
    }

    private void serve(HttpExchange exchange, ConsulRequest request, byte[] body) throws IOException {
        Rule rule = rules.stream()
                .filter(one -> one.matching.test(request))
                .findFirst()
                .orElse(null);
        Fault fault = rule == null ? null : rule.hit();
        if (fault instanceof Fault.Fail fail) {
            Http.answer(exchange, fail.status(), fail.body().getBytes(UTF_8));
            return;
        }
        if (fault instanceof Fault.Drop drop) {
            if (drop.afterConsul()) {
                forward(exchange, body);
            }
            throw new IOException("dropped");
        }
        if (fault instanceof Fault.Delay delay) {
            Io.get(() -> rule.lifted.await(delay.time().toMillis(), TimeUnit.MILLISECONDS));
        }
        HttpResponse<byte[]> response = forward(exchange, body);
        response.headers().map().forEach((name, values) -> {
            if (isEndToEnd(name) && !(dropsConsulsHeaders && name.matches("(?i)x-consul-.*"))) {
                exchange.getResponseHeaders().put(name, values);
            }
        });
        if (saysAclsFilter) {
            exchange.getResponseHeaders().set("X-Consul-Results-Filtered-By-ACLs", "true");
        }
        answerBytes.addAndGet(plainSize(response));
        if (fault instanceof Fault.Trickle trickle) {
            exchange.sendResponseHeaders(response.statusCode(), 0);
            try (OutputStream out = exchange.getResponseBody()) {
                for (byte next : response.body()) {
                    out.write(next);
                    out.flush();
                    Io.get(() -> rule.lifted.await(trickle.perByte().toMillis(), TimeUnit.MILLISECONDS));
                }
            }
        } else {
            Http.answer(exchange, response.statusCode(), response.body());
        }
    }

    private static long plainSize(HttpResponse<byte[]> response) throws IOException {
        if (!response.headers().allValues("Content-Encoding").contains("gzip")) {
            return response.body().length;
        }
        try (GZIPInputStream plain = new GZIPInputStream(new ByteArrayInputStream(response.body()))) {
            return plain.transferTo(OutputStream.nullOutputStream());
        }
    }

    private HttpResponse<byte[]> forward(HttpExchange exchange, byte[] body) {
        String target = exchange.getRequestURI().toString();
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(consul.url()
                        + (posesAsEnterprise ? target.replaceAll("(?<=[?&])(ns|partition)=[^&]*", "") : target)))
                .method(
                        exchange.getRequestMethod(),
                        HttpRequest.BodyPublishers.ofByteArray(
                                posesAsEnterprise
                                        ? new String(body, UTF_8)
                                                .replaceAll(",\"(Namespace|Partition)\":\"\\w*\"", "")
                                                .getBytes(UTF_8)
                                        : body));
        exchange.getRequestHeaders().forEach((name, values) -> {
            if (isEndToEnd(name)) {
                values.forEach(value -> request.header(name, value));
            }
        });
        return Io.get(() -> Http.CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofByteArray()));
    }

    private static boolean isEndToEnd(String header) {
        return Stream.of("connection", "content-length", "expect", "host", "transfer-encoding", "upgrade")
                .noneMatch(header::equalsIgnoreCase);
    }

    private static ConsulRequest describe(HttpExchange exchange, byte[] body) {
        String query = Strings.nullToEmpty(exchange.getRequestURI().getQuery());
        Headers headers = exchange.getRequestHeaders();
        String token = Stream.concat(
                        Stream.of(headers.getFirst("X-Consul-Token"), headers.getFirst("Authorization")),
                        Splitter.on('&').splitToStream(query).filter(pair -> pair.startsWith("token=")))
                .filter(Objects::nonNull)
                .map(text -> text.replaceFirst("^(Bearer |token=)", ""))
                .findFirst()
                .orElse("");
        return new ConsulRequest(
                Instant.now(),
                exchange.getRequestMethod(),
                exchange.getRequestURI().getPath(),
                query,
                token,
                new String(body, UTF_8),
                exchange.getRemoteAddress().getPort());
    }

    public final class Rule implements AutoCloseable {
        private final Predicate<ConsulRequest> matching;
        private final Fault fault;
        private final AtomicInteger hits = new AtomicInteger();
        private final CountDownLatch lifted = new CountDownLatch(1);

        private Rule(Predicate<ConsulRequest> matching, Fault fault) {
            this.matching = matching;
            this.fault = fault;
        }

        public int hits() {
            return hits.get();
        }

        public void awaitHits(int count) {
            eventually(
                    () -> assertThat(hits()).as("requests that met %s", fault).isGreaterThanOrEqualTo(count));
        }

        /** Also lets the delayed requests go on. */
        @Override
        public void close() {
            rules.remove(this);
            lifted.countDown();
        }

        private Fault hit() {
            hits.incrementAndGet();
            return fault;
        }
    }
}
