package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;

/** Reads the conditions that a controller of the Gateway API writes. */
final class Verdicts {
    private Verdicts() {}

    static boolean holds(List<Condition> conditions, String type) {
        return conditions.stream()
                .anyMatch(condition -> type.equals(condition.getType()) && "True".equals(condition.getStatus()));
    }

    /** The reason for which the present generation of the object is refused. An earlier one's refusal is no news. */
    static Optional<String> refusalIn(List<Condition> conditions, HasMetadata object) {
        long generation = requireNonNullElse(object.getMetadata().getGeneration(), 0L);
        return conditions.stream()
                .filter(condition -> "Accepted".equals(condition.getType()) && "False".equals(condition.getStatus()))
                .filter(condition -> requireNonNullElse(condition.getObservedGeneration(), generation) >= generation)
                .map(condition -> Strings.nullToEmpty(condition.getReason()))
                .filter(reason -> !reason.equals("Pending"))
                .findFirst();
    }
}
