package dev.allocsync.plan;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Fingerprint;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Probe;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.UnverifiedRedirects;
import dev.allocsync.model.Verdict;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Compares what one allocation asks with what Consul holds. It does no I/O and knows neither the time nor the mode. */
public final class Planner {
    private final Resolved desired;
    private final Observed observed;
    private final Map<String, Entry> byId = new HashMap<>();
    private final List<Entry> leftovers = new ArrayList<>();
    private final Iterable<Entry> retired;
    private final Inheritance inheritance;
    private final List<Change.SetHealth> health = new ArrayList<>();
    private final List<Change.Register> registrations = new ArrayList<>();
    private final List<Instance> conflicts = new ArrayList<>();
    private final List<Instance> blocked = new ArrayList<>(0);

    private Planner(Resolved desired, Observed observed) {
        this.desired = desired;
        this.observed = observed;
        Set<String> wanted = new HashSet<>(Lists.transform(desired.instances(), Instance::id));
        List<Entry> kept = new ArrayList<>();
        for (Entry entry : observed.entries()) {
            boolean isWanted = wanted.contains(entry.id()) && byId.putIfAbsent(entry.id(), entry) == null;
            if (entry.isOwnedBy(observed.cluster())) {
                (isWanted ? kept : leftovers).add(entry);
            }
        }
        retired = Iterables.filter(leftovers, entry -> !wanted.contains(entry.id()));
        inheritance = new Inheritance(kept, List.copyOf(leftovers), observed);
    }

    public static Plan plan(Resolved desired, Observed observed) {
        return new Planner(desired, observed).plan();
    }

    /** For an allocation that is gone. */
    public static Plan planGone(List<Entry> entries) {
        List<Change.Deregister> removals =
                entries.stream().map(Change.Deregister::new).toList();
        return new Plan(List.of(), List.of(), removals, List.of(), List.of(), List.of(), true);
    }

    /** For entries that must stay though they are known to be dead: it makes each critical. */
    public static Plan planDead(Iterable<Entry> entries) {
        String why = "Its cluster was lost, and its workload has not been restored";
        List<Change.SetHealth> health = new ArrayList<>();
        for (Entry entry : entries) {
            if (entry.ownHealth() != Health.CRITICAL) {
                List<Entry.CheckState> checks = entry.checks().isEmpty()
                        ? List.of(new Entry.CheckState(
                                Marks.checkId(
                                        entry.id(),
                                        new Fingerprint().with("type", "lost").hash()),
                                "Cluster lost",
                                Health.CRITICAL,
                                why,
                                "",
                                0))
                        : entry.checks().stream()
                                .map(check -> check.withStatus(Health.CRITICAL, why))
                                .toList();
                health.add(new Change.SetHealth(entry, entry.withChecks(checks), List.of()));
            }
        }
        return Plan.ofHealth(health);
    }

    private Plan plan() {
        boolean complete = !desired.held();
        for (Instance instance : desired.instances()) {
            complete &= planInstance(instance);
        }
        // Old entries are judged as if the registrations were done, since their removal follows those.
        Successors successors = complete ? Successors.STANDING : Successors.LACKING;
        List<Change.Deregister> removals = new ArrayList<>();
        List<Entry> held = new ArrayList<>();
        for (Entry entry : leftovers) {
            if (successors.letGo(entry, desired)) {
                removals.add(new Change.Deregister(entry));
            } else {
                held.add(entry);
            }
            boolean isLive = !Successors.isWithdrawn(entry, desired);
            if (isLive && !complete && entry.settled()) {
                planHeld(entry);
            } else if (isLive && (entry.settled() || !complete)) {
                planHealth(entry, state -> observed.latest(state, readinessOf(entry, state)));
            }
        }
        return new Plan(health, registrations, removals, held, conflicts, blocked, complete);
    }

