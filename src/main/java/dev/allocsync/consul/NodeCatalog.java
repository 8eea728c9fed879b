package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import dev.allocsync.model.Entry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads what the catalog lists on one node. The reads are consistent, since removals are decided on them. */
final class NodeCatalog {
    private final ConsulClient client;
    private final String node;

    private record Listing(@Nullable Named node, @Nullable List<ServiceJson> services) {}

    private record Named(@Nullable String node) {}

    NodeCatalog(ConsulClient client, String node) {
        this.client = client;
        this.node = node;
    }

    /** The services whose ID has our prefix, and all checks. */
    record Contents(List<ServiceJson> services, List<CheckJson> checks) {
        List<Entry> entries() {
            ListMultimap<String, CheckJson> byService = CheckJson.byService(checks);
            return services.stream()
                    .map(service -> service.toEntry(byService.get(service.id())))
                    .toList();
        }

        /** Consul lets a check and a service share an ID. Among ours, only those of checks have a dot. */
        Map<String, Long> versions() {
            Map<String, Long> versions = Maps.newHashMapWithExpectedSize(services.size() + checks.size());
            services.stream()
                    .filter(service -> !service.id().contains("."))
                    .forEach(service -> versions.compute(service.id(), (id, none) -> service.modifyIndex()));
            checks.stream()
                    .filter(check -> check.checkId().contains("."))
                    .forEach(check -> versions.compute(check.checkId(), (id, none) -> check.modifyIndex()));
            return versions;
        }
    }

    /** Empty if the token sees no such node. */
    Optional<Contents> contents() throws ConsulFailure {
        Optional<List<ServiceJson>> services = services(Map.of("consistent", ""));
        if (services.isEmpty() || services.get().isEmpty()) {
            return services.map(none -> new Contents(List.of(), List.of()));
        }
        List<CheckJson> checks = client.list(
                        "/v1/health/node/" + ConsulClient.segment(node),
                        Map.of("consistent", ""),
                        new TypeReference<List<CheckJson>>() {})
                .orElse(List.of());
        return Optional.of(new Contents(services.get(), checks));
    }

    /** Whether the node exists with no service on it, ours or not. */
    boolean isVacant() throws ConsulFailure {
        return listing(Map.of("consistent", "")).filter(List::isEmpty).isPresent();
    }

    /** At least the entries with these IDs, without their checks. */
    Map<String, Entry> find(List<String> ids) throws ConsulFailure {
        // Consul tries each clause on each service, so a long filter costs more than it saves.
        Map<String, String> query = ids.size() > 4
                ? Map.of()
                : Map.of(
                        "filter",
                        ids.stream().map(id -> "ID == " + Json.literal(id)).collect(joining(" or ")));
        return services(query).orElse(List.of()).stream()
                .collect(toMap(ServiceJson::id, service -> service.toEntry(List.of())));
    }

    private Optional<List<ServiceJson>> services(Map<String, String> query) throws ConsulFailure {
        return listing(query)
                .map(all -> all.stream().filter(ServiceJson::hasOurPrefix).toList());
    }

    private Optional<List<ServiceJson>> listing(Map<String, String> query) throws ConsulFailure {
        try {
            return client.list(
                            "/v1/catalog/node-services/" + ConsulClient.segment(node),
                            query,
                            new TypeReference<Listing>() {})
                    .filter(listing -> listing.node() != null)
                    .map(listing -> requireNonNullElse(listing.services(), List.of()));
        } catch (ConsulFailure failure) {
            throw failure.needing("node", node, "read");
        }
    }
}
