package dev.allocsync.cli.importer.output;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import dev.allocsync.model.Text;
import java.util.Set;

/** Makes Nomad's and Consul's names legal in a workload. */
public final class Names {
    public static final int LABEL_LENGTH = 63;

    private static final CharMatcher LEGAL = CharMatcher.inRange('a', 'z').or(CharMatcher.inRange('0', '9'));

    private Names() {}

    /** Lower-case letters, digits and single inner hyphens. */
    public static String legal(String name, int longest) {
        String words = LEGAL.negate().trimAndCollapseFrom(Ascii.toLowerCase(name), '-');
        return words.isEmpty() ? "x" : CharMatcher.is('-').trimTrailingFrom(Ascii.truncate(words, longest, ""));
    }

    /** A legal name that is not yet taken, and then is. */
    public static String claim(String name, int longest, Set<String> taken) {
        String free = legal(name, longest);
        for (int ordinal = 2; !taken.add(free); ordinal++) {
            String suffix = "-" + ordinal;
            free = legal(name, longest - suffix.length()) + suffix;
        }
        return free;
    }

    /** @param taken the names of the service's checks so far */
    public static String claimForCheck(String name, Set<String> taken, Notes notes) {
        String free = name;
        for (int ordinal = 2; !taken.add(free); ordinal++) {
            free = name + " " + ordinal;
        }
        if (!free.equals(name)) {
            notes.add("renamed to " + Text.quote(free) + ", since a service's checks need distinct names");
        }
        return free;
    }
}
