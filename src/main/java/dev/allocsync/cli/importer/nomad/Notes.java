package dev.allocsync.cli.importer.nomad;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.model.Text;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What could not be carried over or changes its meaning, each said once and with its place in the job. */
record Notes(String place, Set<String> lines) {
    Notes in(String kind, String name) {
        return new Notes((place.isEmpty() ? "" : place + ", ") + kind + " " + Text.quote(name), lines);
    }

    void add(String note) {
        lines.add(place + ": " + Text.oneLine(note));
    }

    /** Names the fields that are set and that nothing reads. */
    void unread(Map<String, JsonNode> fields) {
        new TreeMap<>(fields).forEach((name, value) -> {
            boolean unset = value == null
                    || value.isNull()
                    || (value.isContainerNode()
                            ? value.isEmpty()
                            : Set.of("", "0", "false").contains(value.asText()));
            if (!unset && !(name.equalsIgnoreCase("Cluster") && value.asText().equals("default"))) {
                add(name + " has no equivalent and is left out");
            }
        });
    }
}
