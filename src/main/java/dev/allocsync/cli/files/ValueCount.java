package dev.allocsync.cli.files;

import java.util.BitSet;

/**
 * Counts the values of a YAML text by its punctuation, in a small part of the time that the parser needs. It leaves out
 * comments, quoted text and blocks of text. It often counts too few, so the parser counts again.
 */
final class ValueCount {
    private final String text;
    /** Of the open brackets, by depth, whether each is a list's. */
    private final BitSet lists = new BitSet();

    private int depth;
    private int at;
    private int values;
    /** Whether a value may start here. Within one, quotes and brackets are plain text. */
    private boolean atStart = true;

    private ValueCount(String text) {
        this.text = text;
    }

    /** The line on which the count passes the limit; 0 if it does not. */
    static int linePassing(String text, int limit) {
        ValueCount count = new ValueCount(text);
        while (count.at < text.length() && count.values <= limit) {
            count.step();
        }
        return count.values <= limit
                ? 0
                : 1
                        + (int) text.chars()
                                .limit(count.at - 1L)
                                .filter(c -> c == '\n')
                                .count();
    }

    private void step() {
        char c = text.charAt(at++);
        if (c <= ' ') {
            atStart |= c == '\n' || c == '\r';
        } else if (c == '#' && isBlank(at - 2)) {
            at = endOfLine(at);
        } else if (c == ':' && isBlank(at)) {
            values += 2;
            atStart = true;
        } else if (depth > 0 && (c == ',' || c == ']' || c == '}')) {
            values += c == ',' && lists.get(depth) ? 1 : 0;
            depth -= c == ',' ? 0 : 1;
            atStart = c == ',';
        } else if (atStart) {
            start(c);
        }
    }

    private void start(char c) {
        if (c == '-' && isBlank(at)) {
            values++;
        } else if (c == '[' || c == '{') {
            lists.set(++depth, c == '[');
        } else if (c == '&' || c == '!') {
            while (!isBlank(at)) {
                at++;
            }
        } else if (c == '|' || c == '>') {
            skipBlock();
        } else {
            atStart = false;
            if (c == '"' || c == '\'') {
                skipQuoted(c);
            }
        }
    }

    private void skipQuoted(char quote) {
        while (at < text.length()) {
            char c = text.charAt(at++);
            if (quote == '"' ? c == '\\' : c == quote && text.startsWith("'", at)) {
                at++;
            } else if (c == quote) {
                return;
            }
        }
    }

    /** Passes the lines that are empty, or indented as far as the block's first. */
    private void skipBlock() {
        int indent = 0;
        for (at = endOfLine(at); at < text.length(); at = endOfLine(at + 1)) {
            int first = at + 1;
            while (text.startsWith(" ", first)) {
                first++;
            }
            if (first < endOfLine(first)) {
                indent = indent == 0 ? Math.max(1, first - at - 1) : indent;
                if (first - at - 1 < indent) {
                    return;
                }
            }
        }
    }

    private int endOfLine(int from) {
        int end = from;
        while (end < text.length() && text.charAt(end) != '\n' && text.charAt(end) != '\r') {
            end++;
        }
        return end;
    }

    private boolean isBlank(int index) {
        return index < 0 || index >= text.length() || text.charAt(index) <= ' ';
    }
}
