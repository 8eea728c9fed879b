package dev.allocsync.cli.files;

import static dev.allocsync.cli.files.HclScanner.invalid;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.cli.files.HclScanner.Kind;
import dev.allocsync.cli.files.HclScanner.Token;
import dev.allocsync.model.Text;

/**
 * Reads HCL 1, the language of a Consul agent's files, which has no variables or functions. The tree is the one that
 * Consul decodes: a block is a list of one object, lists under one key are joined, and of two other values the later
 * counts.
 */
public final class HclReader {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final int DEEPEST = 100;

    private final HclScanner scanner;
    private Token next;

    private HclReader(String text) throws UnreadableFile {
        scanner = new HclScanner(text);
        next = scanner.next();
    }

    /** Whether the text starts with a block or an assignment, as no JSON and no YAML mapping does. */
    public static boolean isMeant(String text) {
        try {
            HclReader reader = new HclReader(text);
            if (!reader.take().isKey()) {
                return false;
            }
            while (reader.next.kind() == Kind.TEXT) {
                reader.take();
            }
            return reader.next.is("=") || reader.next.is("{");
        } catch (UnreadableFile other) {
            return false;
        }
    }

    public static Document read(String text) throws UnreadableFile {
        HclReader reader = new HclReader(text);
        int line = reader.next.line();
        ObjectNode tree = reader.items(0);
        if (reader.next.kind() != Kind.END) {
            throw reader.expected("a key");
        }
        return Document.of(line, tree);
    }

    private ObjectNode items(int depth) throws UnreadableFile {
        ObjectNode object = NODES.objectNode();
        while (next.isKey()) {
            Token key = take();
            JsonNode value = skip("=") ? value(depth + 1) : block(depth + 1);
            add(object, key, value.isObject() ? NODES.arrayNode().add(value) : value);
            skip(",");
        }
        return object;
    }

    private static void add(ObjectNode object, Token key, JsonNode value) throws UnreadableFile {
        JsonNode earlier = object.get(key.value());
        if (earlier != null && earlier.getNodeType() != value.getNodeType()) {
            throw invalid(key.line(), "the key " + Text.quote(key.value()) + " has values of two kinds; remove one");
        }
        if (earlier instanceof ArrayNode list) {
            list.addAll((ArrayNode) value);
        } else {
            object.set(key.value(), value);
        }
    }

    /** A label, as in {@code a "b" {}}, is a block within the block. */
    private ObjectNode block(int depth) throws UnreadableFile {
        requireShallow(depth);
        if (next.isKey()) {
            ObjectNode outer = NODES.objectNode();
            outer.putArray(take().value()).add(block(depth + 1));
            return outer;
        }
        int line = next.line();
        if (!skip("{")) {
            throw expected("= or { after a key");
        }
        ObjectNode object = items(depth);
        if (!skip("}")) {
            throw expected("a key, or the } that closes the block of line " + line);
        }
        return object;
    }

    private JsonNode value(int depth) throws UnreadableFile {
        requireShallow(depth);
        if (next.is("{")) {
            return block(depth);
        }
        if (skip("[")) {
            return list(depth);
        }
        if (next.kind() == Kind.TEXT) {
            return NODES.textNode(take().value());
        }
        if (next.kind() == Kind.NUMBER) {
            return number(take());
        }
        if (next.kind() == Kind.WORD && next.value().matches("true|false")) {
            return NODES.booleanNode(take().value().equals("true"));
        }
        throw expected("a value, such as a text in double quotes");
    }

    private ArrayNode list(int depth) throws UnreadableFile {
        ArrayNode list = NODES.arrayNode();
        while (!skip("]")) {
            if (!skip(",")) {
                list.add(value(depth + 1));
                if (!next.is(",") && !next.is("]")) {
                    throw expected("a comma or ]");
                }
            }
        }
        return list;
    }

    /** As in Consul, a whole number with a leading 0 is octal. */
    private static JsonNode number(Token token) throws UnreadableFile {
        try {
            return token.value().matches("-?(0[xX].*|[0-9]+)")
                    ? NODES.numberNode(Long.decode(token.value()))
                    : NODES.numberNode(Double.parseDouble(token.value()));
        } catch (NumberFormatException malformed) {
            throw invalid(token.line(), "a number is too large, or starts with 0 and is not octal");
        }
    }

    private void requireShallow(int depth) throws UnreadableFile {
        if (depth > DEEPEST) {
            throw new UnreadableFile(next.line(), "is nested more than " + DEEPEST + " deep");
        }
    }

    private boolean skip(String sign) throws UnreadableFile {
        boolean found = next.is(sign);
        if (found) {
            take();
        }
        return found;
    }

    private Token take() throws UnreadableFile {
        Token taken = next;
        next = scanner.next();
        return taken;
    }

    private UnreadableFile expected(String what) {
        String found = switch (next.kind()) {
            case WORD -> "a word without quotes";
            case NUMBER -> "a number";
            case TEXT -> "a text";
            case END -> "the end of the file";
            case SIGN -> {
                int sign = next.value().codePointAt(0);
                yield sign > ' ' && sign <= '~' ? next.value() : "the character U+%04X".formatted(sign);
            }
        };
        return invalid(next.line(), "expected " + what + ", and found " + found);
    }
}
