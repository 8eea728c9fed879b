package dev.allocsync.consul;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.net.HostAndPort;
import com.google.common.net.UrlEscapers;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.GoDuration;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The requests that can be made of Consul, each under the right token. Safe on any thread.
 */
public final class ConsulClient implements AutoCloseable {
    /** How long a blocking query waits. Consul adds up to a sixteenth, and some releases cut an answer off at 30 s. */
    private static final Duration WAIT = Duration.ofSeconds(25);

    /** No blocking query stays with Consul for longer. */
    public static final Duration LONGEST_WATCH = WAIT.plus(WAIT.dividedBy(16));

    private static final Logger LOG = LoggerFactory.getLogger(ConsulClient.class);
    private static final Duration POLL = Duration.ofSeconds(1);

    private final OperatorToken operatorToken;
    private final Exchanges exchanges;
    private final BooleanSupplier mayWrite;
    private final Connections connections;

    // Four pools, so that no number of watches or slow logins can hold up a write.
    private final Connections.Pool requests;
    private final Connections.Pool watches;
    private final Connections.Pool logins;
    private final Connections.Pool logouts;
    private final LateAnswers lateAnswers;

    // Apart from the rest, since a member may run another release of Consul than the servers, and may hang.
    private final Connections agentConnections;
    private final Connections.Pool agentRequests;
    private final URI firstAddress;
    private final MeterRegistry meters;
    private final Tenancy tenancy;
    private final String loginDatacenter;
    private final ConditionalWrites conditionalWrites;
    private final AtomicBoolean lacksWatchHeaders = new AtomicBoolean();
    private volatile boolean isTenancyProven;

    /** The API of one agent. The client's other requests, such as the lookup of a token, never go through a member. */
    public final class Agent {
        private final Exchanges route;
        private final Connections.Pool pool;

        private Agent(Exchanges route, Connections.Pool pool) {
            this.route = route;
            this.pool = pool;
        }

        /** Parses the answer as it arrives: as text, a listing of thousands would take several times its size in heap. */
        public <T> Optional<T> list(String path, Map<String, String> query, TypeReference<T> type)
                throws ConsulFailure {
            return route.read(
                    pool,
                    Exchanges.Call.get(path, query, operatorToken()),
                    answer -> Json.read(answer.getEntity().getContent(), type));
        }

        public Reply put(String path, byte[] body, Token token) throws ConsulFailure {
            proveTenancy(operatorToken());
            return token.carry(
                    () -> askLeaderFor(token),
                    () -> route.write(pool, new Exchanges.Call("PUT", path, body, token, token), mayWrite));
        }
    }

    /**
     * An answer with status 200, or the 409 of a transaction.
     *
     * @param index 0 if the answer lacks one of the two headers on which a blocking query depends
     * @param isFiltered whether Consul says that it has left out what the token may not read
     */
    public record Reply(String body, long index, boolean knownLeader, boolean isFiltered) {}

    /**
     * @param mayWrite asked before each write, so that a leader that lost its lease sends no more
     * @throws IllegalArgumentException naming the setting whose file is of no use
     */
    public ConsulClient(ConsulSettings settings, Duration timeout, MeterRegistry meters, BooleanSupplier mayWrite) {

        this.operatorToken = new OperatorToken(settings);
        tenancy = settings.tenancy();
        isTenancyProven = tenancy.isDefault();
        loginDatacenter = settings.loginDatacenter();
        conditionalWrites = new ConditionalWrites(meters);
        Servers servers = new Servers(settings.addresses(), meters);
        exchanges = new Exchanges(servers, tenancy, meters);
        lateAnswers = new LateAnswers(servers, timeout, !loginDatacenter.isEmpty());
        this.mayWrite = mayWrite;
        connections = new Connections(settings, timeout);
        requests = connections.open(32, timeout);
        // Half of them are for the upstreams, and half for the locations.
        watches = connections.open(128, LONGEST_WATCH.plus(timeout));
        logins = connections.open(32, timeout.multipliedBy(LateAnswers.TIMEOUTS));
        logouts = connections.open(4, timeout);
        agentConnections = new Connections(settings, timeout);
        agentRequests = agentConnections.open(128, timeout);
        firstAddress = settings.addresses().get(0);
        this.meters = meters;
    }

    /** The one behind {@code CONSUL_HTTP_ADDR}. */
    public Agent agent() {
        return new Agent(exchanges, requests);
    }

