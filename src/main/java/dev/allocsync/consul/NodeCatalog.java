package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Preconditions;
import com.google.common.base.Strings;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the catalog lists on one node. The reads are consistent, since removals are decided on them. */
public final class NodeCatalog {
    private final ConsulClient client;
    private final String node;

    private record Listing(
            @Nullable NodeJson node, @Nullable List<ServiceJson> services) {}

    private record Deregistration(
            String node,
            @JsonProperty("ServiceID") @Nullable String serviceId,
            @JsonProperty("CheckID") @Nullable String checkId) {
        Deregistration {
            // With neither, Consul would delete the whole node.
            Preconditions.checkArgument(!Strings.isNullOrEmpty(serviceId) || !Strings.isNullOrEmpty(checkId));
        }
    }

    public NodeCatalog(ConsulClient client, String node) {
        this.client = client;
        this.node = node;
    }

    /** The entries whose ID has our prefix. Empty if the token sees no such node. */
    public Optional<List<Entry>> entries() throws ConsulFailure {
        return entries("");
    }

    /** The same on an agent's node, which may hold much else. */
    public Optional<List<Entry>> entriesAmongOthers() throws ConsulFailure {
        return entries("ID matches " + Json.literal("^" + Marks.ID_PREFIX));
    }

    private Optional<List<Entry>> entries(String filter) throws ConsulFailure {
        Optional<List<ServiceJson>> services = services(filter).map(NodeCatalog::ours);
        if (services.isEmpty() || services.get().isEmpty()) {
            return services.map(none -> List.of());
        }
        ListMultimap<String, CheckJson> checks = CheckJson.byService(checks(""));
        return Optional.of(services.get().stream()
                .map(service -> service.toEntry(node, checks))
                .toList());
    }

    /** Whether the node has no entry of the workload. Empty if the token sees no such node. */
    public Optional<Boolean> isClearOf(String cluster, WorkloadKey workload) throws ConsulFailure {
        return services(ServiceJson.markedWith(cluster, workload))
                .map(found -> ours(found).isEmpty());
    }

    /** Whether there is no service on the node, ours or not, as far as Consul tells. */
    public boolean isVacant() throws ConsulFailure {
        ConsulClient.Reply reply = client.get(servicesPath(), Map.of("consistent", ""), client.operatorToken());
        return !reply.isFiltered()
                && Json.read(reply, new TypeReference<Listing>() {})
                        .map(Listing::services)
                        .orElse(List.of())
                        .isEmpty();
    }

    /** The entries with these few IDs, without their checks. */
    public Map<String, Entry> find(List<String> ids) throws ConsulFailure {
        return services(Json.anyOf("ID", ids)).orElse(List.of()).stream()
                .collect(toMap(ServiceJson::id, service -> service.toEntry(node, ImmutableListMultimap.of())));
    }

    /** The change with the tags that the catalog has at this moment, if those stand. */
    public Change.Register withPresentTags(Change.Register change) throws ConsulFailure {
        Entry source = change.tagSource();
        return source == null
                ? change
                : change.withTagsOf(find(List.of(source.id())).get(source.id()));
    }

    /** Those of these few checks that the catalog has. */
    public Set<String> findChecks(List<String> ids) throws ConsulFailure {
        return checks(Json.anyOf("CheckID", ids)).stream()
                .map(CheckJson::checkId)
                .collect(toSet());
    }

    public void removeService(String id, Token token) throws ConsulFailure {
        deregister(new Deregistration(node, id, null), token);
    }

    public void removeCheck(String id, Token token) throws ConsulFailure {
        deregister(new Deregistration(node, null, id), token);
    }

    private void deregister(Deregistration what, Token token) throws ConsulFailure {
        try {
            client.put("/v1/catalog/deregister", Json.write(what), token);
        } catch (ConsulFailure failure) {
            if (!failure.isUnknownId()) {
                throw failure;
            }
        }
    }

    private List<CheckJson> checks(String filter) throws ConsulFailure {
        return client.list(
                        "/v1/health/node/" + ConsulClient.segment(node),
                        consistent(filter),
                        new TypeReference<List<CheckJson>>() {})
                .orElse(List.of());
    }

    private static Map<String, String> consistent(String filter) {
        return filter.isEmpty() ? Map.of("consistent", "") : Map.of("consistent", "", "filter", filter);
    }

    private String servicesPath() {
        return "/v1/catalog/node-services/" + ConsulClient.segment(node);
    }

    private static List<ServiceJson> ours(List<ServiceJson> all) {
        return all.stream().filter(ServiceJson::hasOurPrefix).toList();
    }

    private Optional<List<ServiceJson>> services(String filter) throws ConsulFailure {
        try {
            return client.list(servicesPath(), consistent(filter), new TypeReference<Listing>() {})
                    .filter(listing -> listing.node() != null)
                    .map(listing -> requireNonNullElse(listing.services(), List.of()));
        } catch (ConsulFailure failure) {
            throw failure.needing("node", node, "read");
        }
    }
}
