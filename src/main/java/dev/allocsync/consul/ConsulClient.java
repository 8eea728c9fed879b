package dev.allocsync.consul;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.ecwid.consul.SingleUrlParameters;
import com.ecwid.consul.transport.HttpResponse;
import com.ecwid.consul.transport.TransportException;
import com.ecwid.consul.v1.ConsulRawClient;
import com.ecwid.consul.v1.Request;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.CharMatcher;
import com.google.common.net.UrlEscapers;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Text;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.URI;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.net.ssl.SSLHandshakeException;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.client.methods.HttpPost;
import org.apache.http.conn.ConnectTimeoutException;
import org.apache.http.entity.ByteArrayEntity;
import org.apache.http.entity.ContentType;
import org.apache.http.impl.client.CloseableHttpClient;

/** Sends requests to Consul, with the token in a header, and sorts out what went wrong. Safe on any thread. */
public final class ConsulClient implements AutoCloseable {
    /** How long a blocking query waits. Consul adds up to a sixteenth. */
    private static final Duration WAIT = Duration.ofSeconds(50);

    private final URI address;
    private final OperatorToken operatorToken;
    private final MeterRegistry meters;
    private final BooleanSupplier mayWrite;
    private final Pools pools;
    private final CloseableHttpClient connections;
    private final ConsulRawClient requests;
    private final CloseableHttpClient watches;
    private final CloseableHttpClient logins;

    /** An answer with status 200, or the 409 of a transaction. */
    record Reply(String body, long index, boolean knownLeader) {}

    /**
     * @param mayWrite asked before each write, so that a leader that lost its lease sends no more
     * @throws IllegalArgumentException naming the setting whose file is of no use
     */
    public ConsulClient(ConsulSettings settings, Duration timeout, MeterRegistry meters, BooleanSupplier mayWrite) {
        this.address = settings.address();
        this.operatorToken = new OperatorToken(settings);
        this.meters = meters;
        this.mayWrite = mayWrite;
        pools = new Pools(settings, timeout);
        // Three pools, so that no number of watches or slow logins can hold up a write.
        connections = pools.open(16, timeout);
        requests = raw(connections);
        watches = pools.open(64, WAIT.plus(WAIT.dividedBy(16)).plus(timeout));
        logins = pools.open(12, timeout);
    }

    public Token operatorToken() {
        return operatorToken.current();
    }

    Reply get(String path, Map<String, String> query, Token token) throws ConsulFailure {
        return token.carry(() -> askLeaderFor(token), () -> read(path, query, token));
    }

    /** Unlike other requests, this one passes an agent's cache, and waits for a new leader to catch up. */
    Reply askLeaderFor(Token token) throws ConsulFailure {
        return read("/v1/acl/token/self", Map.of("consistent", ""), token);
    }

    private Reply read(String path, Map<String, String> query, Token token) throws ConsulFailure {
        return send(
                "read",
                token,
                () -> requests.makeGetRequest(request(path, query, token).build()));
    }

    /** Parses the answer as it arrives: as text, a listing of thousands would take several times its size in heap. */
    <T> Optional<T> list(String path, Map<String, String> query, TypeReference<T> type) throws ConsulFailure {
        Token token = operatorToken();
        HttpGet request = new HttpGet(DirectRequests.uri(address, path, query));
        AtomicReference<Optional<T>> parsed = new AtomicReference<>(Optional.empty());
        send(
                "read",
                token,
                () -> DirectRequests.send(connections, request, token, body -> {
                    parsed.set(Json.read(body.getContent(), type));
                    return "";
                }));
        return requireNonNull(parsed.get());
    }

    /** Blocks until the answer's index passes {@code index}. It never carries a workload's token. */
    Reply watch(String path, Map<String, String> query, long index) throws ConsulFailure {
        return watch(path, query, index, abort -> {});
    }

    /** @param onStart is given what ends the query at once, with an empty reply */
    Reply watch(String path, Map<String, String> query, long index, Consumer<Runnable> onStart) throws ConsulFailure {
        Token token = operatorToken();
        Map<String, String> blocking = new TreeMap<>(query);
        blocking.put("index", Long.toString(index));
        blocking.put("wait", GoDuration.format(WAIT));
        HttpGet request = new HttpGet(DirectRequests.uri(address, path, blocking));
        onStart.accept(request::abort);
        return send("watch", token, () -> DirectRequests.send(watches, request, token));
    }

