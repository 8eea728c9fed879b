package dev.allocsync.model;

import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The variables of a spec that an allocation may or may not have, such as {@code node.label.rack}. A source reads
 * nodes and annotations only for these, and an allocation keeps no other value.
 */
public record Variables(Set<String> names) {
    public static final Variables NONE = new Variables(Set.of());

    public static final String ZONE = "allocation.zone";
    public static final String LABEL = "label.";
    public static final String POD_LABEL = "pod.label.";
    public static final String NODE_LABEL = "node.label.";
    public static final String ANNOTATION = "annotation.";

    public static final String ZONE_LABEL = "topology.kubernetes.io/zone";

    /** With the zone, the labels that an endpoint has besides its Service's. */
    public static final String REF_KIND_LABEL = "allocsync.dev/ref-kind";

    public static final String REF_NAME_LABEL = "allocsync.dev/ref-name";

    private static final Interner<Map<String, String>> VALUES = Interners.newWeakInterner();

    /** Null if the allocation has none. */
    public static @Nullable String valueOf(String name, Allocation allocation) {
        return name.startsWith(LABEL)
                ? allocation.labels().get(name.substring(LABEL.length()))
                : allocation.variables().get(name);
    }

    public boolean include(String prefix) {
        return names.stream().anyMatch(name -> name.startsWith(prefix));
    }

    /** The keys of the annotations among them. */
    public Set<String> annotations() {
        return names.stream()
                .filter(name -> name.startsWith(ANNOTATION))
                .map(name -> name.substring(ANNOTATION.length()))
                .collect(toUnmodifiableSet());
    }

    /** For {@link Allocation#variables}. An empty zone is none. */
    public Map<String, String> valuesFrom(
            String zone,
            Map<String, String> nodeLabels,
            Map<String, String> podLabels,
            Map<String, String> annotations) {
        if (names.isEmpty()) {
            return Map.of();
        }
        Map<String, String> values = new HashMap<>();
        if (names.contains(ZONE) && !zone.isEmpty()) {
            values.put(ZONE, zone);
        }
        Map.of(NODE_LABEL, nodeLabels, POD_LABEL, podLabels, ANNOTATION, annotations)
                .forEach((prefix, pairs) -> names.stream()
                        .filter(name -> name.startsWith(prefix))
                        .forEach(name ->
                                values.computeIfAbsent(name, unused -> pairs.get(name.substring(prefix.length())))));
        return VALUES.intern(Map.copyOf(values));
    }
}
