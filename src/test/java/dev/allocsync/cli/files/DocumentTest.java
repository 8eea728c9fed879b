package dev.allocsync.cli.files;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.io.ByteSource;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DocumentTest {
    private static final String PLAIN = "kind: A\ntags: [zürich, 😀]\ntext: |\n  one\n  two\n";
    private static final String TREE = "{\"kind\":\"A\",\"tags\":[\"zürich\",\"😀\"],\"text\":\"one\\ntwo\\n\"}";

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"})
    void aByteOrderMarkAndCrlfChangeNothing(String encoding) throws Exception {
        for (String text : List.of(PLAIN, TREE + "\n")) {
            assertThat(trees(source(("\uFEFF" + text.replace("\n", "\r\n")).getBytes(encoding))
                            .text()))
                    .containsExactly(TREE);
        }
    }

    @Test
    void otherEncodingsAreRefusedNotGuessed() {
        for (Charset encoding : List.of(StandardCharsets.ISO_8859_1, StandardCharsets.UTF_16LE)) {
            for (String text : List.of(PLAIN, "kind: \u00fc")) {
                assertThatThrownBy(() -> trees(source(text.getBytes(encoding)).text()))
                        .hasMessageContaining("save it as UTF-8");
            }
        }
    }

    @Test
    void commentsEmptyDocumentsAndListsAreSeenThrough() throws Exception {
        assertThat(trees("# head\n---\n---\n# nothing\n---\n" + PLAIN
                        + "...\n---\nkind: List\nitems:\n- {kind: B}\n- kind: AList\n  items: [{kind: C}]\n---\n"))
                .containsExactly(TREE, "{\"kind\":\"B\"}", "{\"kind\":\"C\"}");
        assertThat(trees("{\n\t\"kind\": \"A\"\n}\n{\"kind\": \"B\"}")).hasSize(2);
        assertThat(trees("{kind: A} # flow style\n---\n{kind: B}")).hasSize(2);
        assertThat(trees("a:\tb\t# a tab\nc: [d,\te]\t\n")).containsExactly("{\"a\":\"b\",\"c\":[\"d\",\"e\"]}");
    }

    @Test
    void jsonDocumentsNeedNoSeparator() throws Exception {
        assertThat(Document.parse("{\"a\":\"}{\"}{\"b\":[{}]}\n\n[1][2]\n{\n}"))
                .map(document -> document.line() + " " + document.tree())
                .containsExactly("1 {\"a\":\"}{\"}", "1 {\"b\":[{}]}", "3 [1]", "3 [2]", "4 {}");
        assertUnreadable("[\n{\"a\": 1}\n{\"a\": 2}]", 3, "expected ',' or ']'");
        assertUnreadable("a: {b: 1} {c: 2}", 1, "is not valid YAML");
    }

    @Test
    void jsonOnOneLongLineIsRead() throws Exception {
        String item = "\"" + "x".repeat(1000) + "\",";
        assertThat(Document.parse("[" + item.repeat(5000) + "0]").get(0).tree()).hasSize(5001);
    }

    @Test
    void scalarsAndMergesAreReadAsKubectlDoes() throws Exception {
        assertThat(trees("[y, No, 'no', ~, 010, 0x1F, 1_000, 80.0, 1.10, 1e3, 1.2.3, 1:30, 2024-01-02, !!str 5]"))
                .containsExactly(
                        "[true,false,\"no\",null,8,31,1000,80,1.1,1000,\"1.2.3\",\"1:30\",\"2024-01-02\",\"5\"]");
        assertThat(trees("[80.0, 1e3, 1.5, 1e10]")).containsExactly("[80,1000,1.5,1.0E10]");
        assertThat(trees("- &a {p: 1, q: 1}\n- {<<: *a, q: 2}\n- {q: 2, <<: *a}"))
                .containsExactly("[{\"p\":1,\"q\":1},{\"p\":1,\"q\":2},{\"q\":1,\"p\":1}]");
    }

    @Test
    void aLongFileKeepsEveryCharacter() throws Exception {
        for (String padding : List.of("", "x")) {
            String text = padding + "😀".repeat(100_000);
            assertThat(Document.parse("a: " + text).get(0).tree().get("a").asText())
                    .isEqualTo(text);
        }
    }

    @Test
    void aSyntaxErrorHasItsLine() {
        assertUnreadable("a: 1\nb: [\nc: 2\n", 4, "is not valid YAML");
        assertUnreadable("{\n\"a\": 1\n\"b\": 2}", 3, "is not valid YAML or JSON: expected ',' or '}'");
        assertUnreadable("a: 1\nb: {{ .Values.b }}\n", 2, "render it first");
        assertUnreadable("a: 1\nb: \u001b\n", 2, "U+001B");
        assertUnreadable("a:\n\tb: 1\n", 2, "for indentation");
        assertUnreadable("a:\u00a01\nb: 2\n", 2, "line 1 has a no-break space");
        assertUnreadable("// note\n{\n\"a\": 1}", 3, "line 1 has what looks like a comment");
        assertUnreadable("a: &a [*a]", 1, "no finished anchor");
    }

    @Test
    void inputWithoutBoundIsRefused() {
        assertUnreadable("[".repeat(100_000), 1, "nested more than 200 deep");
        assertUnreadable("a: " + "[".repeat(100_000), 1, "nested more than 200 deep");
        assertUnreadable(
                aliases(30, "[*a%1$d, *a%1$d, *a%1$d, *a%1$d, *a%1$d, *a%1$d, *a%1$d, *a%1$d, *a%1$d, *a%1$d]"),
                8,
                "aliases expand");
        assertUnreadable(aliases(300, "[*a%d]"), 200, "nested more than 200 deep");
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return 0;
            }

            @Override
            public int read(byte[] into, int from, int length) {
                return length;
            }
        };
        assertThatThrownBy(InputFile.of("-", endless)::text).hasMessageContaining("larger than 64 MiB");
    }

    @Test
    void aFieldHasItsLine() throws Exception {
        Document yaml = Document.parse("""
         kind: List
         items:
           - &base
             a.b: 1
           - list:
               - x
               - deep:
                   er: 1
             <<: *base
         """).get(1);
        assertThat(Stream.of("", "list[0]", "list[1].deep.er", "list[1].deep.missing", "list[7]", "list[", "a.b")
                        .map(yaml::lineOf))
                .containsExactly(5, 6, 8, 7, 5, 5, 4);
        Document json = Document.parse("\n{\n\"a\": [\n1,\n{\n\"b\":\n2}]}").get(0);
        assertThat(Stream.of("", "a", "a[0]", "a[1]", "a[1].b").map(json::lineOf))
                .containsExactly(2, 3, 4, 5, 6);
    }

    /** Building the tree would stop at the missing anchor that each has, so it did not get that far. */
    @Test
    void inputPastALimitIsRefusedBeforeItsTreeIsBuilt() throws Exception {
        assertUnreadable("- *missing\n" + "- [a, b, c, d]\n".repeat(800_000), 800_001, "more than 4 million values");
        String allocations = "  - {name: %s}\n".formatted("x".repeat(100)).repeat(40_000);
        assertUnreadable(
                "---\nkind: ConsulWorkload\nspec:\n" + allocations + "a: *missing", 2, "larger than the 1.5 MiB");
        assertUnreadable(
                "{\"kind\": \"ConsulWorkload\", \"spec\": [" + "1234567, ".repeat(400_000) + "*missing]}",
                1,
                "larger than the 1.5 MiB");
        assertThat(Document.parse("kind: Other\nspec:\n" + allocations)).hasSize(1);
    }

    @Test
    void writtenJsonKeepsControlsAndShowsNone() throws Exception {
        String text = "größe\n\033\u009b\u202e";
        String json = JsonWriter.write(new Document.RepeatedKey(JsonNodeFactory.instance.nullNode(), text, 1));
        assertThat(json).contains("größe\\n\\u001B\\u009B\\u202E");
        assertThat(Document.parse(json).get(0).tree().get("key").asText()).isEqualTo(text);
    }

    @Test
    void aFolderGivesItsManifestsAtAnyDepth(@TempDir Path folder) throws IOException {
        for (String name : List.of("b.yaml", "a/c.YML", "a/d.json", "README.md", ".git/e.yaml", "._b.yaml")) {
            Files.createDirectories(folder.resolve(name).getParent());
            Files.createFile(folder.resolve(name));
        }
        Files.createSymbolicLink(folder.resolve("a/loop"), folder);
        assertThat(InputFile.inFolder(folder))
                .map(source -> folder.relativize(Path.of(source.name())).toString())
                .containsExactly("a/c.YML", "a/d.json", "b.yaml");
    }

    @Test
    void whatIsWrittenReadsBackTheSame() throws Exception {
        List<String> parts = List.of(
                "y",
                "No",
                "0",
                "8",
                "_",
                ".",
                "e",
                "x",
                ":",
                " ",
                "#",
                "\n",
                "\t",
                "-",
                "~",
                "<<",
                "*",
                "\"",
                "'",
                "\\",
                "ü",
                "😀",
                "{",
                "\u0085",
                "\u00a0",
                "\u202e",
                "\ufeff",
                "\udb40\udc41",
                "生");
        Random random = new Random(1);
        for (int i = 0; i < 2000; i++) {
            String text = random.ints(random.nextInt(4), 0, parts.size())
                    .mapToObj(parts::get)
                    .collect(joining());
            ObjectNode tree = JsonNodeFactory.instance
                    .objectNode()
                    .put(text, text)
                    .put("number", i)
                    .put("flag", true);
            assertThat(Document.parse(YamlWriter.write(tree)).get(0).tree()).isEqualTo(tree);
        }
    }

    @Test
    void textThatAnyReaderWouldMistakeIsWrittenInQuotes() {
        ArrayNode texts = JsonNodeFactory.instance.arrayNode();
        Stream.of("web", "10s", "192.0.2.1:80", "no", "1.10", ".inf", "12:30", "2024-01-02")
                .forEach(texts::add);
        assertThat(YamlWriter.write(texts).lines().map(line -> line.strip().substring(2)))
                .containsExactly(
                        "web", "10s", "192.0.2.1:80", "\"no\"", "\"1.10\"", "'.inf'", "'12:30'", "'2024-01-02'");
    }

    @Test
    void lettersOfAnyScriptAreWrittenAsTheyAreAndWhatCannotBeSeenIsEscaped() {
        ArrayNode texts = JsonNodeFactory.instance.arrayNode();
        Stream.of("生产环境", "Zoë", "😀", "ü\u202e\u200b\033").forEach(texts::add);

        assertThat(YamlWriter.write(texts).lines().map(line -> line.strip().substring(2)))
                .containsExactly("生产环境", "Zoë", "😀", "\"ü\\u202E\\u200B\\e\"");
    }

    private static String aliases(int levels, String format) {
        return "a0: &a0 x\n"
                + IntStream.range(0, levels)
                        .mapToObj(i -> "a" + (i + 1) + ": &a" + (i + 1) + " " + format.formatted(i) + "\n")
                        .collect(joining());
    }

    private static void assertUnreadable(String text, int line, String cause) {
        assertThatThrownBy(() -> Document.parse(text))
                .hasMessageContaining(cause)
                .isInstanceOfSatisfying(
                        UnreadableFile.class, e -> assertThat(e.line()).isEqualTo(line));
    }

    private static InputFile source(byte[] bytes) {
        return new InputFile("file", ByteSource.wrap(bytes));
    }

    private static List<String> trees(String text) throws UnreadableFile {
        return Document.parse(text).stream()
                .map(document -> document.tree().toString())
                .toList();
    }
}
