package dev.allocsync.cli.files;

import com.google.common.collect.Iterables;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.model.Text;
import java.util.Iterator;
import java.util.List;
import picocli.CommandLine.Option;

/** The flag that chooses between text and JSON. */
public final class OutputFormat {
    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            completionCandidates = Formats.class,
            description = "text or json. Default: text.")
    private String format = "text";

    static final class Formats implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return List.of("text", "json").iterator();
        }
    }

    /** @throws BadSetting if it is neither */
    public boolean isJson() {
        if (!Iterables.contains(new Formats(), format)) {
            throw new BadSetting("--output: " + Text.quote(format) + " is not one of text, json");
        }
        return format.equals("json");
    }
}
