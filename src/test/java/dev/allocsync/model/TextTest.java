package dev.allocsync.model;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextTest {
    @ParameterizedTest
    @ValueSource(
            ints = {
                0, 0x07, 0x08, 0x0a, 0x0b, 0x0d, 0x1b, 0x7f, 0x85, 0x9b, 0x9d, 0x61c, 0x200e, 0x200f, 0x2028, 0x2029,
                0x202a, 0x202d, 0x202e, 0x2066, 0x2069
            })
    void aControlBecomesASpace(int control) {
        String text = "a" + Character.toString(control).repeat(2) + "b";

        assertThat(Text.oneLine(text)).isEqualTo("a b");
        assertThat(Text.quote(text)).isEqualTo("\"a b\"");
        assertThat(Text.causeOf(new IllegalStateException(text))).isEqualTo("a b");
    }

    @Test
    void everyScriptStays() {
        String text = "größe  数据库 שלום می\u200cخواهم 👩\u200d💻";

        assertThat(Text.oneLine(text)).isEqualTo(text);
    }
}
