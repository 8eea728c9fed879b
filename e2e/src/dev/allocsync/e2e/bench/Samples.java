package dev.allocsync.e2e.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Times in milliseconds, sorted. */
record Samples(List<Double> millis) {
    interface Trial {
        /** Returns how long the measured part took. */
        Duration run(int round) throws Exception;
    }

    static Samples of(int warmUps, int count, Trial trial) throws Exception {
        List<Duration> times = new ArrayList<>();
        for (int round = 0; round < warmUps + count; round++) {
            times.add(trial.run(round));
        }
        return of(times.subList(warmUps, times.size()));
    }

    static Samples of(List<Duration> times) {
        return new Samples(
                times.stream().map(time -> time.toNanos() / 1e6).sorted().toList());
    }

    double slowest() {
        return millis.get(millis.size() - 1);
    }

    double percentile(int percent) {
        return millis.get(millis.size() * percent / 100);
    }

    double median() {
        return millis.get(millis.size() / 2);
    }

    static String format(double millis) {
        return millis < 1000
                ? String.format(Locale.ROOT, millis < 100 ? "%.1f ms" : "%.0f ms", millis)
                : String.format(Locale.ROOT, "%.2f s", millis / 1000);
    }

    @Override
    public String toString() {
        return "%s (%s to %s, n=%d)"
                .formatted(format(median()), format(millis.get(0)), format(slowest()), millis.size());
    }
}
