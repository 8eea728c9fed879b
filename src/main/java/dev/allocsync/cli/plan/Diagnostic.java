package dev.allocsync.cli.plan;

import static java.util.stream.Collectors.joining;

import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.model.Text;
import java.util.stream.Stream;

/**
 * An error or a warning.
 *
 * @param line where the document starts, or where reading failed; 0 if there is none
 * @param resource {@code namespace/name}; empty if it is about the file
 * @param field from within {@code spec}, as in a workload's status
 */
public record Diagnostic(String file, int line, String resource, String field, String message) {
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

    @Override
    public String toString() {
        return Text.oneLine(Stream.of(line > 0 ? file + ":" + line : file, resource, field, message)
                .filter(part -> !part.isEmpty())
                .collect(joining(": ")));
    }
}
