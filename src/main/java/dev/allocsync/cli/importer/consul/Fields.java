package dev.allocsync.cli.importer.consul;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * An object of Consul's JSON. A key is found in either spelling, {@code EnableTagOverride} or {@code
 * enable_tag_override}, and whatever is absent or null is empty. No error repeats a value, which may be a token.
 */
final class Fields {
    private final String path;
    private final int line;
    private final Map<String, Map.Entry<String, JsonNode>> byKey = new LinkedHashMap<>();
    private final Set<String> read = new HashSet<>();

    /** Reads one value of a map whose keys are the user's own. */
    private interface Reader<T> {
        T read(JsonNode value, String at) throws UnreadableFile;
    }

    private Fields(String path, int line) {
        this.path = path;
        this.line = line;
    }

    /** @param line where the document starts */
    static Fields of(JsonNode given, String path, int line) throws UnreadableFile {
        Fields fields = new Fields(path, line);
        for (Map.Entry<String, JsonNode> pair : fields.object(given, path).properties()) {
            Map.Entry<String, JsonNode> twin = fields.byKey.put(normal(pair.getKey()), pair);
            if (twin != null) {
                throw fields.wrong(fields.pathOf(pair.getKey()), "is also given as " + twin.getKey() + "; remove one");
            }
        }
        return fields;
    }

    /** The keys with this prefix, without it, and the others as they are. */
    Fields withPrefix(String prefix, String... others) {
        Fields part = new Fields(path, line);
        byKey.forEach((key, pair) -> {
            if (key.startsWith(normal(prefix))) {
                part.byKey.put(key.substring(prefix.length()), pair);
            } else if (Stream.of(others).map(Fields::normal).anyMatch(key::equals)) {
                part.byKey.put(key, pair);
            }
        });
        return part;
    }

    JsonNode get(String key) {
        read.add(normal(key));
        Map.Entry<String, JsonNode> pair = byKey.get(normal(key));
        return pair == null || pair.getValue().isNull() ? MissingNode.getInstance() : pair.getValue();
    }

    boolean has(String key) {
        return !get(key).isMissingNode();
    }

    boolean isSet(String key) {
        return Notes.isSet(get(key));
    }

    /** That of the first key that has any. */
    String text(String... keys) throws UnreadableFile {
        String found = "";
        for (String key : keys) {
            String text = text(get(key), pathOf(key));
            found = found.isEmpty() ? text : found;
        }
        return found;
    }

    int number(String key, int usual) throws UnreadableFile {
        // Tools that keep numbers as doubles write 80.0.
        Integer number = has(key) ? Ints.tryParse(get(key).asText().replaceFirst("\\.0$", "")) : Integer.valueOf(usual);
        if (number == null || number < 0) {
            throw wrong(pathOf(key), "must be a whole number that is not negative");
        }
        return number;
    }

    boolean flag(String key) throws UnreadableFile {
        String word = has(key) ? get(key).asText() : "false";
        if (!word.equals("true") && !word.equals("false")) {
            throw wrong(pathOf(key), "must be true or false");
        }
        return word.equals("true");
    }

    /** Text such as {@code 10s}, or nanoseconds. */
    Duration duration(String key, Duration usual) throws UnreadableFile {
        JsonNode value = get(key);
        try {
            return !isSet(key) ? usual : GoDuration.parse(value.asText() + (value.isIntegralNumber() ? "ns" : ""));
        } catch (IllegalArgumentException malformed) {
            throw wrong(pathOf(key), "must be a duration with a unit, such as 10s or 1m30s");
        }
    }

    List<String> texts(String key) throws UnreadableFile {
        return texts(get(key), pathOf(key));
    }

    Fields object(String key) throws UnreadableFile {
        return of(get(key), pathOf(key), line);
    }

    /** Those under all of the keys, each of which may hold one object or a list. */
    List<Fields> objects(String... keys) throws UnreadableFile {
        List<Fields> objects = new ArrayList<>();
        for (String key : keys) {
            JsonNode value = get(key);
            if (value.isArray()) {
                for (int i = 0; i < value.size(); i++) {
                    objects.add(of(value.get(i), pathOf(key) + "[" + i + "]", line));
                }
            } else {
                objects.add(object(key));
            }
        }
        return objects.stream()
                .filter(object -> object.byKey.values().stream().anyMatch(pair -> Notes.isSet(pair.getValue())))
                .toList();
    }

    Map<String, String> textMap(String key) throws UnreadableFile {
        return map(key, this::text);
    }

    Map<String, List<String>> listMap(String key) throws UnreadableFile {
        return map(key, this::texts);
    }

    Map<String, Fields> objectMap(String key) throws UnreadableFile {
        return map(key, (value, at) -> of(value, at, line));
    }

    /** Notes the keys that are set and were not asked for. */
    void noteUnread(Notes notes, String... meaningless) {
        Stream.of(meaningless).map(Fields::normal).forEach(read::add);
        notes.unread(Maps.filterKeys(byKey, key -> !read.contains(key)).values().stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    UnreadableFile lacks(String key) {
        return wrong(pathOf(key), "is missing");
    }

    private <T> Map<String, T> map(String key, Reader<T> reader) throws UnreadableFile {
        Map<String, T> map = new TreeMap<>();
        for (Map.Entry<String, JsonNode> pair : object(get(key), pathOf(key)).properties()) {
            map.put(pair.getKey(), reader.read(pair.getValue(), pathOf(key) + "." + pair.getKey()));
        }
        return map;
    }

    /** JSON that was converted from HCL has each object in a list of one. */
    private JsonNode object(JsonNode value, String at) throws UnreadableFile {
        JsonNode object = value.isArray() && value.size() <= 1 ? value.path(0) : value;
        if (!object.isObject() && !object.isMissingNode() && !object.isNull()) {
            throw wrong(at, "must be an object");
        }
        return object;
    }

    private List<String> texts(JsonNode value, String at) throws UnreadableFile {
        if (!value.isArray() && !value.isMissingNode() && !value.isNull()) {
            throw wrong(at, "must be a list, in square brackets");
        }
        List<String> texts = new ArrayList<>();
        for (int i = 0; i < value.size(); i++) {
            texts.add(text(value.get(i), at + "[" + i + "]"));
        }
        return texts;
    }

    private String text(JsonNode value, String at) throws UnreadableFile {
        if (!value.isTextual() && !value.isMissingNode() && !value.isNull()) {
            throw wrong(at, "must be text, in quotes");
        }
        return value.asText("");
    }

    private String pathOf(String key) {
        Map.Entry<String, JsonNode> pair = byKey.get(normal(key));
        return (path.isEmpty() ? "" : path + ".") + (pair == null ? key : pair.getKey());
    }

    private UnreadableFile wrong(String at, String cause) {
        return new UnreadableFile(line, Text.cut(at, 200) + ": " + cause);
    }

    private static String normal(String key) {
        return Ascii.toLowerCase(key).replace("_", "");
    }
}
