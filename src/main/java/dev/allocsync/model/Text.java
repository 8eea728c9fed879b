package dev.allocsync.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Throwables;

/** Users' and servers' text, made fit for a message. */
public final class Text {
    /** What breaks a line, commands a terminal, or changes the direction in which a line reads. */
    public static final CharMatcher CONTROLS = CharMatcher.javaIsoControl()
            .or(CharMatcher.inRange('\u2028', '\u202e'))
            .or(CharMatcher.inRange('\u2066', '\u206f'))
            .or(CharMatcher.anyOf("\u061c\u200e\u200f"));

    private Text() {}

    public static String quote(String text) {
        return '"' + oneLine(cut(text, 100)) + '"';
    }

    /** With one space for each run of {@link #CONTROLS}. */
    public static String oneLine(String text) {
        return CONTROLS.collapseFrom(text, ' ');
    }

    /** At most that many bytes of UTF-8, ending in dots if anything was cut. */
    public static String cut(String text, int maxBytes) {
        byte[] bytes = text.getBytes(UTF_8);
        if (bytes.length <= maxBytes) {
            return text;
        }
        int end = maxBytes - 3;
        while (end > 0 && (bytes[end] & 0xc0) == 0x80) {
            end--;
        }
        return new String(bytes, 0, end, UTF_8) + "...";
    }

    /** The first words of a cause, for people: its message, else the name of its class. */
    public static String causeOf(Throwable failure) {
        Throwable root = Throwables.getRootCause(failure);
        return oneLine(requireNonNullElse(root.getMessage(), root.getClass().getSimpleName()));
    }
}
