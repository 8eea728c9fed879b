package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads the conditions that a controller of the Gateway API writes. */
final class Verdicts {
    private Verdicts() {}

    static boolean holds(List<Condition> conditions, String type) {
        return conditions.stream().anyMatch(condition -> is(condition, type, "True"));
    }

    /** The reason for which the present generation of the object is refused. */
    static Optional<String> refusalIn(List<Condition> conditions, HasMetadata object) {
        return current(conditions, object)
                .filter(condition -> is(condition, "Accepted", "False"))
                .map(condition -> Strings.nullToEmpty(condition.getReason()))
                .filter(reason -> !reason.equals("Pending"))
                .findFirst();
    }

    /** A listener that is accepted still serves nothing if it clashes with another, or is invalid, as without its certificate. */
    static boolean isListenerOut(List<Condition> conditions, HasMetadata owner) {
        return refusalIn(conditions, owner).isPresent()
                || current(conditions, owner)
                        .anyMatch(condition -> is(condition, "Conflicted", "True")
                                || (is(condition, "Programmed", "False") && "Invalid".equals(condition.getReason())));
    }

    /** What was said of an earlier generation is no news. */
    private static Stream<Condition> current(List<Condition> conditions, HasMetadata object) {
        long generation = requireNonNullElse(object.getMetadata().getGeneration(), 0L);
        return conditions.stream()
                .filter(condition -> requireNonNullElse(condition.getObservedGeneration(), generation) >= generation);
    }

    private static boolean is(Condition condition, String type, String status) {
        return type.equals(condition.getType()) && status.equals(condition.getStatus());
    }
}
