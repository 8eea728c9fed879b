package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads what the catalog lists on one node. The reads are consistent, since removals are decided on them. */
public final class NodeCatalog {
    private final ConsulClient client;
    private final String node;

    private record Listing(
            @Nullable NodeJson node, @Nullable List<ServiceJson> services) {}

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
        ListMultimap<String, CheckJson> checks = CheckJson.byService(client.list(
                        "/v1/health/node/" + ConsulClient.segment(node),
                        Map.of("consistent", ""),
                        new TypeReference<List<CheckJson>>() {})
                .orElse(List.of()));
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

    private String servicesPath() {
        return "/v1/catalog/node-services/" + ConsulClient.segment(node);
    }

    private static List<ServiceJson> ours(List<ServiceJson> all) {
        return all.stream().filter(ServiceJson::hasOurPrefix).toList();
    }

    private Optional<List<ServiceJson>> services(String filter) throws ConsulFailure {
        try {
            return client.list(
                            servicesPath(),
                            filter.isEmpty() ? Map.of("consistent", "") : Map.of("consistent", "", "filter", filter),
                            new TypeReference<Listing>() {})
                    .filter(listing -> listing.node() != null)
                    .map(listing -> requireNonNullElse(listing.services(), List.of()));
        } catch (ConsulFailure failure) {
            throw failure.needing("node", node, "read");
        }
    }
}
