package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A service as Consul reads and writes it. The catalog calls its name {@code Service}, an agent's API {@code Name}. */
public record ServiceJson(
        @JsonProperty("ID") String id,
        @Nullable String service,
        @Nullable String name,
        @Nullable String address,
        int port,
        @Nullable List<PortJson> ports,

        @JsonDeserialize(contentConverter = Interned.class) @Nullable
        List<String> tags,

        @JsonDeserialize(contentConverter = Interned.class) @Nullable
        Map<String, String> meta,

        boolean enableTagOverride,
        @Nullable Weights weights,
        @Nullable Map<String, Address> taggedAddresses,
        @Nullable Long modifyIndex) {

    public record Weights(int passing, int warning) {}

    public record Address(@Nullable String address, int port) {}

    /** @param version what a conditional write depends on */
    public static ServiceJson forCatalog(Entry entry, @Nullable Long version) {
        return of(entry, entry.definition().name(), null, version);
    }

    public static ServiceJson forAgent(Entry entry) {
        return of(entry, null, entry.definition().name(), null);
    }

    /** A filter for the services that carry the workload's marks. */
    public static String markedWith(String cluster, WorkloadKey workload) {
        return "Meta[%s] == %s and Meta[%s] == %s"
                .formatted(
                        Json.literal(Marks.WORKLOAD),
                        Json.literal(workload.toString()),
                        Json.literal(Marks.CLUSTER),
                        Json.literal(cluster));
    }

    private static ServiceJson of(
            Entry entry, @Nullable String service, @Nullable String name, @Nullable Long version) {
        return entry.definition()
                .open(
                        (ownName,
                                address,
                                port,
                                tags,
                                meta,
                                tagOverride,
                                passingWeight,
                                warningWeight,
                                taggedAddresses) -> new ServiceJson(
                                entry.id(),
                                service,
                                name,
                                address,
                                port,
                                null,
                                tags,
                                withWriter(meta, entry.writer()),
                                tagOverride,
                                new Weights(passingWeight, warningWeight),
                                taggedAddresses.isEmpty()
                                        ? null
                                        : Maps.transformValues(
                                                taggedAddresses, one -> new Address(one.host(), one.port())),
                                version));
    }

    private static Map<String, String> withWriter(Map<String, String> meta, String writer) {
        if (writer.isEmpty()) {
            return meta;
        }
        Map<String, String> all = new HashMap<>(meta);
        all.put(Marks.WRITER, writer);
        return all;
    }

    public boolean hasOurPrefix() {
        return id.startsWith(Marks.ID_PREFIX);
    }

    /** @param checks all of its node's, {@link CheckJson#byService} */
    public Entry toEntry(String location, ListMultimap<String, CheckJson> checks) {
        Map<String, String> marks = requireNonNullElse(meta, Map.of());
        Weights weighing = requireNonNullElse(weights, new Weights(1, 1));
        Definition definition = new Definition(
                requireNonNullElse(service, ""),
                requireNonNullElse(address, ""),
                PortJson.defaultOf(port, ports),
                tags == null ? List.of() : List.copyOf(tags),
                Map.copyOf(
                        marks.containsKey(Marks.WRITER)
                                ? Maps.filterKeys(marks, key -> !key.equals(Marks.WRITER))
                                : marks),
                enableTagOverride,
                weighing.passing(),
                weighing.warning(),
                taggedAddresses == null
                        ? Map.of()
                        : Map.copyOf(Maps.transformValues(
                                taggedAddresses,
                                one -> new Definition.TaggedAddress(
                                        requireNonNullElse(one.address(), ""), one.port()))));
        String writer = marks.getOrDefault(Marks.WRITER, "");
        return CheckJson.onto(
                new Entry(id, definition, List.of(), null, true, writer, location, requireNonNullElse(modifyIndex, 0L)),
                checks);
    }
}
