package dev.allocsync.cli.importer.nomad;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.Set;

/** Makes Nomad's names legal in Kubernetes. */
final class Names {
    static final int LABEL_LENGTH = 63;

    private static final CharMatcher LEGAL = CharMatcher.inRange('a', 'z').or(CharMatcher.inRange('0', '9'));

    private Names() {}

    /** Lower-case letters, digits and single inner hyphens. */
    static String legal(String name, int longest) {
        String words = LEGAL.negate().trimAndCollapseFrom(Ascii.toLowerCase(name), '-');
        return words.isEmpty() ? "x" : CharMatcher.is('-').trimTrailingFrom(Ascii.truncate(words, longest, ""));
    }

    /** A legal name that is not yet taken, and then is. */
    static String claim(String name, int longest, Set<String> taken) {
        String free = legal(name, longest);
        for (int ordinal = 2; !taken.add(free); ordinal++) {
            String suffix = "-" + ordinal;
            free = legal(name, longest - suffix.length()) + suffix;
        }
        return free;
    }
}