    /** With the scheme and the TLS settings of {@code CONSUL_HTTP_ADDR}, and its port unless another is given. */
    public Agent agentAt(String ip, OptionalInt port) {
        URI address = URI.create(firstAddress.getScheme() + "://"
                + HostAndPort.fromParts(ip, port.orElse(Connections.portOf(firstAddress))));
        return new Agent(new Exchanges(new Servers(List.of(address), meters), tenancy, meters), agentRequests);
    }

    public Token operatorToken() {
        return operatorToken.current();
    }

    public void useAsOperatorToken(Token token) {
        operatorToken.replace(token);
    }

    public Reply get(String path, Map<String, String> query, Token token) throws ConsulFailure {
        return token.carry(() -> askLeaderFor(token), () -> inDatacenterOf(query, () -> read(path, query, token)));
    }

    /** Another datacenter may lag behind ours, and knows no local token. So its word must not end a token. */
    private static Reply inDatacenterOf(Map<String, String> query, Token.Request<Reply> request) throws ConsulFailure {
        try {
            return request.send();
        } catch (ConsulFailure failure) {
            String datacenter = query.get("dc");
            throw datacenter != null && failure.isTokenGone()
                    ? ConsulFailure.deniedIn(datacenter, "Consul does not know the token")
                    : failure;
        }
    }

    /**
     * Unlike other requests, this one passes an agent's cache, and waits for a new leader to catch up. A token that our
     * datacenter lacks may still be on its way from the one that issued it, which has the last word.
     */
    Reply askLeaderFor(Token token) throws ConsulFailure {
        try {
            return read("/v1/acl/token/self", Map.of("consistent", ""), token);
        } catch (ConsulFailure failure) {
            if (!failure.isTokenGone() || loginDatacenter.isEmpty()) {
                throw failure;
            }
            return read("/v1/acl/token/self", Map.of("consistent", "", "dc", loginDatacenter), token);
        }
    }

    /** Empty for that of {@code CONSUL_HTTP_ADDR}. */
    String loginDatacenter() {
        return loginDatacenter;
    }

    public <T> Optional<T> list(String path, Map<String, String> query, TypeReference<T> type) throws ConsulFailure {
        return agent().list(path, query, type);
    }

    /**
     * Blocks until the answer's index passes {@code index}. It never carries a workload's token. Behind a proxy that
     * drops the headers for that, it polls instead, and the reply's index is 0.
     *
     * @param onStart is given what ends the query at once, with an empty reply
     */
    public Reply watch(String path, Map<String, String> query, long index, Consumer<Runnable> onStart)
            throws ConsulFailure {
        Token token = operatorToken();
        Map<String, String> blocking = new TreeMap<>(query);
        blocking.put("index", Long.toString(index));
        blocking.put("wait", GoDuration.format(WAIT));
        Reply reply = inDatacenterOf(
                query, () -> exchanges.watch(watches, Exchanges.Call.get(path, blocking, token), onStart));
        if (reply.index() == 0) {
            if (!lacksWatchHeaders.getAndSet(true)) {
                LOG.warn("Polling Consul once a second instead of watching it. Have the proxy before it pass on"
                        + " the headers X-Consul-Index and X-Consul-KnownLeader");
            }
            Uninterruptibles.sleepUninterruptibly(POLL);
        }
        return reply;
    }

    public Reply put(String path, byte[] body, Token token) throws ConsulFailure {
        return agent().put(path, body, token);
    }

    /** @param isFenced whether it fails by itself once another process leads, and so needs no Lease. It then goes under the operator's token */
    public Reply transact(byte[] operations, Token token, boolean isFenced) throws ConsulFailure {
        byte[] body = tenancy.addTo(operations);
        if (!isFenced) {
            return put("/v1/txn", body, token);
        }
        Token own = operatorToken();
        proveTenancy(own);
        return exchanges.write(requests, new Exchanges.Call("PUT", "/v1/txn", body, own, own), () -> true);
    }

    /** A POST that changes nothing, and so needs no Lease. */
    Reply ask(String path, byte[] question) throws ConsulFailure {
        Token own = operatorToken();
        return exchanges.read(requests, new Exchanges.Call("POST", path, question, own, own), Exchanges::replyOf);
    }