    Reply put(String path, byte[] body, Token token) throws ConsulFailure {
        return token.carry(() -> askLeaderFor(token), () -> {
            requireLease();
            return send(
                    "write",
                    token,
                    () -> requests.makePutRequest(request(path, Map.of(), token)
                            .setBinaryContent(body)
                            .build()));
        });
    }

    /** @param secret what no message may repeat */
    Reply post(String path, byte[] body, Token token, Token secret) throws ConsulFailure {
        requireLease();
        HttpPost request = new HttpPost(DirectRequests.uri(address, path, Map.of()));
        request.setEntity(new ByteArrayEntity(body, ContentType.APPLICATION_JSON));
        return send("write", secret, () -> DirectRequests.send(logins, request, token));
    }

    boolean keepsIndexes() {
        return pools.keepsIndexes();
    }

    private void requireLease() throws ConsulFailure {
        if (!mayWrite.getAsBoolean()) {
            throw new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "this replica does not hold the lease");
        }
    }

    /** Whether a listing would show the service. A token that may not read it gets empty answers, not errors. */
    public boolean mayRead(String service) throws ConsulFailure {
        try {
            get("/v1/config/service-defaults/" + segment(service), Map.of(), operatorToken());
            return true;
        } catch (ConsulFailure failure) {
            if (failure.isOutage() && !failure.says("not found")) {
                throw failure;
            }
            return failure.kind() != ConsulFailure.Kind.DENIED;
        }
    }

    static String segment(String text) {
        return UrlEscapers.urlPathSegmentEscaper().escape(text);
    }

    @Override
    public void close() throws IOException {
        pools.close();
    }

    private Reply send(String operation, Token token, Supplier<HttpResponse> call) throws ConsulFailure {
        long start = System.nanoTime();
        String outcome = "ok";
        try {
            return reply(call, token);
        } catch (ConsulFailure failure) {
            outcome = failure.isOutage()
                    ? "unavailable"
                    : failure.kind() == ConsulFailure.Kind.DENIED
                            ? "denied"
                            : failure.status() == 404 ? "ok" : "refused";
            throw failure;
        } finally {
            meters.timer("allocsync.consul.requests", "operation", operation, "outcome", outcome)
                    .record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
        }
    }

    private Reply reply(Supplier<HttpResponse> call, Token token) throws ConsulFailure {
        HttpResponse response;
        try {
            response = call.get();
        } catch (TransportException failure) {
            Throwable cause = failure.getCause();
            boolean unsent = cause instanceof ConnectException
                    || cause instanceof ConnectTimeoutException
                    || cause instanceof UnknownHostException
                    || cause instanceof NoRouteToHostException
                    || cause instanceof SSLHandshakeException;
            throw new ConsulFailure(
                    unsent ? ConsulFailure.Kind.UNREACHABLE : ConsulFailure.Kind.UNAVAILABLE,
                    "Consul at " + address + " does not answer: " + token.redact(Text.causeOf(failure)));
        }
        int status = response.getStatusCode();
        String body = requireNonNullElse(response.getContent(), "");
        if (status == 200 || status == 409) {
            return new Reply(
                    body,
                    requireNonNullElse(response.getConsulIndex(), 0L),
                    !Boolean.FALSE.equals(response.isConsulKnownLeader()));
        }
        String words = Text.cut(Text.oneLine(token.redact(body.strip())), 300);
        throw new ConsulFailure(kindOf(status, words), status, "Consul answered " + status + " \"" + words + "\"");
    }

    private static ConsulFailure.Kind kindOf(int status, String words) {
        if (status == 403 || isDenial(words)) {
            return ConsulFailure.Kind.DENIED;
        }
        return status == 408 || status == 429 || status >= 500
                ? ConsulFailure.Kind.UNAVAILABLE
                : ConsulFailure.Kind.REFUSED;
    }

    static boolean isDenial(String words) {
        return words.contains("Permission denied") || words.contains("ACL not found");
    }

    private static Request.Builder request(String path, Map<String, String> query, Token token) {
        Request.Builder request = Request.Builder.newBuilder().setEndpoint(path);
        query.forEach((key, value) -> request.addUrlParameter(
                value.isEmpty() ? new SingleUrlParameters(key) : new SingleUrlParameters(key, value)));
        return token.isAnonymous() ? request : request.setToken(token.secret());
    }

    private ConsulRawClient raw(CloseableHttpClient pool) {
        int port =
                address.getPort() >= 0 ? address.getPort() : address.getScheme().equals("https") ? 443 : 80;
        return new ConsulRawClient(
                pool,
                address.getScheme() + "://" + address.getHost(),
                port,
                CharMatcher.is('/').trimFrom(address.getRawPath()));
    }
}
