package dev.allocsync.cli.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.CharMatcher;
import dev.allocsync.model.Spelling;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** Holds a value against a CRD's schema, as the API server does under strict field validation. */
final class SchemaCheck {
    private static final Map<String, Pattern> PATTERNS = new ConcurrentHashMap<>();
    private static final int MOST_ERRORS = 1000;

    /** Why the API server would refuse the value. Fields are from its root. */
    final List<Diagnostic> errors = new ArrayList<>();

    /** The fields whose values are of no use, so that nothing more can be learnt of what holds them. */
    final List<String> unreadable = new ArrayList<>();

    private SchemaCheck() {}

    /** Removes null fields from the value, as kubectl apply does. */
    static SchemaCheck of(JsonNode value, JsonNode schema) {
        SchemaCheck check = new SchemaCheck();
        check.check("", value, schema);
        if (check.errors.size() == MOST_ERRORS) {
            check.errors.add(Diagnostic.at("spec", "was checked no further than its first 1,000 errors"));
            check.unreadable.add("spec");
        }
        return check;
    }

    private void check(String field, JsonNode value, JsonNode schema) {
        if (errors.size() >= MOST_ERRORS) {
            return;
        }
        String type = schema.path("x-kubernetes-int-or-string").asBoolean()
                ? "int-or-string"
                : schema.path("type").asText();
        boolean whole = value.isNumber() && value.canConvertToExactIntegral();
        switch (type) {
            case "object" ->
                expect(value.isObject(), "a mapping", field, value, () -> object(field, (ObjectNode) value, schema));
            case "array" -> expect(value.isArray(), "a list", field, value, () -> array(field, value, schema));
            case "boolean" -> expect(value.isBoolean(), "true or false, without quotes", field, value, () -> {});
            case "integer" ->
                expect(whole, "a whole number, without quotes", field, value, () -> number(field, value, schema));
            case "int-or-string" ->
                expect(
                        whole || value.isTextual(),
                        "a whole number or text",
                        field,
                        value,
                        whole ? () -> number(field, value, schema) : () -> text(field, value.asText(), schema));
            case "string" -> string(field, value, schema);
            default -> {}
        }
    }

    private void expect(boolean fits, String wanted, String field, JsonNode value, Runnable further) {
        if (fits) {
            further.run();
        } else {
            add(field, "must be " + wanted + ", but is " + described(value), true);
        }
    }

    private void string(String field, JsonNode value, JsonNode schema) {
        if (value.isTextual()) {
            text(field, value.asText(), schema);
        } else if (value.isNumber() || value.isBoolean()) {
            boolean quotesSuffice = !schema.has("enum") && matches(value.asText(), schema);
            add(
                    field,
                    "must be text, but is " + described(value) + (quotesSuffice ? "; put it in quotes" : hint(schema)),
                    schema.has("enum"));
        } else {
            add(field, "must be text, but is " + described(value), true);
        }
    }

    private void object(String field, ObjectNode value, JsonNode schema) {
        int before = unreadable.size();
        JsonNode known = schema.path("properties");
        for (Map.Entry<String, JsonNode> pair : List.copyOf(value.properties())) {
            String key = pair.getKey();
            String inner = (field.isEmpty() ? "" : field + ".") + Text.cut(key, 100);
            JsonNode ofValue = known.has(key) ? known.get(key) : schema.get("additionalProperties");
            if (pair.getValue().isNull()) {
                value.remove(key);
            } else if (ofValue == null) {
                add(
                        inner,
                        "is not a field; "
                                + spellingHint(
                                        key,
                                        known.propertyStream()
                                                .map(Map.Entry::getKey)
                                                .toList()),
                        false);
            } else {
                if (schema.has("propertyNames")) {
                    text(inner, key, schema.get("propertyNames"));
                }
                check(inner, pair.getValue(), ofValue);
            }
        }
        for (JsonNode required : schema.path("required")) {
            if (!value.has(required.asText())) {
                add((field.isEmpty() ? "" : field + ".") + required.asText(), "is required", true);
            }
        }
        size(field, value.size(), schema, "Properties", "entries");
        if (unreadable.subList(before, unreadable.size()).stream()
                .noneMatch(one -> one.indexOf('.', field.length() + 1) < 0)) {
            for (JsonNode rule : schema.path("x-kubernetes-validations")) {
                String message = rule.path("message").asText();
                if (!requireNonNull(Schemas.CEL_RULES.get(message), message).test(value)) {
                    add(field, message, false);
                }
            }
        }
    }

