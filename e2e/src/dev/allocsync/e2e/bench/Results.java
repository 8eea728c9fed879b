package dev.allocsync.e2e.bench;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** Gathers the figures, and writes them as a table and a chart. */
final class Results {
    private static final Map<String, String> COLOURS =
            Map.of("allocsync", "#1f6feb", "Nomad", "#bf8700", "floor", "#8c959f");

    final Comparison comparison = new Comparison();

    private final Path folder;
    private final StringBuilder table = new StringBuilder("| job | who | result |\n|---|---|---|\n");
    private final StringBuilder ratios = new StringBuilder("\n| ratio | measured | goal, at most |\n|---|---|---|\n");
    private final Map<String, Map<String, Double>> times = new LinkedHashMap<>();

    Results(Path folder) {
        this.folder = folder;
    }

    void note(String job, String who, String result) {
        String row = "| " + job + " | " + who + " | " + result + " |\n";
        System.out.print(row);
        table.append(row);
    }

    void time(String job, String who, Samples samples) {
        note(job, who, samples.toString());
        times.computeIfAbsent(job, unused -> new LinkedHashMap<>()).put(who, samples.median());
    }

    void ratio(String what, double ratio, double goal) {
        ratios.append(String.format(
                Locale.ROOT, "| %s | %.2f | %.2f%s |\n", what, ratio, goal, ratio <= goal ? "" : ", MISSED"));
    }

    /** The operator's median in a job, to another contender's. */
    void ratio(String job, String other, double goal) {
        Map<String, Double> medians = requireNonNull(times.get(job));
        ratio(
                job + ", to " + other,
                requireNonNull(medians.get("allocsync")) / requireNonNull(medians.get(other)),
                goal);
    }

    /** The operator's medians in two jobs, if both have run. */
    void ratioOfJobs(String what, String job, String base, double goal) {
        Double above = times.getOrDefault(job, Map.of()).get("allocsync");
        Double below = times.getOrDefault(base, Map.of()).get("allocsync");
        if (above != null && below != null) {
            ratio(what, above / below, goal);
        }
    }

    /** What follows the single figures. */
    String summary() {
        return ratios.toString() + comparison;
    }

    void save() throws IOException {
        Files.writeString(folder.resolve("results.md"), table + summary());
        Files.writeString(folder.resolve("benchmark.svg"), chart());
    }

    /** The jobs that have a rival or a floor, each on a scale of its own. */
    private String chart() {
        StringBuilder marks = new StringBuilder();
        int y = 24;
        for (Map.Entry<String, Map<String, Double>> job :
                Maps.filterValues(times, bars -> bars.size() > 1).entrySet()) {
            marks.append("<text x='12' y='%d' font-weight='bold'>%s</text>\n".formatted(y, job.getKey()));
            double longest = Collections.max(job.getValue().values());
            for (Map.Entry<String, Double> bar : job.getValue().entrySet()) {
                y += 20;
                long width = Math.max(1, Math.round(440 * bar.getValue() / longest));
                marks.append(
                        "<text x='12' y='%d'>%s</text><rect x='90' y='%d' width='%d' height='14' fill='%s'/><text x='%d' y='%d'>%s</text>\n"
                                .formatted(
                                        y,
                                        bar.getKey(),
                                        y - 12,
                                        width,
                                        COLOURS.get(bar.getKey()),
                                        96 + width,
                                        y,
                                        Samples.format(bar.getValue())));
            }
            y += 32;
        }
        return "<svg xmlns='http://www.w3.org/2000/svg' width='620' height='%d' font-family='sans-serif' font-size='13'>\n"
                        .formatted(y - 16)
                + "<rect width='100%' height='100%' fill='white'/>\n" + marks + "</svg>\n";
    }
}
