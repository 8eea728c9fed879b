package dev.allocsync.cli.files;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** Builds the tree of one JSON document, with the lines of its fields. */
final class JsonReader {
    private static final long MAX_TOKENS = 2L * Document.MAX_VALUES;
    private static final ObjectMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxTokenCount(MAX_TOKENS)
                            .maxNestingDepth(Document.MAX_DEPTH)
                            .build())
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .build())
            .build();

    private final JsonParser parser;
    private final FieldLines lines = new FieldLines();
    private final DocumentSize size;

    private JsonReader(JsonParser parser) {
        this.parser = parser;
        size = new DocumentSize(line());
    }

    /** YAML's flow style starts like JSON, and JSON with comments is YAML. So what is not JSON is tried as YAML. */
    static List<Document> read(String text) throws UnreadableFile {
        // The first pass builds nothing, so that input past the limits is refused before it takes memory.
        try (JsonParser skimmer = JSON.createParser(text);
                JsonParser parser = JSON.createParser(text)) {
            try {
                while (skimmer.nextToken() != null) {
                    skimmer.skipChildren();
                }
                List<Document> documents = new ArrayList<>();
                while (parser.nextToken() != null) {
                    documents.add(new JsonReader(parser).document());
                }
                return documents;
            } catch (StreamConstraintsException e) {
                throw pastLimit(parser.hasCurrentToken() ? parser : skimmer);
            } catch (JsonProcessingException notJson) {
                return readAsYaml(text, notJson, skimmer.currentLocation().getLineNr());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static UnreadableFile pastLimit(JsonParser parser) {
        int line = parser.currentLocation().getLineNr();
        if (parser.getParsingContext().getNestingDepth() >= Document.MAX_DEPTH) {
            return Document.tooDeep(line);
        }
        return parser.currentTokenCount() >= MAX_TOKENS
                ? Document.tooMany(line)
                : new UnreadableFile(line, "holds a value that is too long");
    }

    private static List<Document> readAsYaml(String text, JsonProcessingException notJson, int line)
            throws UnreadableFile {
        try {
            return YamlReader.read(text);
        } catch (UnreadableFile notYaml) {
            if (notYaml.isPastLimit()) {
                throw notYaml;
            }
            String cause = notJson.getOriginalMessage()
                    .replaceAll("(?s) \\((start marker at|for \\w+ starting at|not recognized as one) .*", "");
            throw Document.malformed(text, line, "JSON: " + cause);
        }
    }

    private Document document() throws IOException, UnreadableFile {
        return new Document(line(), node(), List.of(), lines);
    }

    private JsonNode node() throws IOException, UnreadableFile {
        size.add(parser.getTextLength());
        if (!parser.currentToken().isStructStart()) {
            JsonNode scalar = JSON.readTree(parser);
            // As for kubectl, 80.0 is the whole number 80.
            boolean isWhole = scalar.isDouble() && scalar.doubleValue() == scalar.intValue();
            return isWhole ? IntNode.valueOf(scalar.intValue()) : scalar;
        }
        List<Integer> inner = new ArrayList<>();
        JsonNode container = parser.isExpectedStartObjectToken() ? object(inner) : array(inner);
        lines.note(container, inner);
        return container;
    }

    private JsonNode object(List<Integer> inner) throws IOException, UnreadableFile {
        ObjectNode object = JSON.createObjectNode();
        size.noteMapping(object);
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            inner.add(line());
            size.add(key.length());
            parser.nextToken();
            object.set(key, node());
        }
        return object;
    }

    private JsonNode array(List<Integer> inner) throws IOException, UnreadableFile {
        ArrayNode array = JSON.createArrayNode();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            inner.add(line());
            array.add(node());
        }
        return array;
    }

    private int line() {
        return parser.currentTokenLocation().getLineNr();
    }
}