    private void array(String field, JsonNode value, JsonNode schema) {
        size(field, value.size(), schema, "Items", "items");
        for (int i = 0; i < value.size(); i++) {
            check(field + "[" + i + "]", value.get(i), schema.path("items"));
        }
    }

    private void number(String field, JsonNode value, JsonNode schema) {
        double least = schema.path("minimum").asDouble(Integer.MIN_VALUE);
        double most = schema.path("maximum").asDouble(Integer.MAX_VALUE);
        if (value.doubleValue() < least || value.doubleValue() > most) {
            add(
                    field,
                    Text.cut(value.asText(), 100) + " is not from " + (long) least + " to " + (long) most,
                    !value.canConvertToInt());
        }
    }

    private void text(String field, String text, JsonNode schema) {
        List<String> words =
                schema.path("enum").valueStream().map(JsonNode::asText).toList();
        if (!words.isEmpty() && !words.contains(text)) {
            add(field, Text.quote(text) + " is not one of " + String.join(", ", words), true);
        } else if (size(field, text.codePointCount(0, text.length()), schema, "Length", "characters")
                && !matches(text, schema)) {
            boolean control = CharMatcher.javaIsoControl().matchesAnyOf(text);
            add(
                    field,
                    Text.quote(text)
                            + (control
                                    ? " holds a line break or another control character"
                                    : " is not allowed" + hint(schema)),
                    false);
        }
    }

    private boolean size(String field, int size, JsonNode schema, String keyword, String unit) {
        int least = schema.path("min" + keyword).asInt(0);
        int most = schema.path("max" + keyword).asInt(Integer.MAX_VALUE);
        if (size < least || size > most) {
            add(
                    field,
                    "has " + size + " " + unit
                            + (size < least ? ", and needs at least " + least : ", and may have at most " + most),
                    size > most);
        }
        return size >= least && size <= most;
    }

    private static boolean matches(String text, JsonNode schema) {
        // In Go, $ does not match before a final line break.
        return !schema.has("pattern")
                || PATTERNS.computeIfAbsent(
                                schema.get("pattern").asText(), go -> Pattern.compile(go.replaceAll("\\$$", "\\\\z")))
                        .matcher(text)
                        .find();
    }

    private static String hint(JsonNode schema) {
        String pattern = schema.path("pattern").asText();
        if (schema.has("enum")) {
            return "; use one of "
                    + schema.get("enum").valueStream().map(JsonNode::asText).collect(joining(", "));
        }
        if (pattern.contains("|ms|s|m|h)")) {
            return "; use a duration with a unit, such as 500ms, 10s or 1m30s";
        }
        boolean readable = pattern.length() < 60 || !schema.has("description");
        return readable
                ? "; it must match " + pattern
                : ". " + schema.get("description").asText();
    }

    private static String described(JsonNode value) {
        return switch (value.getNodeType()) {
            case OBJECT -> "a mapping";
            case ARRAY -> "a list";
            case NULL -> "empty";
            case BOOLEAN -> "the boolean " + value + " (as y, n, yes, no, on and off are without quotes)";
            case NUMBER -> "the number " + Text.cut(value.asText(), 100);
            default -> Text.quote(value.asText());
        };
    }

    private void add(String field, String message, boolean isUnreadable) {
        if (errors.size() < MOST_ERRORS) {
            errors.add(Diagnostic.at(field, message));
            if (isUnreadable) {
                unreadable.add(field);
            }
        }
    }

    /** Finds the field that a misspelt one was meant to be. */
    private static String spellingHint(String given, List<String> known) {
        return Spelling.meantBy(given, known)
                .map(nearest -> "did you mean " + nearest + "?")
                .orElse("the fields here are " + String.join(", ", known));
    }
}
