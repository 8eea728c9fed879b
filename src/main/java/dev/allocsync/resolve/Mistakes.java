package dev.allocsync.resolve;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Gathers the mistakes of one service, so that a user learns of all at once. */
final class Mistakes {
    private final List<Problem> problems = new ArrayList<>();

    List<Problem> problems() {
        return problems;
    }

    void add(Problem problem) {
        problems.add(problem);
    }

    void unless(boolean fine, String field, String cause) {
        if (!fine) {
            add(Problem.invalid(field, cause));
        }
    }

    <T> T orElse(Supplier<T> step, T standIn) {
        try {
            return step.get();
        } catch (Mistake mistake) {
            add(mistake.problem());
            return standIn;
        }
    }

    Template template(String field, String text, WorkloadKey workload, Template.Rule rule) {
        return orElse(
                () -> new Template(field, text, workload, rule), new Template(field, "", workload, Template.Rule.ANY));
    }

    List<Template> templates(String field, List<String> texts, WorkloadKey workload, Template.Rule rule) {
        return IntStream.range(0, texts.size())
                .mapToObj(i -> template(field + "[" + i + "]", texts.get(i), workload, rule))
                .toList();
    }

    Duration duration(String field, String text, Duration usual) {
        try {
            return text.isEmpty() ? usual : GoDuration.parse(text);
        } catch (IllegalArgumentException malformed) {
            add(Problem.invalid(field, requireNonNull(malformed.getMessage())));
            return usual;
        }
    }
}
