package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BigIntegerNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterators;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.DocumentStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.MappingEndEvent;
import org.snakeyaml.engine.v2.events.MappingStartEvent;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.events.SequenceEndEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.ScannerImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * Builds trees from the parser's events, counting each alias at the size of what it stands for. JSON is a part of YAML
 * 1.2, so it needs no reader of its own.
 */
final class YamlReader {
    private static final int MAX_DEPTH = 200;
    private static final int MAX_VALUES = 4_000_000;

    private static final Pattern NO_BREAK_SPACE = Pattern.compile("\\x{a0}");
    private static final Pattern SLASH_COMMENT = Pattern.compile("(^|\\s)/[/*]");

    private static final Set<String> NULL = Set.of("", "~", "null", "Null", "NULL");
    private static final Set<String> TRUE =
            Set.of("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE");
    private static final Set<String> FALSE =
            Set.of("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE");
    private static final Pattern INTEGER =
            Pattern.compile("([-+]?)(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0[oO]?([0-7]+)|(0|[1-9][0-9]*))");
    private static final int[] RADIX_OF_GROUP = {0, 0, 16, 2, 8, 10};
    private static final Pattern FLOAT = Pattern.compile("[-+]?(\\.[0-9]+|[0-9]+(\\.[0-9]*)?)([eE][-+]?[0-9]+)?");
    private static final int LONGEST_NUMBER = 310;
    private static final int RECENT_TEXTS = 10_000;

    private final Iterator<Event> events;
    private final Map<Anchor, Anchored> anchors = new HashMap<>();
    private final List<Document.RepeatedKey> repeated = new ArrayList<>();

    /** Keys and many values recur in every item, and a large file would hold millions of copies of them. */
    private final Map<String, String> recent = new HashMap<>();

    private FieldLines lines = new FieldLines();
    private DocumentSize size = new DocumentSize(0);
    private long values;
    private long characters;
    private int deepest;

    private record Anchored(JsonNode node, long values, long characters, int height) {}

    private YamlReader(String text) {
        LoadSettings settings = LoadSettings.builder()
                .setCodePointLimit(Integer.MAX_VALUE)
                // Each refill copies the value that is being read, so an endless one must need few refills.
                .setBufferSize(Math.max(1024, text.length() / 64))
                .build();
        events = new ParserImpl(
                settings, new AdjacentDocuments(new ScannerImpl(settings, new StreamReader(settings, text))));
    }

    static List<Document> read(String text) throws UnreadableFile {
        try {
            if (CharMatcher.anyOf(":,").countIn(text) > MAX_VALUES / 2) {
                countWithoutBuilding(text);
            }
            return new YamlReader(text).documents();
        } catch (MarkedYamlEngineException e) {
            int line = lineOf(e.getProblemMark());
            String context = Strings.isNullOrEmpty(e.getContext())
                    ? ""
                    : " (" + e.getContext() + " from line "
                            + lineOf(e.getContextMark().or(e::getProblemMark)) + ")";
            // The parser blames indentation for any stray character.
            String problem = e.getProblem().replaceFirst("\\. \\(Do not use . for indentation\\)", "");
            throw malformed(
                    line,
                    problem
                            + context
                            + hint(text, line, NO_BREAK_SPACE, "a no-break space")
                            + hint(text, line, SLASH_COMMENT, "what looks like a comment, but only # starts one"));
        } catch (ReaderException e) {
            int line = (int) text.substring(0, text.indexOf(e.getCodePoint()) + 1)
                    .lines()
                    .count();
            throw malformed(
                    line,
                    "it holds the control character U+%04X; remove it, or if the file is in another encoding, save it as UTF-8"
                            .formatted(e.getCodePoint()));
        } catch (YamlEngineException | IllegalArgumentException e) {
            throw malformed(0, String.valueOf(e.getMessage()));
        }
    }

