package dev.allocsync.plan;

import static java.util.stream.Collectors.toMap;

import com.google.common.base.Suppliers;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Marks;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Finds the status that a new check starts with, so that a rename or an edit takes no healthy instance out. */
final class Inheritance {
    private final Supplier<ListMultimap<String, Entry>> byAllocation;
    private final Set<String> wanted;
    private final UnaryOperator<Entry.CheckState> latest;
    private boolean used;

    Inheritance(Collection<Entry> entries, Set<String> wanted, UnaryOperator<Entry.CheckState> latest) {
        this.byAllocation = Suppliers.memoize(() -> Multimaps.index(entries, Entry::allocation));
        this.wanted = wanted;
        this.latest = latest;
    }

    /** Empty unless the allocation is registered at the instance's address and port. */
    Optional<Health> statusFor(String allocation, Instance instance, Check check) {
        List<Entry> there = besides(allocation, instance);
        List<Entry> forebears = Stream.<Predicate<Entry>>of(
                        entry -> entry.id().equals(instance.id()), entry -> !wanted.contains(entry.id()), entry -> true)
                .map(kind -> there.stream().filter(kind).toList())
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
        if (forebears.isEmpty()) {
            return Optional.empty();
        }
        used = true;
        // A rename that was cut short leaves two forebears, and the older one's health is no longer kept.
        List<Entry> probed = forebears.stream().filter(this::hasNoPlaceholder).toList();
        List<Entry> telling = probed.isEmpty() ? forebears : probed;
        return statusOf(forebears, state -> isSameProbe(state, check))
                .or(() -> statusOf(telling, state -> state.name().equals(check.name())))
                .or(() -> statusOf(telling, state -> true))
                .or(() -> Optional.of(Health.PASSING));
    }

    /** Whether the same probe passes on an entry that is about to go, as when a rename that was cut short is undone. */
    boolean passesOnLeftover(String allocation, Instance instance, Check check) {
        return besides(allocation, instance).stream()
                .filter(entry -> !wanted.contains(entry.id()))
                .flatMap(entry -> entry.checks().stream())
                .anyMatch(state ->
                        isSameProbe(state, check) && latest.apply(state).status() == Health.PASSING);
    }

    boolean wasUsed() {
        return used;
    }

    private List<Entry> besides(String allocation, Instance instance) {
        Definition asked = instance.definition();
        return byAllocation.get().get(allocation).stream()
                .filter(entry -> entry.definition().address().equals(asked.address())
                        && entry.definition().port() == asked.port())
                .toList();
    }

    private static boolean isSameProbe(Entry.CheckState state, Check check) {
        return state.id().endsWith(Marks.hashOf(check.id()));
    }

    /** A check is critical with no output until its first probe. */
    private boolean hasNoPlaceholder(Entry entry) {
        return entry.checks().stream()
                .map(latest)
                .noneMatch(state ->
                        state.status() == Health.CRITICAL && state.output().isEmpty());
    }

    /** The worst of the probes, each at the best that any of the entries has for it. */
    private Optional<Health> statusOf(List<Entry> entries, Predicate<Entry.CheckState> which) {
        return entries.stream()
                .flatMap(entry -> entry.checks().stream())
                .filter(which)
                .collect(toMap(
                        state -> Marks.hashOf(state.id()),
                        state -> latest.apply(state).status(),
                        (one, other) -> one.worst(other) == one ? other : one))
                .values()
                .stream()
                .reduce(Health::worst);
    }
}