    /** It waits far longer than other requests. Who cannot wait sends it through {@link #lateAnswers}. */
    Reply logIn(String path, byte[] body, Token bearer) throws ConsulFailure {
        proveTenancy(Token.ANONYMOUS);
        return exchanges.write(logins, new Exchanges.Call("POST", path, body, Token.ANONYMOUS, bearer), mayWrite);
    }

    Reply logOut(String path, Token token) throws ConsulFailure {
        proveTenancy(token);
        return exchanges.write(logouts, new Exchanges.Call("POST", path, new byte[0], token, token), mayWrite);
    }

    public LateAnswers lateAnswers() {
        return lateAnswers;
    }

    /** Whether a write may depend on a {@code ModifyIndex}, as of the last {@link #checkConditionalWrites}. */
    public boolean hasConditionalWrites() {
        return conditionalWrites.areOn();
    }

    /** Call it after another request, and before a write. It rarely makes a request of its own. */
    public void checkConditionalWrites() {
        if (!connections.defaultPolicy().isEmpty()) {
            conditionalWrites.turnOn();
            return;
        }
        conditionalWrites.learnFrom(() -> read(ConditionalWrites.ROUTE_OF_1_9, Map.of(), operatorToken()));
        if (mayWrite.getAsBoolean()) {
            conditionalWrites.warnIfOff();
        }
    }

    /** Whether ACLs are off, or allow what no rule denies. Call it after another request. */
    public boolean allowsByDefault() throws ConsulFailure {
        if (connections.defaultPolicy().equals("allow")) {
            return true;
        }
        try {
            if (connections.defaultPolicy().isEmpty()) {
                // Without the header it shows only in what the anonymous token may do.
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
        return mayRead(service, Map.of(), operatorToken());
    }

    /** @param where empty, or names a datacenter */
    boolean mayRead(String service, Map<String, String> where, Token token) throws ConsulFailure {
        try {
            get("/v1/config/service-defaults/" + segment(service), where, token);
            return true;
        } catch (ConsulFailure failure) {
            if (failure.isOutage()) {
                throw failure;
            }
            return failure.kind() != ConsulFailure.Kind.DENIED;
        }
    }

    /** Whether Consul's leader answers a read. That needs no rights, so a standby that has not logged in can ask too. */
    public boolean answers() {
        try {
            get("/v1/health/checks/consul", Map.of("consistent", ""), operatorToken());
            return true;
        } catch (ConsulFailure failure) {
            return false;
        }
    }

    public boolean mayReadEveryService() throws ConsulFailure {
        return mayRead(UUID.randomUUID().toString());
    }

    /** False if Consul says no. The request is a POST, but changes nothing, so it needs no Lease. */
    public boolean mayWriteNode(String node) throws ConsulFailure {
        record Right(String resource, String segment, String access) {}
        record Answer(boolean allow) {}
        Token token = operatorToken();
        byte[] body = Json.write(List.of(new Right("node", node, "write")));
        try {
            Reply reply = exchanges.write(
                    requests, new Exchanges.Call("POST", "/v1/internal/acl/authorize", body, token, token), () -> true);
            return Json.read(reply, new TypeReference<List<Answer>>() {}).orElse(List.of()).stream()
                    .anyMatch(Answer::allow);
        } catch (ConsulFailure failure) {
            if (failure.isOutage()) {
                throw failure;
            }
            // Consul has no ACLs, or a proxy bars this path. Then only a write can tell.
            return true;
        }
    }

    public static String segment(String text) {
        return UrlEscapers.urlPathSegmentEscaper().escape(text);
    }

    @Override
    public void close() throws IOException {
        connections.close();
        agentConnections.close();
    }

    /** A Consul without namespaces would drop them from a write without a word. It refuses them in a read, whatever the token. */
    private void proveTenancy(Token token) throws ConsulFailure {
        if (isTenancyProven) {
            return;
        }
        try {
            read("/v1/health/checks/consul", Map.of(), token);
        } catch (ConsulFailure failure) {
            if (failure.kind() != ConsulFailure.Kind.DENIED) {
                throw failure.isOutage()
                        ? new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, failure.getMessage())
                        : failure;
            }
            return;
        }
        isTenancyProven = true;
    }

    private Reply read(String path, Map<String, String> query, Token token) throws ConsulFailure {
        return exchanges.read(requests, Exchanges.Call.get(path, query, token), Exchanges::replyOf);
    }
}
