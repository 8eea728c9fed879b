package dev.allocsync.cli.check;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonValue;
import com.google.common.base.Ascii;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** What was found of one item. Its JSON is a public format. */
record Finding(Result result, String message, List<String> cures) {
    enum Result {
        OK,
        /** It may be meant, or it could not be told. */
        WARNING,
        FAILED,
        /** It depends on an item that has failed. */
        SKIPPED;

        @JsonValue
        String word() {
            return Ascii.toLowerCase(name());
        }
    }

    static Finding ok(String message) {
        return new Finding(Result.OK, message, List.of());
    }

    static Finding warning(String message, String... cures) {
        return new Finding(Result.WARNING, message, List.of(cures));
    }

    static Finding failed(String message, String... cures) {
        return new Finding(Result.FAILED, message, List.of(cures));
    }

    static Finding skipped(String message) {
        return new Finding(Result.SKIPPED, message, List.of());
    }

    /** One finding with the worst result of several. */
    static Finding of(List<Finding> parts) {
        Result worst = parts.stream()
                .map(Finding::result)
                .max(Comparator.naturalOrder())
                .orElseThrow();
        return new Finding(
                worst,
                parts.stream().map(Finding::message).collect(joining("; ")),
                parts.stream().flatMap(part -> part.cures().stream()).distinct().toList());
    }

    Finding withCures(Stream<String> more) {
        return new Finding(result, message, Stream.concat(cures.stream(), more).toList());
    }

    static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