    /** For a text that may well be past the limit, whose trees would take a gigabyte before it is refused. */
    private static void countWithoutBuilding(String text) throws UnreadableFile {
        YamlReader counter = new YamlReader(text);
        int depth = 1;
        while (counter.events.hasNext()) {
            Event event = counter.events.next();
            if (event instanceof NodeEvent) {
                counter.count(event, 1, 0, depth);
            }
            depth += event instanceof CollectionStartEvent ? 1 : event instanceof CollectionEndEvent ? -1 : 0;
        }
    }

    private static UnreadableFile malformed(int line, String cause) {
        return new UnreadableFile(line, "is not valid YAML or JSON: " + cause);
    }

    /** Names the first line, up to the last that was read, with a mistake that the parser notices only later. */
    private static String hint(String text, int lastLine, Pattern mistake, String name) {
        int index = Iterators.indexOf(
                text.lines().limit(lastLine).iterator(),
                line -> mistake.matcher(line).find());
        return index < 0 ? "" : "; line " + (index + 1) + " has " + name;
    }

    private List<Document> documents() throws UnreadableFile {
        List<Document> documents = new ArrayList<>();
        while (events.hasNext()) {
            if (events.next() instanceof DocumentStartEvent) {
                anchors.clear();
                repeated.clear();
                Event first = events.next();
                lines = new FieldLines();
                size = new DocumentSize(lineOf(first));
                documents.add(new Document(lineOf(first), node(first, 1), List.copyOf(repeated), lines));
            }
        }
        return documents;
    }

    private JsonNode node(Event event, int depth) throws UnreadableFile {
        if (event instanceof AliasEvent alias) {
            Anchored anchored = anchors.get(alias.getAlias());
            if (anchored == null) {
                throw new UnreadableFile(
                        lineOf(event),
                        "the alias *" + alias.getAlias() + " has no finished anchor before it in its document");
            }
            count(event, anchored.values(), anchored.characters(), depth + anchored.height());
            return anchored.node();
        }
        long valuesBefore = values;
        long charactersBefore = characters;
        int deepestBefore = deepest;
        deepest = 0;
        int length = event instanceof ScalarEvent scalar ? scalar.getValue().length() : 0;
        count(event, 1, length, depth);
        size.add(length);
        JsonNode node = event instanceof ScalarEvent scalar
                ? scalar(scalar)
                : event instanceof MappingStartEvent ? mapping(depth) : sequence(depth);
        ((NodeEvent) event)
                .getAnchor()
                .ifPresent(anchor -> anchors.put(
                        anchor,
                        new Anchored(node, values - valuesBefore, characters - charactersBefore, deepest - depth)));
        deepest = Math.max(deepest, deepestBefore);
        return node;
    }

    private void count(Event event, long moreValues, long moreCharacters, int depth) throws UnreadableFile {
        values += moreValues;
        characters += moreCharacters;
        deepest = Math.max(deepest, depth);
        if (depth > MAX_DEPTH) {
            throw new UnreadableFile(lineOf(event), "is nested more than " + MAX_DEPTH + " deep");
        }
        if (values > MAX_VALUES || characters > InputFile.MAX_BYTES) {
            throw new UnreadableFile(
                    lineOf(event),
                    anchors.isEmpty()
                            ? "holds more than 4 million values; split it"
                            : "its aliases expand to more than 4 million values or 64 MiB");
        }
    }

    private JsonNode scalar(ScalarEvent scalar) {
        String text = recent.computeIfAbsent(scalar.getValue(), first -> first);
        if (recent.size() > RECENT_TEXTS) {
            recent.clear();
        }
        boolean typed = scalar.getTag()
                .map(tag -> tag.matches("tag:yaml.org,2002:(int|float|bool|null)"))
                .orElse(scalar.isPlain());
        return typed ? plainScalar(text) : TextNode.valueOf(text);
    }