    /** False if the instance cannot be written now. */
    private boolean planInstance(Instance instance) {
        Entry entry = byId.get(instance.id());
        if (entry != null && !entry.isOwnedBy(observed.cluster())) {
            conflicts.add(instance);
            return false;
        }
        Definition asked = instance.definition();
        Entry tagSource = TagOverride.sourceOf(asked, entry, retired);
        Definition definition = tagSource == null
                ? observed.setTags().addedTo(instance, observed.entries(), desired.instances())
                : asked.withTags(tagSource.definition().tags());
        boolean isCurrent = entry != null && isCurrent(entry, tagSource == null ? asked : definition, instance);
        boolean isLeaving = entry != null && observed.leaving().contains(instance.id());
        String writer = observed.writer();
        boolean isBlocked = observed.blocked().contains(instance.id());
        boolean isDue = !isCurrent || isLeaving || (entry != null && observed.hasRecoveredOnAgent(entry));
        if (isDue && writer != null && isBlocked) {
            blocked.add(instance);
        }
        if (isDue && writer != null && !isBlocked) {
            registrations.add(registration(instance, definition, entry, tagSource, writer, isLeaving));
        } else if (!isCurrent) {
            // What it has is an old entry like any other.
            Optional.ofNullable(entry).ifPresent(leftovers::add);
            return false;
        }
        if (entry != null && (isCurrent || (entry.settled() && desired.mayBeAt(entry.origin())))) {
            planHealth(entry, state -> latest(instance, entry, state));
        }
        return true;
    }

    private boolean isCurrent(Entry entry, Definition definition, Instance instance) {
        if (!entry.settled()
                || !observed.hasRightWriter(entry)
                || entry.checks().size() != instance.checks().size()
                || !definition.readsBackAs(SetTags.withoutThoseOf(instance, entry))) {
            return false;
        }
        for (Check check : instance.checks()) {
            Entry.CheckState state = entry.check(check.id());
            if (state == null || !state.name().equals(check.name()) || !hasNotesOf(check, entry, state)) {
                return false;
            }
        }
        return true;
    }

    /** An upgrade registers nothing again, so an agent gets the sentence on redirects only for an edit or a failure. */
    private boolean hasNotesOf(Check check, Entry entry, Entry.CheckState state) {
        boolean matters = observed.isOnAgent(entry)
                && (state.status() != Health.PASSING
                        || observed.agents().edited().contains(check.id()));
        return state.notes().equals(check.notes()) || (UnverifiedRedirects.isAllThatDiffers(check, state) && !matters);
    }

    private Change.Register registration(
            Instance instance,
            Definition definition,
            @Nullable Entry before,
            @Nullable Entry tagSource,
            String writer,
            boolean moves) {
        Map<String, List<String>> statusSources = new HashMap<>();
        List<Entry.CheckState> checks = new ArrayList<>(instance.checks().size());
        for (Check check : instance.checks()) {
            Entry.CheckState stored = before == null ? null : before.check(check.id());
            if (before == null || stored == null) {
                checks.add(firstState(instance, check, statusSources));
                continue;
            }
            // The status of a check that an agent probes is its own to change, unless the operator has just seen it
            // pass.
            Entry.CheckState kept = Entry.CheckState.of(check, stored.status(), stored.output());
            checks.add(
                    !moves
                                    && observed.isProbedByAgent(before, check.id())
                                    && !observed.agents().recovered().contains(check.id())
                            ? kept
                            : observed.latest(kept, fixedOf(check)));
        }
        Entry inPlace = moves ? null : before;
        Entry entry = new Entry(
                instance.id(),
                definition,
                List.copyOf(checks),
                inPlace == null ? null : inPlace.foreign(),
                true,
                inPlace != null && observed.isOnAgent(inPlace)
                        ? observed.agents().writer()
                        : writer,
                inPlace == null ? "" : inPlace.location(),
                0);
        return new Change.Register(instance, before, entry, Map.copyOf(statusSources), tagSource);
    }

