package dev.allocsync.e2e.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Table;
import com.google.common.collect.Tables;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** The figures beside the rivals, as a table for the docs. */
final class Comparison {
    private final Table<String, Contender, String> cells =
            Tables.newCustomTable(new LinkedHashMap<>(), () -> new EnumMap<>(Contender.class));

    void put(String row, Contender who, String cell) {
        System.out.println("| " + row + " | " + who + " | " + cell + " |");
        cells.put(row, who, cell);
    }

    /** The job is the syncer's kind, and consul-esm does not do it. */
    void notForEsm(String row) {
        cells.put(row, Contender.ESM, "registers nothing");
        cells.put(row, Contender.TUNED_ESM, "registers nothing");
    }

    /** The job is consul-esm's kind, and the syncer does not do it. */
    void notForSyncer(String row) {
        cells.put(row, Contender.SYNCER, "probes nothing");
        cells.put(row, Contender.TUNED_SYNCER, "probes nothing");
    }

    @Override
    public String toString() {
        if (cells.isEmpty()) {
            return "";
        }
        StringBuilder table = new StringBuilder("\n|" + line(Contender::toString))
                .append("|---".repeat(Contender.values().length + 1))
                .append("|\n");
        for (Map.Entry<String, Map<Contender, String>> row : cells.rowMap().entrySet()) {
            table.append("| ")
                    .append(row.getKey())
                    .append(line(who -> row.getValue().getOrDefault(who, "not run")));
        }
        return table.toString();
    }

    private static String line(Function<Contender, String> cell) {
        return Stream.of(Contender.values()).map(cell).collect(joining(" | ", " | ", " |\n"));
    }
}
