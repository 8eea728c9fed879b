package dev.allocsync.consul;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.CharMatcher;
import com.google.common.net.UrlEscapers;
import com.google.common.primitives.Longs;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Text;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.net.ssl.SSLHandshakeException;
import org.apache.http.Header;
import org.apache.http.HttpResponse;
import org.apache.http.client.HttpResponseException;
import org.apache.http.client.ResponseHandler;
import org.apache.http.client.methods.HttpEntityEnclosingRequestBase;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.client.methods.HttpPost;
import org.apache.http.client.methods.HttpPut;
import org.apache.http.client.methods.HttpRequestBase;
import org.apache.http.conn.ConnectTimeoutException;
import org.apache.http.entity.ByteArrayEntity;
import org.apache.http.entity.ContentType;

/**
 * Sends requests to Consul, with the token in a header, and sorts out what went wrong. Each request has a deadline
 * that covers its whole answer. Safe on any thread.
 */
public final class ConsulClient implements AutoCloseable {
    /** How long a blocking query waits. Consul adds up to a sixteenth. */
    private static final Duration WAIT = Duration.ofSeconds(50);

    private final URI address;
    private final OperatorToken operatorToken;
    private final MeterRegistry meters;
    private final BooleanSupplier mayWrite;
    private final Connections connections;

    // Three pools, so that no number of watches or slow logins can hold up a write.
    private final Connections.Pool requests;
    private final Connections.Pool watches;
    private final Connections.Pool logins;

    /** An answer with status 200, or the 409 of a transaction. */
    public record Reply(String body, long index, boolean knownLeader) {}

    /**
     * @param mayWrite asked before each write, so that a leader that lost its lease sends no more
     * @throws IllegalArgumentException naming the setting whose file is of no use
     */
    public ConsulClient(ConsulSettings settings, Duration timeout, MeterRegistry meters, BooleanSupplier mayWrite) {
        this.address = settings.address();
        this.operatorToken = new OperatorToken(settings);
        this.meters = meters;
        this.mayWrite = mayWrite;
        connections = new Connections(settings, timeout);
        requests = connections.open(32, timeout);
        watches = connections.open(64, WAIT.plus(WAIT.dividedBy(16)).plus(timeout));
        logins = connections.open(12, timeout);
    }

    public Token operatorToken() {
        return operatorToken.current();
    }

    public Reply get(String path, Map<String, String> query, Token token) throws ConsulFailure {
        return token.carry(() -> askLeaderFor(token), () -> read(path, query, token));
    }

    /** Unlike other requests, this one passes an agent's cache, and waits for a new leader to catch up. */
    Reply askLeaderFor(Token token) throws ConsulFailure {
        return read("/v1/acl/token/self", Map.of("consistent", ""), token);
    }

    /** Parses the answer as it arrives: as text, a listing of thousands would take several times its size in heap. */
    public <T> Optional<T> list(String path, Map<String, String> query, TypeReference<T> type) throws ConsulFailure {
        Token token = operatorToken();
        HttpGet request = new HttpGet(uri(path, query));
        return send(
                "read",
                requests,
                request,
                token,
                token,
                answer -> Json.read(answer.getEntity().getContent(), type));
    }

    /**
     * Blocks until the answer's index passes {@code index}. It never carries a workload's token.
     *
     * @param onStart is given what ends the query at once, with an empty reply
     */
    public Reply watch(String path, Map<String, String> query, long index, Consumer<Runnable> onStart)
            throws ConsulFailure {
        Token token = operatorToken();
        Map<String, String> blocking = new TreeMap<>(query);
        blocking.put("index", Long.toString(index));
        blocking.put("wait", GoDuration.format(WAIT));
        HttpGet request = new HttpGet(uri(path, blocking));
        onStart.accept(request::abort);
        try {
            return send("watch", watches, request, token, token, ConsulClient::replyOf);
        } catch (CancellationException ended) {
            return new Reply("null", 0, true);
        }
    }

    public Reply put(String path, byte[] body, Token token) throws ConsulFailure {
        return token.carry(
                () -> askLeaderFor(token), () -> { requireLease(); return write(requests, new HttpPut(uri(path, Map.of())), body, token, token); }); }

/** For a transaction that fails by itself once another process leads, and so needs no Lease. */
public Reply putFenced(String path, byte[] body) throws ConsulFailure {
Token token = operatorToken();
return write(requests, new HttpPut(uri(path, Map.of())), body, token, token); }

    /** @param secret what no message may repeat */
    Reply post(String path, byte[] body, Token token, Token secret) throws ConsulFailure {
        requireLease(); return write(logins, new HttpPost(uri(path, Map.of())), body, token, secret);
    }

    /**
     * Whether all servers agree on each entry's {@code ModifyIndex}. An old one that loads a snapshot makes up its own,
     * and would then refuse a conditional write that the leader takes. That was mended before 1.9 began to name its
     * default policy.
     */
    public boolean keepsIndexes() {
        return !connections.defaultPolicy().isEmpty();
    }

