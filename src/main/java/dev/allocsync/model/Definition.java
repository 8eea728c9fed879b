package dev.allocsync.model;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What Consul stores of an instance, its checks aside. The meta holds the marks. */
public record Definition(
        String name,
        String address,
        int port,
        List<String> tags,
        Map<String, String> meta,
        boolean tagOverride,
        int passingWeight,
        int warningWeight,
        Map<String, TaggedAddress> taggedAddresses) {

    /** An agent adds these, with the instance's own address. */
    private static final Set<String> IMPLIED = Set.of("lan_ipv4", "wan_ipv4", "lan_ipv6", "wan_ipv6");

    public record TaggedAddress(String host, int port) {}

    /** Takes every field. Code that must not miss one goes through this, so that it stops compiling when one is added. */
    public interface Fields<R> {
        R apply(
                String name,
                String address,
                int port,
                List<String> tags,
                Map<String, String> meta,
                boolean tagOverride,
                int passingWeight,
                int warningWeight,
                Map<String, TaggedAddress> taggedAddresses);
    }

    public <R> R open(Fields<R> reader) {
        return reader.apply(
                name, address, port, tags, meta, tagOverride, passingWeight, warningWeight, taggedAddresses);
    }

    public Definition withTags(List<String> others) {
        return with(others, meta, taggedAddresses);
    }

    public boolean isAtPlaceOf(Definition other) {
        return port == other.port && address.equals(other.address);
    }

    /** Whether Consul, given this, would answer with {@code stored}. */
    public boolean readsBackAs(Definition stored) {
        if (taggedAddresses.size() == stored.taggedAddresses.size()) {
            return equals(stored);
        }
        return equals(stored.withoutAddressesAddedTo(this));
    }

    /** Without the tagged addresses that an agent adds, unless {@code asked} has them itself. */
    public Definition withoutAddressesAddedTo(Definition asked) {
        return withoutTaggedAddresses(Sets.difference(impliedAddresses(), asked.taggedAddresses.keySet()));
    }

    /**
     * Whether the tags that Consul has in {@code stored} stand against this definition. With tag override they do until
     * the spec's tags change. No mark holds those, but the hash covers them: they are unchanged if the stored fields
     * give the stored hash once these tags are put back.
     */
    public boolean keepsTagsOf(Definition stored) {
        if (!tagOverride || hashMark().equals(stored.hashMark())) {
            return tagOverride;
        }
        Definition written = stored.withTags(tags).withMeta(Maps.filterKeys(stored.meta, key -> !Marks.isMark(key)));
        // A spec may itself have given any of the addresses that an agent adds.
        return stored.tagOverride
                && Sets.powerSet(stored.impliedAddresses()).stream()
                        .anyMatch(added ->
                                written.withoutTaggedAddresses(added).hash().equals(stored.hashMark()));
    }

    /** The hash of what the spec asked when this was written. */
    public String hashMark() {
        return meta.getOrDefault(Marks.DEFINITION, "");
    }

    /** The same, but it matches no spec. */
    public Definition withoutHash() {
        return withMeta(Maps.filterKeys(meta, key -> !key.equals(Marks.DEFINITION)));
    }

    /** Adds the marks. The hash is taken first, so it covers only what the user defined. */
    public Definition marked(String cluster, WorkloadKey workload, String allocation, String origin) {
        Map<String, String> all = new HashMap<>(meta);
        all.put(Marks.SOURCE, "kubernetes");
        all.put(Marks.CLUSTER, cluster);
        all.put(Marks.WORKLOAD, workload.toString().intern());
        all.put(Marks.ALLOCATION, allocation);
        all.put(Marks.DEFINITION, hash());
        if (!origin.equals(address)) {
            all.put(Marks.ORIGIN, origin.isEmpty() ? Marks.NO_ORIGIN : origin);
        }
        return withMeta(all);
    }

    private Definition withMeta(Map<String, String> other) {
        return with(tags, Map.copyOf(other), taggedAddresses);
    }

    private Definition withoutTaggedAddresses(Set<String> keys) {
        return with(tags, meta, Maps.filterKeys(taggedAddresses, key -> !keys.contains(key)));
    }

    private Definition with(
            List<String> otherTags, Map<String, String> otherMeta, Map<String, TaggedAddress> otherAddresses) {
        // This line keeps Fields in step with the record.
        Fields<Definition> constructor = Definition::new;
        return constructor.apply(
                name, address, port, otherTags, otherMeta, tagOverride, passingWeight, warningWeight, otherAddresses);
    }

    /** The tagged addresses that an agent may have added. */
    private Set<String> impliedAddresses() {
        TaggedAddress own = new TaggedAddress(address, port);
        return Sets.filter(IMPLIED, key -> own.equals(taggedAddresses.get(key)));
    }

    private String hash() {
        return open((name, address, port, tags, meta, tagOverride, passingWeight, warningWeight, taggedAddresses) ->
                new Fingerprint()
                        .with("name", name)
                        .with("address", address)
                        .with("port", port, 0)
                        .with("tags", tags)
                        .with("meta", meta, List::of)
                        .with("enableTagOverride", tagOverride)
                        .with("weights.passing", passingWeight, 1)
                        .with("weights.warning", warningWeight, 1)
                        .with(
                                "taggedAddresses",
                                taggedAddresses,
                                one -> List.of(one.host(), Integer.toString(one.port())))
                        .hash());
    }
}
