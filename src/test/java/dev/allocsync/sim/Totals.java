package dev.allocsync.sim;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import java.util.Arrays;
import java.util.Locale;

/** How much one seed or many have checked, and how much they have excused. */
final class Totals {
    private final Multiset<Excuse> excused = EnumMultiset.create(Excuse.class);
    private int inTime;
    private int late;

    /** A dead instance has stopped passing. */
    void stoppedPassing(boolean isInTime) {
        inTime += isInTime ? 1 : 0;
        late += isInTime ? 0 : 1;
    }

    void excused(Excuse excuse) {
        excused.add(excuse);
    }

    synchronized void add(Totals other) {
        excused.addAll(other.excused);
        inTime += other.inTime;
        late += other.late;
    }

    @Override
    public synchronized String toString() {
        return Arrays.stream(Excuse.values())
                .map(excuse -> String.format(Locale.ROOT, "%8d %s", excused.count(excuse), excuse))
                .collect(joining(
                        "\n",
                        inTime + " dead instances stopped passing within their bound, and " + late
                                + " later. Lapses excused:\n",
                        ""));
    }
}
