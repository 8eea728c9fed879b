package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/**
 * One document of a file, or one item of a List. Its tree may share nodes, so copy it before changing it.
 *
 * @param repeatedKeys keys that a mapping has twice; the tree holds the last value
 */
public record Document(int line, JsonNode tree, List<RepeatedKey> repeatedKeys) {
    /** @param mapping the node of the tree that has it */
    public record RepeatedKey(JsonNode mapping, String key, int line) {}
}
