package dev.allocsync.resolve;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Parses the fields of one service. It gathers what it finds, so that a user learns of all mistakes at once. */
final class FieldParser {
    private final Map<String, String> constants;
    private final List<Problem> problems = new ArrayList<>();
    private final List<String> notices = new ArrayList<>();
    private final List<Template> templates = new ArrayList<>();

    FieldParser(Install install, WorkloadKey workload) {
        constants = Map.of(
                "workload.name",
                workload.name(),
                "workload.namespace",
                workload.namespace(),
                "cluster.id",
                install.clusterId());
    }

    List<String> notices() {
        return notices;
    }

    /** Each variable in the fields so far that an allocation may lack. */
    Stream<Template.Use> uses() {
        return templates.stream().flatMap(template -> template.uses().stream());
    }

    /** What the fields so far take of the heap in each instance. */
    long bytes() {
        return templates.stream().mapToLong(Template::bytes).sum();
    }

    void notice(String field, String cause) {
        notices.add(field + ": " + cause);
    }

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

    Template template(String field, String text, Template.Rule rule) {
        Template template = orElse(
                () -> new Template(field, text, constants, rule),
                new Template(field, "", constants, Template.Rule.ANY));
        templates.add(template);
        return template;
    }

    List<Template> templates(String field, List<String> texts, Template.Rule rule) {
        return IntStream.range(0, texts.size())
                .mapToObj(i -> template(field + "[" + i + "]", texts.get(i), rule))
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
