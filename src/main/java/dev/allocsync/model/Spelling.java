package dev.allocsync.model;

import static java.util.Comparator.comparingInt;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.Collection;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds the known word that a mistyped one stands for. Case, hyphens and underscores do not count. */
public final class Spelling {
    private static final int MOST_EDITS = 2;

    private Spelling() {}

    public static Optional<String> meantBy(String given, Collection<String> known) {
        String plain = plain(Ascii.truncate(given, 100, ""));
        return known.stream()
                .filter(one -> edits(plain, plain(one)) <= MOST_EDITS)
                .min(comparingInt(one -> edits(plain, plain(one))));
    }

    private static String plain(String word) {
        return Ascii.toLowerCase(CharMatcher.anyOf("_-").removeFrom(word));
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
