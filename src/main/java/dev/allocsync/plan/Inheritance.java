package dev.allocsync.plan;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import dev.allocsync.model.Check;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the status that a new check starts with, so that a rename or an edit takes no healthy instance out. */
public final class Inheritance {
    private final List<Entry> kept;
    private final List<Entry> leftovers;
    private final Observed observed;

    /**
     * @param kept the allocation's entries that the spec still gives
     * @param leftovers its other entries
     */
    Inheritance(List<Entry> kept, List<Entry> leftovers, Observed observed) {
        this.kept = kept;
        this.leftovers = leftovers;
        this.observed = observed;
    }

    /** The worst of the probes, each at the best that any of the checks has for it. */
    public static Health statusOf(Collection<Entry.CheckState> statusSources) {
        return statusSources.stream()
                .collect(toMap(state -> Marks.hashOf(state.id()), Entry.CheckState::status, Comparators::<Health>min))
                .values()
                .stream()
                .reduce(Health.PASSING, Health::worst);
    }

    /** The checks whose status this one takes. Empty unless the allocation is registered at that address and port. */
    Optional<List<Entry.CheckState>> sourcesOf(Instance instance, Check check) {
        if (kept.isEmpty() && leftovers.isEmpty()) {
            return Optional.empty();
        }
        List<Entry> others = atPlaceOf(instance, kept);
        List<Entry> itself = others.stream()
                .filter(entry -> entry.id().equals(instance.id()))
                .toList();
        List<Entry> entries = firstOf(List.of(itself, atPlaceOf(instance, leftovers), others));
        if (entries.isEmpty()) {
            return Optional.empty();
        }
        // A rename that was cut short leaves two entries, and one of them may never have been probed.
        List<Entry> probed =
                firstOf(List.of(entries.stream().filter(this::wasProbed).toList(), entries));
        return Optional.of(firstOf(List.of(
                checksOf(entries, state -> isSameProbe(state, check)),
                checksOf(probed, state -> state.name().equals(check.name())),
                checksOf(probed, state -> true))));
    }

    /** Whether the same probe passes on an entry that is about to go, as when a rename that was cut short is undone. */
    boolean passesOnLeftover(Instance instance, Check check) {
        return checksOf(atPlaceOf(instance, leftovers), state -> isSameProbe(state, check)).stream()
                .anyMatch(state -> state.status() == Health.PASSING);
    }

    private static List<Entry> atPlaceOf(Instance instance, List<Entry> entries) {

        return entries.stream()
                .filter(entry -> entry.definition().isAtPlaceOf(instance.definition()))
                .toList();
    }

    private static boolean isSameProbe(Entry.CheckState state, Check check) {
        return state.id().endsWith(Marks.hashOf(check.id()));
    }

    /** A check is critical with no output until its first probe. */
    private boolean wasProbed(Entry entry) {
        return healthChecksOf(entry)
                .map(state -> observed.latest(state, null))
                .noneMatch(state ->
                        state.status() == Health.CRITICAL && state.output().isEmpty());
    }

    private List<Entry.CheckState> checksOf(List<Entry> entries, Predicate<Entry.CheckState> which) {
        return entries.stream()
                .flatMap(Inheritance::healthChecksOf)
                .filter(which)
                .map(state -> observed.latest(state, null))
                .toList();
    }

    /** A maintenance says nothing of the instance's health. */
    private static Stream<Entry.CheckState> healthChecksOf(Entry entry) {
        return entry.checks().stream().filter(state -> !MaintenanceCheck.hasId(state.id()));
    }

    private static <T> List<T> firstOf(List<List<T>> choices) {
        return Iterables.tryFind(choices, choice -> !choice.isEmpty()).or(List.of());
    }
}
