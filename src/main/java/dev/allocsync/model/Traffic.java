package dev.allocsync.model;

import com.google.common.primitives.Ints;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How much traffic one allocation is to get, as its owner wrote it.
 *
 * @param maintenance why it is drained; empty if it is not
 * @param weight replaces {@code weights.passing} unless it is empty. It may be no number, which resolving reports
 */
public record Traffic(String maintenance, String weight) {
    public static final Traffic USUAL = new Traffic("", "");
    public static final String WEIGHT_ANNOTATION = "allocsync.dev/weight";
    public static final String MAINTENANCE_ANNOTATION = "allocsync.dev/maintenance";

    /** An annotation may have 256 KiB, and every instance repeats the reason. */
    private static final int MAX_BYTES = 2048;

    public static Traffic of(String maintenance, String weight) {
        Traffic traffic = new Traffic(Text.cut(maintenance.strip(), MAX_BYTES), Text.cut(weight.strip(), MAX_BYTES));
        return traffic.equals(USUAL) ? USUAL : traffic;
    }

    /** Null unless it has a weight that Consul takes. */
    public @Nullable Integer ownWeight() {
        Integer number = Ints.tryParse(weight);
        return number != null && number >= 1 && number <= 65535 ? number : null;
    }

    public static Traffic annotatedIn(Map<String, String> annotations) {
        return of(
                annotations.getOrDefault(MAINTENANCE_ANNOTATION, ""), annotations.getOrDefault(WEIGHT_ANNOTATION, ""));
    }
}
