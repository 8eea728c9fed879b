package dev.allocsync.e2e.rig;

import com.google.common.base.Preconditions;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A page under docs/, for tests that run what it tells users to. */
public record Manual(String text) {
    public static Manual page(String name) {
        return new Manual(Io.read(Path.of("docs", name)));
    }

    /** The rules of a policy of acls.md, for this cluster id. */
    public static String policy(String heading, String clusterId) {
        return page("acls.md")
                .block(heading, "hcl")
                .replaceFirst("#.*\n", "")
                .replace("allocsync-main", "allocsync-" + clusterId);
    }

    /** The first code block in this language below the heading. */
    public String block(String heading, String language) {
        Matcher block = Pattern.compile("(?ms)^#+ " + Pattern.quote(heading) + "$.*?^```" + language + "\n(.*?)^```")
                .matcher(text);
        Preconditions.checkState(block.find(), "No %s block under the heading %s", language, heading);
        return block.group(1);
    }
}
