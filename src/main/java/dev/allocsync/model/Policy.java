package dev.allocsync.model;

import java.util.List;
import java.util.Map;

/**
 * What an install lays down for the services of every workload. All of it may have variables.
 *
 * @param serviceNames the patterns of the names that each namespace may register; empty if the first to ask gets a name
 * @param maintenance why the whole install is drained, without variables; empty if it is not
 */
public record Policy(
        List<String> defaultTags,
        Map<String, String> defaultMeta,
        Map<String, List<String>> serviceNames,
        String maintenance) {
    public static final Policy NONE = new Policy(List.of(), Map.of(), Map.of(), "");

    /** Stands for each namespace that is not listed. */
    public static final String OTHER_NAMESPACES = "*";

    public boolean listsNames() {
        return !serviceNames.isEmpty();
    }

    public List<String> namesFor(String namespace) {
        return serviceNames.getOrDefault(namespace, serviceNames.getOrDefault(OTHER_NAMESPACES, List.of()));
    }
}
