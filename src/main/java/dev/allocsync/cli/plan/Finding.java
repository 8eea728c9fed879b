package dev.allocsync.cli.plan;

import static java.util.stream.Collectors.joining;

import dev.allocsync.cli.files.Unreadable;
import dev.allocsync.model.Text;
import java.util.stream.Stream;

/**
 * An error or a warning.
 *
 * @param line where the document starts, or where reading failed; 0 if there is none
 * @param resource {@code namespace/name}; empty if the finding is about the file
 * @param field from within {@code spec}, as in a workload's status
 */
public record Finding(String file, int line, String resource, String field, String message) {
    public static Finding of(String file, Unreadable unreadable) {
        return new Finding(file, unreadable.line(), "", "", unreadable.cause());
    }

    static Finding general(String message) {
        return new Finding("", 0, "", "", message);
    }

    @Override
    public String toString() {
        return Text.oneLine(Stream.of(line > 0 ? file + ":" + line : file, resource, field, message)
                .filter(part -> !part.isEmpty())
                .collect(joining(": ")));
    }
}
