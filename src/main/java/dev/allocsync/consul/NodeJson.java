package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A node of the catalog.
 *
 * @param id empty unless an agent runs under the node's name
 */
public record NodeJson(
        String node,
        @JsonProperty("ID") @Nullable String id,
        @Nullable String address,
        @Nullable Map<String, String> meta,
        @Nullable Long modifyIndex) {

    public Map<String, String> metaOrNone() {
        return requireNonNullElse(meta, Map.of());
    }
}
