package dev.allocsync.cli.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.Resources;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * One document of a file, or one item of a List. Its tree may share nodes, so copy it before changing it.
 *
 * @param repeatedKeys keys that a mapping has twice; the tree holds the last value
 */
public record Document(int line, JsonNode tree, List<RepeatedKey> repeatedKeys, FieldLines lines) {
    /** For a tree that comes from no file. */
    public static Document of(int line, JsonNode tree) {
        return new Document(line, tree, List.of(), new FieldLines());
    }

    /** @param mapping the node of the tree that has it */
    public record RepeatedKey(JsonNode mapping, String key, int line) {}

    /**
     * Reads YAML or JSON as kubectl does, within limits that no real manifest reaches. It leaves out empty documents,
     * and gives the items of a List in its place.
     */
    public static List<Document> parse(String text) throws UnreadableFile {
        List<Document> documents = new ArrayList<>();
        for (Document document : YamlReader.read(text)) {
            unwrap(document, documents);
        }
        return documents;
    }

    /** One of the jar's own files. */
    public static JsonNode resource(Class<?> neighbour, String name) {
        try {
            return parse(Resources.toString(Resources.getResource(neighbour, name), UTF_8))
                    .get(0)
                    .tree();
        } catch (IOException | UnreadableFile e) {
            throw new IllegalStateException("The jar's " + name + " is damaged", e);
        }
    }

    /** The line of a field such as {@code spec.services[0].port}, or else of the nearest that would hold it. */
    public int lineOf(String field) {
        return lines.of(tree, field, line);
    }

    private static void unwrap(Document document, List<Document> into) {
        JsonNode tree = document.tree();
        if (tree.path("kind").asText().endsWith("List") && tree.path("items").isArray()) {
            JsonNode items = tree.get("items");
            for (int i = 0; i < items.size(); i++) {
                int line = document.lines().ofChild(items, i, document.line());
                unwrap(new Document(line, items.get(i), document.repeatedKeys(), document.lines()), into);
            }
        } else if (!tree.isNull()) {
            into.add(document);
        }
    }
}
