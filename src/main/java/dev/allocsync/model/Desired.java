package dev.allocsync.model;

import java.util.List;
import java.util.stream.Stream;

/**
 * What a workload asks of Consul.
 *
 * @param problems those of the workload as a whole
 * @param notices what is probably not as its author meant, though Consul holds all that is asked; each starts with a field
 */
public record Desired(List<Resolved> allocations, List<Problem> problems, List<String> notices) {
    public static final Desired NOTHING = new Desired(List.of(), List.of(), List.of());

    public Stream<Instance> instances() {
        return allocations.stream().flatMap(allocation -> allocation.instances().stream());
    }

    public Stream<Problem> allProblems() {
        return Stream.concat(
                        problems.stream(), allocations.stream().flatMap(allocation -> allocation.problems().stream()))
                .distinct();
    }

    /** Puts them first. */
    public Desired withNotices(List<String> more) {
        return more.isEmpty()
                ? this
                : new Desired(
                        allocations,
                        problems,
                        Stream.concat(more.stream(), notices.stream()).toList());
    }

    public Desired with(Problem problem) {
        return new Desired(
                allocations,
                Stream.concat(Stream.of(problem), problems.stream()).toList(),
                notices);
    }
}
