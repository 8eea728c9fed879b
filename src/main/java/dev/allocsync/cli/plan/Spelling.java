package dev.allocsync.cli.plan;

import static java.util.Comparator.comparingInt;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the field that a misspelt one was meant to be. */
final class Spelling {
    private static final int MOST_EDITS = 2;

    private Spelling() {}

    static String advice(String given, List<String> known) {
        String plain = Ascii.toLowerCase(CharMatcher.anyOf("_-").removeFrom(Ascii.truncate(given, 100, "")));
        return known.stream()
                .filter(one -> edits(plain, Ascii.toLowerCase(one)) <= MOST_EDITS)
                .min(comparingInt(one -> edits(plain, Ascii.toLowerCase(one))))
                .map(nearest -> "did you mean " + nearest + "?")
                .orElse("the fields here are " + String.join(", ", known));
    }

    private static int edits(String from, String to) {
        int[] row = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 1; i <= from.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= to.length(); j++) {
                int replaced = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[to.length()];
    }
}
