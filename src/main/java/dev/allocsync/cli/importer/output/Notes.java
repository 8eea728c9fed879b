package dev.allocsync.cli.importer.output;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.model.Text;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What could not be carried over or changes its meaning, each said once and with its place in the input.
 *
 * @param edits what a person must mend before the workloads are applied
 */
public record Notes(String place, Set<String> lines, Set<String> edits) {

    public static Notes empty() {
        return new Notes("", new LinkedHashSet<>(), new LinkedHashSet<>());
    }

    public Notes in(String kind, String name) {
        return new Notes((place.isEmpty() ? "" : place + ", ") + kind + " " + Text.quote(name), lines, edits);
    }

    public void add(String note) {
        lines.add(placed(note));
    }

    public void needsEditing(String why) {
        edits.add(placed(why));
    }

    private String placed(String text) {
        return (place.isEmpty() ? "" : place + ": ") + Text.oneLine(text);
    }

    /** Names the fields that are set and that nothing reads. */
    public void unread(Map<String, JsonNode> fields) {
        new TreeMap<>(fields).forEach((name, value) -> {
            if (isSet(value)
                    && !(name.equalsIgnoreCase("Cluster") && value.asText().equals("default"))) {
                add(Text.cut(name, 100) + " has no equivalent and is left out");
            }
        });
    }

    /** Go writes a field that was never set as its zero value, at any depth. */
    public static boolean isSet(@Nullable JsonNode value) {
        if (value == null || value.isNull()) {
            return false;
        }
        return value.isContainerNode()
                ? value.valueStream().anyMatch(Notes::isSet)
                : !Set.of("", "0", "0s", "false").contains(value.asText());
    }
}
