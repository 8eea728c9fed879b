package dev.allocsync.cli.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HclReaderTest {
    @Test
    void everySpellingGivesTheSameTree() throws Exception {
        for (int seed = 0; seed < 300; seed++) {
            HclSamples samples = new HclSamples(seed);
            JsonNode services = samples.services(2);
            String text = samples.write(services);

            assertThat(HclReader.isMeant(text)).as(text).isTrue();
            assertThat(HclReader.read(text).tree()).as(text).isEqualTo(services);
        }
    }

    @Test
    void aDamagedFileIsReadOrRefusedWithOneOfItsLines() {
        Random random = new Random(1);
        for (int seed = 0; seed < 1000; seed++) {
            HclSamples samples = new HclSamples(seed);
            StringBuilder text = new StringBuilder(samples.write(samples.services(1)));
            int at = random.nextInt(text.length());
            text.replace(at, at + random.nextInt(9), "" + "\"\\{}[]<$/*9=".charAt(random.nextInt(12)));

            Throwable refusal = catchThrowable(() -> HclReader.read(text.toString()));

            if (refusal != null) {
                assertThat(refusal)
                        .as("%s", text)
                        .isInstanceOfSatisfying(
                                UnreadableFile.class,
                                unreadable -> assertThat((long) unreadable.line())
                                        .isBetween(1L, text.toString().lines().count() + 1));
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a {~ b = "s3cret~}        | 2 | a text has no closing quote
            a {~ b = s3cret~}         | 2 | expected a value, such as a text in double quotes, and found a word without quotes
            a = “s3cret”              | 1 | found the character U+201C
            a {~ b: "s3cret"~}        | 2 | expected = or { after a key, and found :
            a {~ b = 1~               | 3 | the } that closes the block of line 1, and found the end of the file
            a = 1~}                   | 2 | expected a key, and found }
            a = ["s3cret" "b"]        | 1 | expected a comma or ]
            a = "C:\\s3cret"          | 1 | a backslash starts no escape
            a = "${s3cret"            | 1 | a ${ has no closing brace
            ~a = <<END~s3cret~        | 2 | has no line with its closing word
            a = <<END ~s3cret~END     | 1 | the end of the line with no space
            a = 1 /* s3cret           | 1 | a comment has no closing */
            a = 080                   | 1 | starts with 0 and is not octal
            a = "s3cret"~a = ["b"]    | 2 | the key "a" has values of two kinds
            """)
    void aRefusalNamesTheLineAndTheCauseButNoValue(String text, int line, String cause) {
        assertThatThrownBy(() -> HclReader.read(text.replace('~', '\n')))
                .hasMessageContaining(cause)
                .hasMessageNotContaining("s3cret")
                .isInstanceOfSatisfying(
                        UnreadableFile.class,
                        refusal -> assertThat(refusal.line()).isEqualTo(line));
    }

    @ParameterizedTest
    @ValueSource(strings = {"[", "{a=", "{a b "})
    void nestingHasALimit(String opening) {
        assertThatThrownBy(() -> HclReader.read("a = " + opening.repeat(100_000)))
                .hasMessage("is nested more than 100 deep");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{\"a\": 1}", "// a\n{}", "[1]", "service: {a: b}", "\"a\": {}", "---\na: b", "", "# a = 1"})
    void jsonAndYamlAreNotTakenForIt(String text) {
        assertThat(HclReader.isMeant(text)).isFalse();
    }
}