    /** Notes in {@code statusSources} where the status comes from, if it is inherited. */
    private Entry.CheckState firstState(Instance instance, Check check, Map<String, List<String>> statusSources) {
        if (check.probe() instanceof Probe.Fixed fixed) {
            return Entry.CheckState.of(check, fixed.status(), fixed.output());
        }
        Health status = check.initialStatus();
        if (status == null) {
            Verdict verdict = observed.verdicts().get(check.id());
            Optional<List<Entry.CheckState>> found =
                    verdict != null && verdict.known() ? Optional.empty() : inheritance.sourcesOf(instance, check);
            found.ifPresent(states -> statusSources.put(check.id(), Lists.transform(states, Entry.CheckState::id)));
            status = found.map(Inheritance::statusOf).orElse(Health.CRITICAL);
        }
        return observed.latest(Entry.CheckState.of(check, status, ""), null);
    }

    private void planHealth(Entry entry, UnaryOperator<Entry.CheckState> latest) {
        changeOf(entry, checksOf(entry, observed, latest), observed, desired.instances())
                .ifPresent(health::add);
    }

    /** A drain takes effect, and ends, whatever else is wrong with the allocation. */
    private void planHeld(Entry entry) {
        List<Entry.CheckState> checks =
                checksOf(entry, observed, state -> observed.latest(state, readinessOf(entry, state)));
        Check maintenance = MaintenanceCheck.of(entry.id(), desired.maintenance(), "");
        Entry.CheckState stored = entry.check(maintenance.id());
        if (desired.maintenance().isEmpty()
                ? stored != null
                : stored == null || !stored.output().equals(desired.maintenance())) {
            checks.removeIf(state -> state.id().equals(maintenance.id()));
            if (!desired.maintenance().isEmpty()) {
                checks.add(Entry.CheckState.of(maintenance, Health.CRITICAL, desired.maintenance()));
            }
        }
        changeOf(entry, checks, observed, desired.instances()).ifPresent(health::add);
    }

    private static List<Entry.CheckState> checksOf(
            Entry entry, Observed observed, UnaryOperator<Entry.CheckState> latest) {
        List<Entry.CheckState> checks = new ArrayList<>(entry.checks());
        checks.replaceAll(state -> observed.isProbedByAgent(entry, state.id()) ? state : latest.apply(state));
        return checks;
    }

    private static Optional<Change.SetHealth> changeOf(
            Entry entry, List<Entry.CheckState> checks, Observed observed, List<Instance> instances) {
        Entry tagged = observed.setTags().appliedTo(entry);
        boolean keepsTags = tagged.definition().tags().equals(entry.definition().tags());
        if (keepsTags && checks.equals(entry.checks())) {
            return Optional.empty();
        }
        List<Check> resent = keepsTags
                ? List.of()
                : instances.stream()
                        .flatMap(instance -> instance.checks().stream())
                        .filter(check -> entry.check(check.id()) != null)
                        .toList();
        return Optional.of(new Change.SetHealth(entry, tagged.withChecks(List.copyOf(checks)), resent));
    }

    /** For a check on the instance's own entry, which may be from an older spec. */
    private Entry.CheckState latest(Instance instance, Entry entry, Entry.CheckState state) {
        for (Check check : instance.checks()) {
            if (check.id().equals(state.id())) {
                return passesElsewhere(instance, check, state)
                        ? state.withStatus(Health.PASSING, "")
                        : observed.latest(state, fixedOf(check));
            }
        }
        return observed.latest(state, readinessOf(entry, state));
    }

    /** Until our first probe of a check has ended, a leftover may know better than the status that it was left with. */
    private boolean passesElsewhere(Instance instance, Check check, Entry.CheckState state) {
        if (leftovers.isEmpty() || state.status() == Health.PASSING || check.initialStatus() != null) {
            return false;
        }
        Verdict verdict = observed.verdicts().get(state.id());
        return verdict != null && !verdict.known() && inheritance.passesOnLeftover(instance, check);
    }

    private Probe.@Nullable Fixed readinessOf(Entry entry, Entry.CheckState state) {
        return observed.verdicts().containsKey(state.id())
                ? null
                : ReadinessCheck.readingsFor(entry, desired.allocation()).get(state.id());
    }

    private static Probe.@Nullable Fixed fixedOf(Check check) {
        return check.probe() instanceof Probe.Fixed fixed ? fixed : null;
    }
}
