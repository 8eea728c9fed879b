package dev.allocsync.cli.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import dev.allocsync.model.Policy;
import dev.allocsync.model.Text;
import dev.allocsync.source.ApiJson;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** Reads the settings that are lists and maps. Each method throws {@link IllegalArgumentException} with the cause. */
final class PolicyText {
    private static final Splitter COMMAS = Splitter.on(',').trimResults().omitEmptyStrings();

    private PolicyText() {}

    static List<String> tags(String text) {
        return text.startsWith("[") ? list(yaml(text)) : COMMAS.splitToList(text);
    }

    static Map<String, String> meta(String text) {
        if (text.startsWith("{")) {
            return map(yaml(text), PolicyText::scalar);
        }
        ImmutableMap.Builder<String, String> meta = ImmutableMap.builder();
        for (String pair : COMMAS.split(text)) {
            List<String> halves = Splitter.on('=').limit(2).trimResults().splitToList(pair);
            if (halves.size() < 2) {
                throw new IllegalArgumentException(Text.quote(pair) + " is not KEY=VALUE");
            }
            meta.put(halves.get(0), halves.get(1));
        }
        return meta.buildOrThrow();
    }

    static Map<String, List<String>> serviceNames(String text) {
        Map<String, List<String>> names = text.isEmpty() ? Map.of() : map(yaml(text), PolicyText::list);
        for (String namespace : names.keySet()) {
            if (!namespace.equals(Policy.OTHER_NAMESPACES) && !namespace.matches(Settings.DNS_LABEL)) {
                throw new IllegalArgumentException(Text.quote(namespace) + " is not the name of a namespace, or *");
            }
        }
        return names;
    }

    private static JsonNode yaml(String text) {
        try {
            // Without the marker, text that starts with a brace is read as JSON.
            return Objects.requireNonNull(ApiJson.SERIALIZATION.unmarshal("---\n" + text, JsonNode.class));
        } catch (RuntimeException malformed) {
            throw new IllegalArgumentException(
                    Text.quote(text) + " is not YAML or JSON; put quotes around what has a * or a comma");
        }
    }

    private static <V> Map<String, V> map(JsonNode node, Function<JsonNode, V> value) {
        require(node.isObject(), node, "a map");
        return node.propertyStream()
                .collect(ImmutableMap.toImmutableMap(Map.Entry::getKey, pair -> value.apply(pair.getValue())));
    }

    private static List<String> list(JsonNode node) {
        require(node.isArray(), node, "a list");
        return node.valueStream().map(PolicyText::scalar).toList();
    }

    /** YAML would turn 1.10 into 1.1. */
    private static String scalar(JsonNode node) {
        require(node.isTextual(), node, "text; put quotes around it");
        return node.asText();
    }

    private static void require(boolean isRight, JsonNode node, String form) {
        if (!isRight) {
            throw new IllegalArgumentException(Text.cut(node.toString(), 100) + " is not " + form);
        }
    }
}
