package dev.allocsync.cli.files;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * One document of a file, or one item of a List. Its tree may share nodes, so copy it before changing it.
 *
 * @param repeatedKeys keys that a mapping has twice; the tree holds the last value
 */
public record Document(int line, JsonNode tree, List<RepeatedKey> repeatedKeys) {
    static final int MAX_DEPTH = 200;
    static final int MAX_VALUES = 4_000_000;

    private static final Pattern STARTS_AS_JSON = Pattern.compile("\\s*+([{\\[]|/[/*])");
    private static final ObjectMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxTokenCount(2L * MAX_VALUES)
                            .maxNestingDepth(MAX_DEPTH)
                            .build())
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .build())
            .build();

    /** @param mapping the node of the tree that has it */
    public record RepeatedKey(JsonNode mapping, String key, int line) {}

    /**
     * Reads YAML or JSON as kubectl does, within limits that no real manifest reaches. It leaves out empty documents,
     * and gives the items of a List in its place.
     */
    public static List<Document> parse(String text) throws UnreadableFile {
        List<Document> documents = new ArrayList<>();
        for (Document document : STARTS_AS_JSON.matcher(text).lookingAt() ? jsonOrYaml(text) : YamlReader.read(text)) {
            unwrap(document, documents);
        }
        return documents;
    }

    /** Text pasted from a web page has spaces that only look like spaces. */
    static UnreadableFile malformed(String text, int line, String cause) {
        long odd = text.lines()
                        .limit(line)
                        .takeWhile(one -> one.indexOf('\u00a0') < 0)
                        .count()
                + 1;
        return new UnreadableFile(
                line,
                "is not valid " + cause
                        + (odd <= line && text.indexOf('\u00a0') >= 0
                                ? "; line " + odd + " has a no-break space"
                                : ""));
    }

    static UnreadableFile tooDeep(int line) {
        return new UnreadableFile(line, "is nested more than " + MAX_DEPTH + " deep");
    }

    static UnreadableFile tooMany(int line) {
        return new UnreadableFile(line, "holds more than 4 million values; split it");
    }

    /** YAML's flow style starts like JSON, and JSON with comments is YAML. */
    private static List<Document> jsonOrYaml(String text) throws UnreadableFile {
        try (JsonParser parser = JSON.createParser(text)) {
            try {
                List<Document> documents = new ArrayList<>();
                while (parser.nextToken() != null) {
                    documents.add(
                            new Document(parser.currentTokenLocation().getLineNr(), JSON.readTree(parser), List.of()));
                }
                return documents;
            } catch (StreamConstraintsException e) {
                int line = parser.currentLocation().getLineNr();
                if (parser.getParsingContext().getNestingDepth() >= MAX_DEPTH) {
                    throw tooDeep(line);
                }
                throw parser.currentTokenCount() >= 2L * MAX_VALUES
                        ? tooMany(line)
                        : new UnreadableFile(line, "holds a value that is too long");
            } catch (JsonProcessingException notJson) {
                try {
                    return YamlReader.read(text);
                } catch (UnreadableFile notYaml) {
                    String cause = notJson.getOriginalMessage()
                            .replaceAll("(?s) \\((start marker at|for \\w+ starting at|not recognized as one) .*", "");
                    throw malformed(text, parser.currentLocation().getLineNr(), "JSON: " + cause);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void unwrap(Document document, List<Document> into) {
        JsonNode tree = document.tree();
        if (tree.path("kind").asText().endsWith("List") && tree.path("items").isArray()) {
            tree.get("items")
                    .forEach(item -> unwrap(new Document(document.line(), item, document.repeatedKeys()), into));
        } else if (!tree.isNull()) {
            into.add(document);
        }
    }
}
