package dev.allocsync.consul;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.common.primitives.Longs;
import dev.allocsync.model.Text;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.URLEncoder;
import java.net.UnknownHostException;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.net.ssl.SSLHandshakeException;
import org.apache.http.Header;
import org.apache.http.HttpResponse;
import org.apache.http.client.HttpResponseException;
import org.apache.http.client.ResponseHandler;
import org.apache.http.client.methods.HttpUriRequest;
import org.apache.http.client.methods.RequestBuilder;
import org.apache.http.conn.ConnectTimeoutException;
import org.apache.http.entity.ByteArrayEntity;
import org.apache.http.entity.ContentType;
import org.jspecify.annotations.Nullable;

/**
 * Sends one request, with its token in a header, and sorts out what went wrong. When a server fails, it tries the next
 * at once, unless the request is a write that may have arrived.
 */
final class Exchanges {
    private final Servers servers;
    private final Tenancy tenancy;
    private final MeterRegistry meters;

    /**
     * @param target the path and the query, encoded
     * @param secret what no message may repeat
     */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Call(String method, String target, byte @Nullable [] body, Token token, Token secret) {
        static Call get(String path, Map<String, String> query, Token token) {
            String parameters = query.entrySet().stream()
                    .map(pair -> pair.getValue().isEmpty()
                            ? pair.getKey()
                            : pair.getKey() + "=" + URLEncoder.encode(pair.getValue(), UTF_8))
                    .collect(joining("&"));
            return new Call("GET", query.isEmpty() ? path : path + "?" + parameters, null, token, token);
        }

        /** Whether it names a datacenter, to which the server passes it on. */
        boolean isForwarded() {
            return target.contains("?dc=") || target.contains("&dc=");
        }

        HttpUriRequest to(Servers.Server server, Tenancy tenancy) {
            String prefix =
                    CharMatcher.is('/').trimTrailingFrom(server.address().getRawPath());
            RequestBuilder request = RequestBuilder.create(method).setUri(prefix + tenancy.addTo(target));
            if (!token.isAnonymous()) {
                request.setHeader("X-Consul-Token", token.secret());
            }
            return request.setEntity(body == null ? null : new ByteArrayEntity(body, ContentType.APPLICATION_JSON))
                    .build();
        }
    }

    Exchanges(Servers servers, Tenancy tenancy, MeterRegistry meters) {
        this.tenancy = tenancy;
        this.servers = servers;
        this.meters = meters;
    }

    <T> T read(Connections.Pool pool, Call call, ResponseHandler<T> reader) throws ConsulFailure {
        return sendToAny("read", pool, call, () -> true, reader);
    }

    /** @param maySend asked before each try, since the last may have taken long */
    ConsulClient.Reply write(Connections.Pool pool, Call call, BooleanSupplier maySend) throws ConsulFailure {
        return sendToAny("write", pool, call, maySend, Exchanges::replyOf);
    }

