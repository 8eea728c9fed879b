package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Strings;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Marks;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An instance as consumers see it in the catalog, whoever registered it, in whichever mode.
 *
 * @param entry without its checks; its location is its node
 * @param address its own, or else its node's
 * @param checks its own and its node's, whoever added them
 */
public record ListedInstance(Entry entry, String address, List<Check> checks) {
    /** For more names than this, one request for the whole catalog is cheaper than one for each. */
    private static final int MOST_NAMES = 20;

    /** @param serviceId empty for a check of the node */
    public record Check(
            @JsonProperty("CheckID") String id,
            String name,
            String status,
            String output,
            String notes,
            @JsonProperty("ServiceID") String serviceId) {
        public Check {
            name = Strings.nullToEmpty(name);
            status = Strings.nullToEmpty(status);
            output = Strings.nullToEmpty(output);
            notes = Strings.nullToEmpty(notes);
            serviceId = Strings.nullToEmpty(serviceId);
        }

        public Health health() {
            return Health.of(status);
        }
    }

    private record OfService(
            NodeJson node, ServiceJson service, @Nullable List<Check> checks) {}

    private record OfNode(
            String node,
            @Nullable String peerName,
            @Nullable String address,
            @Nullable List<ServiceJson> services,
            @Nullable List<Check> checks) {
        Stream<ListedInstance> instances() {
            ListMultimap<String, Check> byService = Multimaps.index(orNone(checks), Check::serviceId);
            return orNone(services).stream()
                    .map(service -> of(
                            node,
                            address,
                            service,
                            Stream.concat(byService.get("").stream(), byService.get(service.id()).stream())
                                    .toList()));
        }
    }

    /** The instances of these services, and perhaps of others, in at most {@link #MOST_NAMES} requests. */
    public static List<ListedInstance> read(ConsulClient client, Set<String> services) throws ConsulFailure {
        if (services.size() > MOST_NAMES) {
            // Consul's UI reads this. The documented API gives instances only for one service or one node at a time.
            return client
                    .list("/v1/internal/ui/nodes", Map.of(), new TypeReference<List<OfNode>>() {})
                    .orElse(List.of())
                    .stream()
                    // What a peer exports is in another catalog, which a consumer gets only by asking for that peer.
                    .filter(node -> Strings.isNullOrEmpty(node.peerName()))
                    .flatMap(OfNode::instances)
                    .toList();
        }
        List<ListedInstance> instances = new ArrayList<>();
        for (String service : services) {
            client.list(
                            "/v1/health/service/" + ConsulClient.segment(service),
                            Map.of(),
                            new TypeReference<List<OfService>>() {})
                    .orElse(List.of())
                    .forEach(one -> instances.add(
                            of(one.node().node(), one.node().address(), one.service(), orNone(one.checks()))));
        }
        // Consul ignores the case of a name, so two names may have given the same instances.
        return instances.stream().distinct().toList();
    }

    /** The id of the install that owns it; empty if none does. */
    public String cluster() {
        return entry.id().startsWith(Marks.ID_PREFIX)
                ? entry.definition().meta().getOrDefault(Marks.CLUSTER, "")
                : "";
    }

    private static ListedInstance of(
            String node, @Nullable String nodeAddress, ServiceJson service, List<Check> checks) {
        String address = Strings.isNullOrEmpty(service.address()) ? nodeAddress : service.address();
        return new ListedInstance(
                service.toEntry(node, ImmutableListMultimap.of()), Strings.nullToEmpty(address), checks);
    }

    private static <T> List<T> orNone(@Nullable List<T> list) {
        return requireNonNullElse(list, List.of());
    }
}
