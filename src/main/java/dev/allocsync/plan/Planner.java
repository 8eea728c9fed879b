package dev.allocsync.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.Probe;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Compares what a workload asks with what Consul holds. It does no I/O and knows neither the time nor the mode. */
public final class Planner {
    private final Observed observed;
    private final Set<String> wanted;
    private final Inheritance inheritance;
    private final List<Change> writes = new ArrayList<>();
    private final List<Instance> conflicts = new ArrayList<>();
    private final ListMultimap<String, Resolved> holding = ArrayListMultimap.create();
    private int registrationsLeft;

    private Planner(Desired desired, Observed observed, int maxRegistrations) {
        registrationsLeft = maxRegistrations;
        this.observed = observed;
        wanted = desired.instances().map(Instance::id).collect(toSet());
        inheritance = new Inheritance(observed.entries(), wanted, this::current);
    }

    public static Plan plan(Desired desired, Observed observed) {
        return plan(desired, observed, Integer.MAX_VALUE);
    }

    /** Leaves out the new instances beyond that many, for a caller that will not get to them before it plans again. */
    public static Plan plan(Desired desired, Observed observed, int maxRegistrations) {
        Planner planner = new Planner(desired, observed, maxRegistrations);
        desired.allocations().forEach(planner::planAllocation);
        return planner.withLeftovers();
    }

    private void planAllocation(Resolved resolved) {
        boolean complete = !resolved.held();
        for (Instance instance : resolved.instances()) {
            complete &= planInstance(resolved.allocation(), instance);
        }
        if (!complete) {
            holding.put(resolved.allocation().name(), resolved);
        }
    }

    /** False if the instance cannot be written now. */
    private boolean planInstance(Allocation allocation, Instance instance) {
        Entry entry = observed.byId().apply(instance.id());
        if (entry != null && !entry.isOwnedBy(observed.cluster())) {
            conflicts.add(instance);
            return false;
        }
        Definition definition = definitionToWrite(instance.definition(), entry);
        if (entry != null && isCurrent(entry, definition, instance)) {
            planHealth(
                    entry,
                    state -> isVouchedFor(allocation, instance, state)
                            ? new Entry.CheckState(state.id(), state.name(), Health.PASSING, "")
                            : current(state, fixedOf(instance, state.id())));
            return true;
        }
        String writer = observed.writer();
        if (writer == null || observed.blocked().test(instance)) {
            // What it has is a leftover like any other: kept, unless the allocation has moved.
            wanted.remove(instance.id());
            return false;
        }
        if (registrationsLeft-- <= 0 && entry == null) {
            return true;
        }
        List<Entry.CheckState> checks = instance.checks().stream()
                .map(check -> firstState(allocation, instance, check, entry))
                .toList();
        Health foreign = entry == null ? Health.PASSING : entry.foreignHealth();
        writes.add(new Change.Register(
                instance, entry, new Entry(instance.id(), definition, List.copyOf(checks), foreign, true, writer)));
        return true;
    }

    /** Until our first probe of a check has ended, a leftover may know better than the status that the check was left with. */
    private boolean isVouchedFor(Allocation allocation, Instance instance, Entry.CheckState state) {
        Verdict verdict =
                state.status() == Health.PASSING ? null : observed.verdicts().apply(state.id());
        return verdict != null
                && !verdict.known()
                && instance.checks().stream()
                        .filter(check -> check.id().equals(state.id()) && check.initialStatus() == null)
                        .anyMatch(check -> inheritance.passesOnLeftover(allocation.name(), instance, check));
    }

    private Plan withLeftovers() {
        List<Change.Deregister> removals = new ArrayList<>();
        List<Entry> held = new ArrayList<>();
        for (Entry entry : observed.entries()) {
            if (wanted.contains(entry.id())) {
                continue;
            }
            Optional<Resolved> holder = holding.get(entry.allocation()).stream()
                    .filter(one -> one.mayBeAt(entry.origin()))
                    .findFirst();
            if (holder.isPresent()) {
                held.add(entry);
                Map<String, Probe.Fixed> readiness =
                        ReadinessCheck.readingsFor(entry, holder.get().allocation());
                planHealth(entry, state -> current(state, readiness.get(state.id())));
            } else {
                removals.add(new Change.Deregister(entry));
            }
        }
        return new Plan(writes, removals, held, conflicts, inheritance.wasUsed());
    }

    /** With tag override, the tags in Consul stand until the service's own definition is edited. */
    private static Definition definitionToWrite(Definition asked, @Nullable Entry entry) {
        boolean keepsTags = asked.tagOverride()
                && entry != null
                && entry.definition().hashMark().equals(asked.hashMark());
        return keepsTags ? asked.withTags(requireNonNull(entry).definition().tags()) : asked;
    }

    private boolean isCurrent(Entry entry, Definition definition, Instance instance) {
        if (!entry.settled()
                || (observed.writer() != null && !entry.writer().equals(observed.writer()))
                || entry.checks().size() != instance.checks().size()
                || !definition.readsBackAs(entry.definition())) {
            return false;
        }
        for (Check check : instance.checks()) {
            Entry.CheckState state = entry.check(check.id());
            if (state == null || !state.name().equals(check.name())) {
                return false;
            }
        }
        return true;
    }

    private void planHealth(Entry entry, UnaryOperator<Entry.CheckState> now) {
        for (Entry.CheckState state : entry.checks()) {
            if (!now.apply(state).equals(state)) {
                writes.add(new Change.SetHealth(
                        entry, entry.withChecks(entry.checks().stream().map(now).toList())));
                return;
            }
        }
    }

    private Entry.CheckState firstState(Allocation allocation, Instance instance, Check check, @Nullable Entry entry) {
        Entry.CheckState stored = entry == null ? null : entry.check(check.id());
        Probe.Fixed fixed = check.probe() instanceof Probe.Fixed known ? known : null;
        if (stored != null) {
            return current(new Entry.CheckState(check.id(), check.name(), stored.status(), stored.output()), fixed);
        }
        if (fixed != null) {
            return new Entry.CheckState(check.id(), check.name(), fixed.status(), fixed.output());
        }
        Health status = Optional.ofNullable(check.initialStatus())
                .or(() -> inheritance.statusFor(allocation.name(), instance, check))
                .orElse(Health.CRITICAL);
        return current(new Entry.CheckState(check.id(), check.name(), status, ""));
    }

    private static Probe.@Nullable Fixed fixedOf(Instance instance, String checkId) {
        for (Check check : instance.checks()) {
            if (check.probe() instanceof Probe.Fixed fixed && check.id().equals(checkId)) {
                return fixed;
            }
        }
        return null;
    }

    private Entry.CheckState current(Entry.CheckState state) {
        return current(state, null);
    }

    /**
     * The check with its latest status. A write wakes every watcher, so an output alone is worth one only to say why
     * a probe that never passed is failing.
     */
    private Entry.CheckState current(Entry.CheckState state, Probe.@Nullable Fixed fixed) {
        Verdict verdict = fixed != null
                ? new Verdict(fixed.status(), fixed.output(), true)
                : observed.verdicts().apply(state.id());
        if (verdict == null || !verdict.known()) {
            return state;
        }
        boolean unexplained = fixed == null
                && state.status() != Health.PASSING
                && state.output().isEmpty();
        return verdict.status() != state.status()
                        || (unexplained && !verdict.output().isEmpty())
                ? new Entry.CheckState(state.id(), state.name(), verdict.status(), verdict.output())
                : state;
    }
}
