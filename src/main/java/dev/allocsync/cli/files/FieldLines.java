package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Iterators;
import com.google.common.primitives.Ints;
import java.util.Collection;
import java.util.IdentityHashMap;

/** The line of each key and item of one document. */
public final class FieldLines {
    private final IdentityHashMap<JsonNode, int[]> byContainer = new IdentityHashMap<>(4);

    /** @param lines of the container's keys or items, in their order */
    void note(JsonNode container, Collection<Integer> lines) {
        byContainer.put(container, Ints.toArray(lines));
    }

    int ofChild(JsonNode container, int index, int otherwise) {
        int[] lines = byContainer.get(container);
        return lines == null ? otherwise : lines[index];
    }

    /** Follows a path such as {@code a.b[0].c} as far as it leads. A key may hold dots itself, so the longest wins. */
    int of(JsonNode node, String path, int otherwise) {
        if (node.isArray() && path.startsWith("[")) {
            int end = Math.max(1, path.indexOf(']'));
            Integer index = Ints.tryParse(path.substring(1, end));
            return index == null || !node.has(index)
                    ? otherwise
                    : of(node.get(index), after(path, end + 1), ofChild(node, index, otherwise));
        }
        for (int end = path.length(); end > 0; end--) {
            String key = path.substring(0, end);
            if ((end == path.length() || ".[".indexOf(path.charAt(end)) >= 0) && node.has(key)) {
                int index = Iterators.indexOf(node.fieldNames(), key::equals);
                return of(node.get(key), after(path, end), ofChild(node, index, otherwise));
            }
        }
        return otherwise;
    }

    private static String after(String path, int end) {
        return path.substring(path.startsWith(".", end) ? end + 1 : end);
    }
}
