package dev.allocsync.cli.status;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import dev.allocsync.cli.files.JsonWriter;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.model.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Set;

/**
 * Prints a reading once, or whenever it changes.
 *
 * @param warnings the reader adds to them. They come last, where a long table cannot push them off the screen
 */
record Screen(PrintWriter out, PrintWriter err, boolean isJson, Set<String> warnings) {
    private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(2);

    /** Each reading lists everything, so a watch of a large cluster rests for longer. */
    private static final int PAUSE_PER_READING = 4;

    /** @param tables empty if they have no row */
    record Reading(Record report, String tables, String ifNothing, boolean allFine) {}

    interface Reader {
        /** @throws BadSetting if it cannot tell */
        Reading read() throws IOException;
    }

    /** Returns whether all is fine. */
    boolean show(Reader reader) throws IOException {
        return showOnce(reader).allFine();
    }

    /** Goes on until nobody reads the output, and then returns whether all was fine. Only the first reading must succeed. */
    boolean watch(Reader reader) throws IOException, InterruptedException {
        Reading last = showOnce(reader);
        Duration took = Duration.ZERO;
        while (!out.checkError()) {
            Thread.sleep(Comparators.max(SHORTEST_PAUSE, took.multipliedBy(PAUSE_PER_READING))
                    .toMillis());
            Set<String> known = Set.copyOf(warnings);
            warnings.clear();
            Stopwatch reading = Stopwatch.createStarted();
            try {
                Reading next = reader.read();
                took = reading.elapsed();
                if (!next.report().equals(last.report())) {
                    out.print(isJson ? "" : "\n" + Instant.now().truncatedTo(ChronoUnit.SECONDS) + "\n");
                    print(next);
                }
                last = next;
            } catch (BadSetting failure) {
                warnings.add(String.valueOf(failure.getMessage()));
            }
            warn(Sets.difference(warnings, known));
        }
        return last.allFine();
    }

    private Reading showOnce(Reader reader) throws IOException {
        try {
            Reading reading = reader.read();
            print(reading);
            return reading;
        } finally {
            warn(warnings);
        }
    }

    private void print(Reading reading) throws IOException {
        String text = reading.tables().isEmpty() ? reading.ifNothing() + "\n" : reading.tables();
        out.print(isJson ? JsonWriter.write(reading.report()) : text);
        out.flush();
    }

    private void warn(Set<String> news) {
        news.forEach(warning -> err.println("warning: " + Text.oneLine(warning)));
    }
}