    private JsonNode sequence(int depth) throws UnreadableFile {
        ArrayNode sequence = JsonNodeFactory.instance.arrayNode();
        List<Integer> items = new ArrayList<>();
        for (Event item = events.next(); !(item instanceof SequenceEndEvent); item = events.next()) {
            items.add(lineOf(item));
            sequence.add(node(item, depth + 1));
        }
        lines.note(sequence, items);
        return sequence;
    }

    private JsonNode mapping(int depth) throws UnreadableFile {
        ObjectNode mapping = JsonNodeFactory.instance.objectNode();
        size.noteMapping(mapping);
        Set<String> written = new HashSet<>();
        Map<String, Integer> keys = new LinkedHashMap<>();
        for (Event event = events.next(); !(event instanceof MappingEndEvent); event = events.next()) {
            JsonNode key = node(event, depth + 1);
            JsonNode value = node(events.next(), depth + 1);
            if (key.isContainerNode()) {
                throw new UnreadableFile(
                        lineOf(event),
                        "has a mapping or list as a key; if this is a template with {{ }}, render it first");
            } else if (event instanceof ScalarEvent scalar
                    && scalar.isPlain()
                    && scalar.getValue().equals("<<")) {
                merge(value, mapping, keys, event);
            } else {
                mapping.set(key.asText(), value);
                keys.put(key.asText(), lineOf(event));
                if (!written.add(key.asText())) {
                    repeated.add(new Document.RepeatedKey(mapping, key.asText(), lineOf(event)));
                }
            }
        }
        lines.note(mapping, keys.values());
        return mapping;
    }

    /** As in kubectl, a merge overrides the keys above it, and the first of a list of merges wins. */
    private void merge(JsonNode value, ObjectNode into, Map<String, Integer> keys, Event key) throws UnreadableFile {
        for (JsonNode merged : value.isArray() ? ImmutableList.copyOf(value).reverse() : List.of(value)) {
            if (!(merged instanceof ObjectNode mapping)) {
                throw new UnreadableFile(lineOf(key), "<< needs a mapping or a list of mappings");
            }
            into.setAll(mapping);
            int index = 0;
            for (Map.Entry<String, JsonNode> pair : mapping.properties()) {
                keys.put(pair.getKey(), lines.ofChild(mapping, index++, lineOf(key)));
            }
        }
    }

    private static int lineOf(Event event) {
        return lineOf(event.getStartMark());
    }

    private static int lineOf(Optional<Mark> mark) {
        return mark.map(one -> one.getLine() + 1).orElse(0);
    }

    /** What kubectl makes of a scalar without quotes. It follows YAML 1.1, where {@code no} and {@code y} are booleans. */
    static JsonNode plainScalar(String plain) {
        if (NULL.contains(plain)) {
            return NullNode.getInstance();
        }
        if (TRUE.contains(plain) || FALSE.contains(plain)) {
            return BooleanNode.valueOf(TRUE.contains(plain));
        }
        if ("+-.0123456789".indexOf(plain.charAt(0)) < 0 || plain.length() > LONGEST_NUMBER) {
            return TextNode.valueOf(plain);
        }
        String digits = plain.replace("_", "");
        Matcher integer = INTEGER.matcher(digits);
        if (integer.matches()) {
            int group = IntStream.range(2, RADIX_OF_GROUP.length)
                    .filter(one -> integer.group(one) != null)
                    .findFirst()
                    .orElseThrow();
            BigInteger value = new BigInteger(integer.group(1) + integer.group(group), RADIX_OF_GROUP[group]);
            return value.bitLength() < Integer.SIZE ? IntNode.valueOf(value.intValue()) : BigIntegerNode.valueOf(value);
        }
        if (FLOAT.matcher(digits).matches() && Double.isFinite(Double.parseDouble(digits))) {
            double value = Double.parseDouble(digits);
            return value == (int) value ? IntNode.valueOf((int) value) : DoubleNode.valueOf(value);
        }
        return TextNode.valueOf(plain);
    }
}
