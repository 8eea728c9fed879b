package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toUnmodifiableSet;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Strings;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Health;
import dev.allocsync.model.Upstream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the passing instances of services, or else those in warning. Every query is sorted by {@code near}, which keeps it off Consul's streaming
 * backend: an agent retries such a subscription long after its token is gone.
 */
public final class Discovery {
    private static final double SERVICE_QUERIES_PER_SECOND = 10;
    private static final double DATACENTER_QUERIES_PER_SECOND = 1;

    private final ConsulClient client;

    /** Those whose last answer was empty, and was found not to be the work of ACLs. */
    private final Cache<Reader, Boolean> trulyEmpty =
            CacheBuilder.newBuilder().expireAfterWrite(Duration.ofMinutes(10)).build();

    /**
     * @param index is the same for two tokens that ask at one state of the catalog
     * @param isFallback whether none passes, so that these are the instances in warning
     * @param isPartial whether Consul says that it hides further instances from the token
     */
    public record Passing(Set<Address> addresses, boolean isFallback, long index, boolean isPartial) {}

    public record Address(String host, int port) {}

    private record Listed(
            @Nullable Located node,
            @Nullable Located service,
            @Nullable List<Status> checks) {
        Health health() {
            return Stream.ofNullable(checks)
                    .flatMap(List::stream)
                    .map(check -> Health.of(Strings.nullToEmpty(check.status())))
                    .reduce(Health.PASSING, Health::worst);
        }

        Address address() {
            Located own = requireNonNullElse(service, new Located(null, 0, null));
            String host = Strings.isNullOrEmpty(own.address()) && node != null ? node.address() : own.address();
            return new Address(Strings.nullToEmpty(host), PortJson.defaultOf(own.port(), own.ports()));
        }
    }

    private record Located(
            @Nullable String address, int port, @Nullable List<PortJson> ports) {}

    private record Status(@Nullable String status) {}

    private record Reader(Upstream.Query query, Token token) {}

    public Discovery(ConsulClient client) {
        this.client = client;
    }

    /** A plain request, which neither blocks nor is cached. It is consistent, since endpoints are removed on its word. */
    public Passing read(Upstream.Query query, Token token) throws ConsulFailure {
        Map<String, String> parameters = parametersOf(query);
        parameters.put("consistent", "");
        return passing(query, token, client.get(pathOf(query), parameters, token));
    }

    public Passing read(Upstream.Query query) throws ConsulFailure {
        return read(query, client.operatorToken());
    }

    /** Takes one connection. The callbacks must not block. */
    public BlockingQuery watch(Upstream.Query query, Consumer<Passing> onAnswer, Consumer<ConsulFailure> onFailure) {

        return new BlockingQuery(
                        client,
                        pathOf(query),
                        parametersOf(query),
                        SERVICE_QUERIES_PER_SECOND,
                        reply -> onAnswer.accept(passing(query, client.operatorToken(), reply)),
                        onFailure)
                .start();
    }

    /**
     * Tells, over three connections, when any service there may have changed: an instance came or went, or a check began
     * or ceased to fail. The filter matches nothing, as only the index is of interest.
     */
    public List<BlockingQuery> watchDatacenter(String datacenter, Runnable onChange) {
        return Stream.of("/v1/catalog/services", "/v1/health/state/critical", "/v1/health/state/warning")
                .map(path -> {
                    Map<String, String> parameters = in(datacenter);

                    if (path.startsWith("/v1/health")) {
                        parameters.put("filter", "CheckID == \"-\"");
                    }
                    return new BlockingQuery(
                                    client,
                                    path,
                                    parameters,
                                    DATACENTER_QUERIES_PER_SECOND,
                                    reply -> onChange.run(),
                                    failure -> onChange.run())
                            .start();
                })
                .toList();
    }

    private static String pathOf(Upstream.Query query) {
        return "/v1/health/service/" + ConsulClient.segment(query.service());
    }

    private static Map<String, String> parametersOf(Upstream.Query query) {
        Map<String, String> parameters = in(query.datacenter());
        parameters.put("near", "_agent");
        if (!query.tag().isEmpty()) {
            parameters.put("tag", query.tag());
        }
        return parameters;
    }

    private static Map<String, String> in(String datacenter) {
        return new TreeMap<>(datacenter.isEmpty() ? Map.<String, String>of() : Map.of("dc", datacenter));
    }

    private Passing passing(Upstream.Query query, Token token, ConsulClient.Reply reply) throws ConsulFailure {
        ListMultimap<Health, Listed> byHealth = Multimaps.index(
                Json.read(reply, new TypeReference<List<Listed>>() {}).orElse(List.of()), Listed::health);
        boolean isFallback = !byHealth.containsKey(Health.PASSING) && byHealth.containsKey(Health.WARNING);
        List<Listed> listed = byHealth.get(isFallback ? Health.WARNING : Health.PASSING);
        Reader reader = new Reader(query, token);
        if (!listed.isEmpty()) {
            trulyEmpty.invalidate(reader);
        } else if (reply.isFiltered()) {
            throw hidden(query).under(token);
        } else if (trulyEmpty.getIfPresent(reader) == null) {
            if (!wouldSeeInstances(query, token)) {
                throw hidden(query).under(token);
            }
            trulyEmpty.put(reader, true);
        }
        return new Passing(
                listed.stream().map(Listed::address).collect(toUnmodifiableSet()),
                isFallback,
                reply.index(),
                reply.isFiltered());
    }

    /**
     * The header that tells hidden from absent is missing before Consul 1.11, behind some proxies, and for the anonymous
     * token, as which a local token arrives in another datacenter. In its own, the operator always sees some node.
     */
    private boolean wouldSeeInstances(Upstream.Query query, Token token) throws ConsulFailure {
        Map<String, String> where = in(query.datacenter());
        return client.mayRead(query.service(), where, token)
                && (where.isEmpty()
                        || !Json.read(
                                        client.get("/v1/catalog/nodes", where, token),
                                        new TypeReference<List<NodeJson>>() {})
                                .orElse(List.of())
                                .isEmpty());
    }

    private static ConsulFailure hidden(Upstream.Query query) {
        return ConsulFailure.deniedIn(
                query.datacenter(),
                "Consul hides every instance; " + ConsulFailure.NEEDS + "s "
                        + ConsulFailure.rule("service", query.service(), "read") + " and "
                        + ConsulFailure.rule("node_prefix", "", "read"));
    }
}
