package dev.allocsync.cli.importer.output;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.common.base.Ascii;
import dev.allocsync.model.Text;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Keeps tokens and passwords out of an import's output, which goes into repositories and logs. It knows them by the name
 * that they stand under, and then also by their value wherever else that occurs.
 */
public final class Credentials {
    private static final String PLACEHOLDER = "REDACTED";
    private static final String WORDS = "token|secret|secret[-_]?id|passw(?:or)?d|api[-_]?key|authorization";

    private static final String FLAGS = "true|false|yes|no|on|off|0|1|none|null|enabled|disabled|required|optional";
    private static final Pattern FLAG = Pattern.compile("(?i)(?:" + FLAGS + ")?");
    private static final Pattern NAME = Pattern.compile("(?i)(?:" + WORDS + ")$");
    private static final Pattern HEADER = Pattern.compile("(?i)" + WORDS + "|auth$|key$|cookie|session|signature");
    private static final Pattern SCHEME = Pattern.compile("(?i)(?:bearer|basic) ");

    /** In a query, a tag, a body or a command. A value that starts with a dollar sign is a variable. */
    private static final Pattern IN_TEXT = Pattern.compile("(?i)((?:(?:" + WORDS + ")(?:=|[\"'] ?:|: )"
            + "|[?&](?:key|auth|sig|signature)=) ?[\"']?(?:bearer |basic )?+)(?!(?:" + FLAGS
            + ")}*+(?:[\\s\"'&,;]|$))[^\\s\"'&,;$][^\\s\"'&,;]*+");

    private static final Pattern IN_URL = Pattern.compile("(://[^\\s/:@]*+:)[^\\s/@$][^\\s/@]*+(?=@)");

    /** A password such as {@code postgres} may well be a service's name too. */
    private static final Pattern UNMISTAKABLE = Pattern.compile("(?=.*[0-9]).{12,}|.{20,}");

    /** Under a key such as {@code TLS_SECRET}, words like these say where a secret is kept. */
    private static final Pattern NAME_OF_A_SECRET =
            Pattern.compile("[a-z]++[0-9]{0,2}+(?:[-_./][a-z]++[0-9]{0,2}+){1,20}+");

    private final Set<String> values = new HashSet<>();

    public static boolean isName(String name) {
        return NAME.matcher(name).find();
    }

    /** Whether the value only turns something on or off, whatever its name. */
    public static boolean isFlag(String value) {
        return FLAG.matcher(value).matches();
    }

    public static boolean isHeader(String name, List<String> values) {
        return (HEADER.matcher(name).find() && !values.stream().allMatch(Credentials::isFlag))
                || values.stream().anyMatch(value -> SCHEME.matcher(value).lookingAt());
    }

    public static Map<String, String> removeFromMeta(Map<String, String> meta, Notes notes) {
        Map<String, String> kept = new TreeMap<>();
        meta.forEach((key, value) -> {
            if (isName(key) && !isFlag(value)) {
                notes.needsEditing("the meta " + Text.quote(key)
                        + " is left out, as it seems to hold a credential; add it if consumers need it");
            } else {
                kept.put(key, value);
            }
        });
        return kept;
    }

    /** Remembers the credentials at any depth of an input. */
    public void findIn(JsonNode input) {
        find(input, false);
    }

    public String redact(String text) {
        String redacted = text;
        for (String value : values) {
            redacted = redacted.replace(value, PLACEHOLDER);
        }
        return redacted;
    }

    /** Edits the manifests, and notes each field that it changes. */
    public void redact(List<JsonNode> manifests, Notes notes) {
        // Consul shows a service's name to everyone, so no part of one is a secret.
        manifests.stream()
                .flatMap(manifest -> manifest.at("/spec/services").valueStream())
                .forEach(service -> values.removeIf(service.path("name").asText()::contains));
        manifests.forEach(manifest -> redacted(
                manifest.path("spec"),
                "spec",
                notes.in("workload", manifest.at("/metadata/name").asText())));
    }

    private void find(JsonNode node, boolean isCredential) {
        if (node.isObject()) {
            node.propertyStream()
                    .filter(pair -> !namesASecret(pair.getKey(), pair.getValue()))
                    .forEach(pair -> find(
                            pair.getValue(),
                            isName(pair.getKey())
                                    || pair.getKey().equals("tokens")
                                    || (isCredential && pair.getValue().isTextual())));
        } else if (node.isArray()) {
            node.forEach(item -> find(item, isCredential));
        } else if (isCredential) {
            String value = SCHEME.matcher(node.asText()).replaceFirst("").strip();
            if (UNMISTAKABLE.matcher(value).matches() && !value.contains("${")) {
                values.add(value);
            }
        }
    }

    private static boolean namesASecret(String key, JsonNode value) {
        return Ascii.toLowerCase(key).endsWith("secret")
                && NAME_OF_A_SECRET.matcher(value.asText()).matches();
    }

    private JsonNode redacted(JsonNode node, String field, Notes notes) {
        if (node instanceof ObjectNode object) {
            object.properties()
                    .forEach(pair -> pair.setValue(redacted(pair.getValue(), field + "." + pair.getKey(), notes)));
        } else if (node instanceof ArrayNode array) {
            for (int i = 0; i < array.size(); i++) {
                array.set(i, redacted(array.get(i), field + "[" + i + "]", notes));
            }
        } else if (node.isTextual()) {
            String text = redact(node.asText());
            for (Pattern named : List.of(IN_TEXT, IN_URL)) {
                text = named.matcher(text).replaceAll("$1" + PLACEHOLDER);
            }
            if (!text.equals(node.asText())) {
                notes.needsEditing(
                        field + " has " + PLACEHOLDER + " in place of a credential; remove it or fill it in");
                return TextNode.valueOf(text);
            }
        }
        return node;
    }
}
