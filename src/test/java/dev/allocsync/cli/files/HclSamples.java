package dev.allocsync.cli.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.primitives.Bytes;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Makes up services, and writes them in any of the ways that HCL has. They have no checks, so an agent probes nothing. */
final class HclSamples {
    private static final List<String> PIECES = List.of(
            "a", "B", "7", " ", "\t", "\n", "\"", "\\", "#", "//", "/*", "*/", "=", "{", "}", "$", "${a}", "%{", "ü",
            "生", "😀", "EOT", "<<", ",", "\7");

    private final Random random;

    HclSamples(long seed) {
        random = new Random(seed);
    }

    /** As Consul decodes it: each object is in a list. */
    ObjectNode services(int count) {
        ObjectNode file = JsonNodeFactory.instance.objectNode();
        ArrayNode services = file.putArray("services");
        for (int i = 0; i < count; i++) {
            ObjectNode service = services.addObject()
                    .put("name", "s" + i)
                    .put("port", 1L + random.nextInt(65535))
                    .put("enable_tag_override", random.nextBoolean());
            ArrayNode tags = service.putArray("tags");
            IntStream.rangeClosed(0, random.nextInt(4)).forEach(tag -> tags.add(text()));
            service.putArray("meta").addObject().put("a-b", text()).put("C_1", text());
            service.putArray("tagged_addresses")
                    .addObject()
                    .putArray("wan")
                    .addObject()
                    .put("address", "127.0.0.9");
        }
        return file;
    }

    String write(JsonNode file) {
        return items(file).replace("\n", one("\n", "\r\n"));
    }

    private String text() {
        return random.ints(1 + random.nextInt(5), 0, PIECES.size())
                        .mapToObj(PIECES::get)
                        .collect(joining())
                + one("", "", "\n");
    }

    private String items(JsonNode object) {
        return object.propertyStream()
                .map(pair -> item(one(pair.getKey(), '"' + pair.getKey() + '"'), pair.getValue()))
                .collect(joining());
    }

    private String item(String key, JsonNode value) {
        String start = gap() + key + gap();
        String end = gap() + one("", ",");
        if (value.isArray() && value.size() > 1 && random.nextBoolean()) {
            return value.valueStream()
                    .map(part -> item(key, JsonNodeFactory.instance.arrayNode().add(part)))
                    .collect(joining());
        }
        if (value.size() == 1 && value.path(0).isObject() && random.nextInt(4) > 0) {
            JsonNode block = value.get(0);
            return block.has("wan") && random.nextBoolean()
                    ? start + "\"wan\" " + value(block.at("/wan/0")) + end
                    : start + one("", "=") + value(block) + end;
        }
        String replaced = value.isNumber() ? one("", key + " = 1 ") : "";
        return " " + replaced + start + "=" + gap() + value(value) + end;
    }

    private String value(JsonNode value) {
        if (value.isObject()) {
            return "{" + items(value) + gap() + "}";
        }
        if (value.isArray()) {
            return value.valueStream().map(this::value).collect(joining("," + gap(), "[" + gap(), one("]", ",\n]")));
        }
        if (value.isNumber()) {
            return one("%d", "%d", "0x%x", "0%o").formatted(value.asLong());
        }
        return value.isBoolean() ? value.asText() : literal(value.asText());
    }

    private String literal(String text) {
        if (text.endsWith("\n") && random.nextBoolean()) {
            String indent = one("", "  ", "\t");
            return (indent.isEmpty() ? "<<END\n" : "<<-END\n") + indent + text.replace("\n", "\n" + indent) + "END\n";
        }
        // Within ${ and }, an escape would stay as it is written.
        return text.matches("(?s)[^$]*\\$\\{a}[^$]*") && random.nextBoolean()
                ? '"' + escaped(text.substring(0, text.indexOf('$'))) + "${a}"
                        + escaped(text.substring(text.indexOf('$') + 4)) + '"'
                : '"' + escaped(text) + '"';
    }

    private String escaped(String text) {
        return text.codePoints().mapToObj(this::escaped).collect(joining());
    }

    private String escaped(int code) {
        String character = Character.toString(code);
        int special = "\"\\\n\t\7".indexOf(code);
        if (code != '$' && random.nextInt(4) > 0) {
            return special < 0 ? character : "\\" + "\"\\nta".charAt(special);
        }
        String ofByte = one("\\x%02x", "\\%03o");
        return one(
                (code > 0xffff ? "\\U%08X" : "\\u%04x").formatted(code),
                Bytes.asList(character.getBytes(UTF_8)).stream()
                        .map(ofByte::formatted)
                        .collect(joining()));
    }

    private String gap() {
        return one(" ", " ", "\n", "\t", " # a \"b {\n", " // }\n", " /* x = \"\n */ ");
    }

    private String one(String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
