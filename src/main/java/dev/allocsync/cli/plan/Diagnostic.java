package dev.allocsync.cli.plan;

import static java.util.stream.Collectors.joining;

import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.model.Text;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An error or a warning.
 *
 * @param line that of the field, or where reading failed; 0 if there is none
 * @param resource {@code namespace/name}, after the word Service for one of those; empty if it is about the file
 * @param field from within {@code spec}, as in a workload's status
 */
public record Diagnostic(String file, int line, String resource, String field, String message) {
    private static final Pattern FIELD_AND_CAUSE = Pattern.compile("(?s)(\\S+): (.*)");

    public Diagnostic {
        message = Text.oneLine(message);
    }

    public static Diagnostic of(String file, UnreadableFile unreadable) {
        return new Diagnostic(file, unreadable.line(), "", "", unreadable.cause());
    }

    static Diagnostic general(String message) {
        return at("", message);
    }

    /** Not yet placed in a file. */
    static Diagnostic at(String field, String message) {
        return new Diagnostic("", 0, "", field, message);
    }

    /** From a message as a status has it, which starts with its field if it has one. */
    static Diagnostic parse(String status) {
        Matcher parts = FIELD_AND_CAUSE.matcher(status);
        return parts.matches() ? at(parts.group(1), parts.group(2)) : general(status);
    }

    @Override
    public String toString() {
        return Text.oneLine(Stream.of(line > 0 ? file + ":" + line : file, resource, field, message)
                .filter(part -> !part.isEmpty())
                .collect(joining(": ")));
    }
}