    /** Whether ACLs are off, or allow what no rule denies. Call it after another request. */
    public boolean allowsByDefault() throws ConsulFailure {
        if (connections.defaultPolicy().equals("allow")) {
            return true;
        }
        try {
            if (connections.defaultPolicy().isEmpty()) {
                // Before 1.9 it shows only in what the anonymous token may do.
                read("/v1/operator/raft/configuration", Map.of(), Token.ANONYMOUS);
                return true;
            }
            askLeaderFor(operatorToken());
            return false;
        } catch (ConsulFailure failure) {
            if (failure.isOutage()) {
                throw failure;
            }
            return failure.areAclsOff();
        }
    }

    /** Repeats a reading of several requests until one token has made them all. Two may not see the same entries. */
    public <T> T underOneToken(Token.Request<T> reading) throws ConsulFailure {
        while (true) {
            Token token = operatorToken();
            T result = reading.send();
            if (token.equals(operatorToken())) {
                return result;
            }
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

    public boolean mayReadEveryService() throws ConsulFailure {
        return mayRead(UUID.randomUUID().toString());
    }

    public static String segment(String text) {
        return UrlEscapers.urlPathSegmentEscaper().escape(text);
    }

    @Override
    public void close() throws IOException {
        connections.close();
    }

    private Reply read(String path, Map<String, String> query, Token token) throws ConsulFailure {
        return send("read", requests, new HttpGet(uri(path, query)), token, token, ConsulClient::replyOf);
    }

    private void requireLease() throws ConsulFailure { if (!mayWrite.getAsBoolean()) { throw new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "this replica does not hold the lease"); } }

private Reply write(
            Connections.Pool pool, HttpEntityEnclosingRequestBase request, byte[] body, Token token, Token secret)
            throws ConsulFailure {
        
        request.setEntity(new ByteArrayEntity(body, ContentType.APPLICATION_JSON));
        return send("write", pool, request, token, secret, ConsulClient::replyOf);
    }

    private <T> T send(
            String operation,
            Connections.Pool pool,
            HttpRequestBase request,
            Token token,
            Token secret,
            ResponseHandler<T> reader)
            throws ConsulFailure {
        if (!token.isAnonymous()) {
            request.setHeader("X-Consul-Token", token.secret());
        }
        long start = System.nanoTime();
        String outcome = "ok";
        try {
            return exchange(pool, request, secret, reader);
        } catch (ConsulFailure failure) {
            outcome = outcomeOf(failure);
            throw failure;
        } finally {
            meters.timer("allocsync.consul.requests", "operation", operation, "outcome", outcome)
                    .record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
        }
    }

    private <T> T exchange(Connections.Pool pool, HttpRequestBase request, Token secret, ResponseHandler<T> reader)
            throws ConsulFailure {
        try {
            return pool.send(request, answer -> {
                int status = answer.getStatusLine().getStatusCode();
                if (status != 200 && status != 409) {
                    throw new HttpResponseException(status, textOf(answer));
                }
                return reader.handleResponse(answer);
            });
        } catch (HttpResponseException refusal) {
            throw ConsulFailure.answered(refusal.getStatusCode(), secret.redact(refusal.getReasonPhrase()));
        } catch (IOException failure) {
            boolean unsent = failure instanceof ConnectException
                    || failure instanceof ConnectTimeoutException
                    || failure instanceof UnknownHostException
                    || failure instanceof NoRouteToHostException
                    || failure instanceof SSLHandshakeException;
            throw new ConsulFailure(
                    unsent ? ConsulFailure.Kind.UNREACHABLE : ConsulFailure.Kind.UNAVAILABLE,
                    "Consul at " + address + " does not answer: " + secret.redact(Text.causeOf(failure)));
        }
    }

    private static String outcomeOf(ConsulFailure failure) {
        return switch (failure.kind()) {
            case UNAVAILABLE, UNREACHABLE -> "unavailable";
            case DENIED -> "denied";
            case REFUSED, OUT_OF_STEP -> failure.status() == 404 ? "ok" : "refused";
        };
    }

    private static Reply replyOf(HttpResponse answer) throws IOException {
        Header index = answer.getFirstHeader("X-Consul-Index");
        Header leader = answer.getFirstHeader("X-Consul-KnownLeader");
        return new Reply(
                textOf(answer),
                index == null ? 0 : requireNonNullElse(Longs.tryParse(index.getValue()), 0L),
                leader == null || !leader.getValue().equals("false"));
    }

    private static String textOf(HttpResponse answer) throws IOException {
        return answer.getEntity() == null
                ? ""
                : new String(answer.getEntity().getContent().readAllBytes(), UTF_8);
    }

    /** @param path is encoded already */
    private URI uri(String path, Map<String, String> query) {
        String parameters = query.entrySet().stream()
                .map(pair -> pair.getValue().isEmpty()
                        ? pair.getKey()
                        : pair.getKey() + "=" + URLEncoder.encode(pair.getValue(), UTF_8))
                .collect(joining("&"));
        String prefix = CharMatcher.is('/').trimTrailingFrom(address.getRawPath());
        return URI.create(address.getScheme() + "://" + address.getRawAuthority() + prefix + path
                + (query.isEmpty() ? "" : "?" + parameters));
    }
}