    /** @param onStart is given what ends the query at once, with an empty reply */
    ConsulClient.Reply watch(Connections.Pool pool, Call call, Consumer<Runnable> onStart) throws ConsulFailure {
        Servers.Server server = servers.current();
        HttpUriRequest request = call.to(server, tenancy);
        AtomicBoolean isClosed = new AtomicBoolean();
        Runnable abort = request::abort;
        servers.watching(server, abort);
        onStart.accept(() -> {
            isClosed.set(true);
            abort.run();
        });
        try {
            ConsulClient.Reply reply = send("watch", pool, call, server, request, Exchanges::replyOf);
            if (!reply.knownLeader()) {
                ConsulFailure failure =
                        new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "the server that answers knows no leader");
                if (!call.isForwarded()) {
                    servers.leave(server, failure);
                }
                throw failure;
            }
            return reply;
        } catch (CancellationException aborted) {
            if (!isClosed.get()) {
                throw new ConsulFailure(ConsulFailure.Kind.UNAVAILABLE, "Consul at " + server + " has failed");
            }
            return new ConsulClient.Reply("null", 1, true, false);
        } finally {
            servers.watched(abort);
        }
    }

    static ConsulClient.Reply replyOf(HttpResponse answer) throws IOException {
        Header index = answer.getFirstHeader("X-Consul-Index");
        Header leader = answer.getFirstHeader("X-Consul-KnownLeader");
        return new ConsulClient.Reply(
                textOf(answer),
                index == null || leader == null ? 0 : requireNonNullElse(Longs.tryParse(index.getValue()), 0L),
                leader == null || !leader.getValue().equals("false"),
                answer.containsHeader("X-Consul-Results-Filtered-By-ACLs"));
    }

    private <T> T sendToAny(
            String operation, Connections.Pool pool, Call call, BooleanSupplier maySend, ResponseHandler<T> reader)
            throws ConsulFailure {
        Set<Servers.Server> tried = new HashSet<>();
        while (true) {
            Servers.Server server = servers.current();
            tried.add(server);
            if (!maySend.getAsBoolean()) {
                throw new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "this replica does not hold the lease");
            }
            try {
                return send(operation, pool, call, server, call.to(server, tenancy), reader);
            } catch (ConsulFailure failure) {
                boolean mayRepeat = call.body() == null || failure.kind() == ConsulFailure.Kind.UNREACHABLE;
                if (!isServersFault(failure, call) || !mayRepeat || tried.contains(servers.current())) {
                    throw failure;
                }
            }
        }
    }

    private <T> T send(
            String operation,
            Connections.Pool pool,
            Call call,
            Servers.Server server,
            HttpUriRequest request,
            ResponseHandler<T> reader)
            throws ConsulFailure {
        call.token().requireIssued();
        long start = System.nanoTime();
        ConsulFailure failure = null;
        try {
            T answer = pool.send(server, request, checked(reader));
            servers.answered(server);
            return answer;
        } catch (IOException cause) {
            failure = failureOf(cause, server, call.secret());
            if (failure.isTokenGone()) {
                call.token().doubt();
            }
            if (isServersFault(failure, call)) {
                servers.leave(server, failure);
            }
            throw failure;
        } finally {
            meters.timer("allocsync.consul.requests", "operation", operation, "outcome", outcomeOf(failure))
                    .record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
        }
    }

    /** A transaction answers 409 when it is rolled back. */
    private static <T> ResponseHandler<T> checked(ResponseHandler<T> reader) {
        return answer -> {
            int status = answer.getStatusLine().getStatusCode();
            if (status != 200 && status != 409) {
                throw new HttpResponseException(status, textOf(answer));
            }
            return reader.handleResponse(answer);
        };
    }

    private static ConsulFailure failureOf(IOException cause, Servers.Server server, Token secret) {
        if (cause instanceof HttpResponseException refusal) {
            return ConsulFailure.answered(refusal.getStatusCode(), secret.redact(refusal.getReasonPhrase()));
        }
        boolean unsent = cause instanceof ConnectException
                || cause instanceof ConnectTimeoutException
                || cause instanceof UnknownHostException
                || cause instanceof NoRouteToHostException
                || cause instanceof SSLHandshakeException;
        return new ConsulFailure(
                unsent ? ConsulFailure.Kind.UNREACHABLE : ConsulFailure.Kind.UNAVAILABLE,
                "Consul at " + server + " does not answer: " + secret.redact(Text.causeOf(cause)));
    }

    /** Whether another server may do better. Consul also answers 500 to requests that no server would take. */
    private static boolean isServersFault(ConsulFailure failure, Call call) {
        if (!failure.isOutage() || failure.isLeadersLimit()) {
            return false;
        }
        boolean isUnconnected = failure.status() == 0 && failure.kind() == ConsulFailure.Kind.UNREACHABLE;
        if (isUnconnected || failure.says("No known Consul servers")) {
            return true;
        }
        // Any other failure of a forwarded request may be that of the other datacenter.
        return !call.isForwarded()
                && (failure.status() == 0
                        || failure.status() == 429
                        || failure.status() > 500
                        || failure.says("leader"));
    }

    private static String outcomeOf(@Nullable ConsulFailure failure) {
        if (failure == null || failure.status() == 404) {
            return "ok";
        }
        return failure.isOutage() ? "unavailable" : failure.kind() == ConsulFailure.Kind.DENIED ? "denied" : "refused";
    }

    private static String textOf(HttpResponse answer) throws IOException {
        return answer.getEntity() == null
                ? ""
                : new String(answer.getEntity().getContent().readAllBytes(), UTF_8);
    }
}
