package dev.allocsync.sync.observed;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Resolved;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.EntryView;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Which location a new instance goes to, and which entries move. An install that may spread fills one node after another. */
public final class Placement {
    private static final int WORTH_SPREADING = 1000;

    private final Step step;
    private final Locations locations;
    private final Map<AllocationKey, Choice> choices = new LinkedHashMap<>();

    // The places in the choices, summed in two ways.
    private final Multiset<KnownLocation> reserved = HashMultiset.create();
    private final Map<WorkloadKey, Multiset<String>> reservedBy = new HashMap<>();

    /** The first node with room, as of the last search. */
    private @Nullable KnownLocation filling;

    /** How often in a row Consul has denied a new node. */
    private int refusals;

    /** Whether it has done so since the last survey. Everything then goes to the first node. */
    private boolean isRefused;

    private boolean hasAdvisedSpreading;

    /** Where an allocation's new instances go, and how many places it has taken there. */
    private record Choice(KnownLocation target, int places) {}

    public Placement(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    /** Those that have places there for instances that are yet to be written. */
    public List<AllocationKey> reservedAt(KnownLocation location) {
        return !reserved.contains(location)
                ? List.of()
                : choices.entrySet().stream()
                        .filter(one -> one.getValue().places() > 0
                                && one.getValue().target().equals(location))
                        .map(Map.Entry::getKey)
                        .toList();
    }

    /** Whether it is overfull, and some of its entries are to move. */
    public boolean isShedding(KnownLocation location) {
        return !isRefused && !location.leaving().isEmpty() && location.size() > capacity();
    }

    /** The locations at which the workload has places for instances that are yet to be written. */
    public Set<String> reservedBy(WorkloadKey workload) {
        return Collections.unmodifiableSet(
                reservedBy.getOrDefault(workload, ImmutableMultiset.of()).elementSet());
    }

    /**
     * An entry with someone else's check stays for as long as its address does, since that check would be lost.
     *
     * @param home the member that its allocation's instances belong on, if any
     */
    public boolean isLeaving(Entry entry, @Nullable Resolved desired, @Nullable MemberAgent home) {
        if (entry.hasForeignCheck() && (desired == null || desired.mayBeAt(entry.origin()))) {
            return false;
        }
        KnownLocation location = locations.get(entry.location());
        if (home != null || location instanceof MemberAgent) {
            return !location.equals(home);
        }
        return switch (layout().policy()) {
            case STAY, GATHER -> location.number() > 0;
            case FILL -> false;
            case BALANCE -> isShedding(location) && location.leaving().contains(entry.id());
        };
    }

    /**
     * Gives each registration a location. A new instance takes the place of one that it replaces, so that a rename
     * stays where it was. Otherwise it reserves room.
     *
     * @param home the member that its instances belong on, if any
     * @param agentMark the mark that its entries carry on an agent
     */
    public Plan place(
            AllocationKey allocation,
            Plan plan,
            List<EntryView> entries,
            @Nullable LocationView home,
            String agentMark) {
        boolean hadRoom = release(allocation);
        if (plan.registrations().isEmpty()) {
            return plan;
        }
        Iterator<EntryView> replaced = plan.removals().stream()
                .map(removal -> Iterables.find(entries, one -> one.entry().equals(removal.entry())))
                .filter(one -> !one.isLeaving() && !one.location().isMember())
                .iterator();
        List<Change.Register> placed = new ArrayList<>(plan.registrations());
        placed.replaceAll(change -> {
            if (!change.entry().location().isEmpty()) {
                return change;
            }
            LocationView location;
            if (home != null) {
                location = home;
            } else if (change.before() == null && replaced.hasNext()) {
                location = replaced.next().location();
            } else {
                location = reserve(allocation, change, hadRoom).view();
            }
            return location.isAgent()
                    ? change.onAgent(location.name(), agentMark)
                    : change.with(change.entry().at(location.name()));
        });
        return plan.withRegistrations(placed);
    }

    /** What was deleted behind our back returns to where it was. */
    public void returnTo(AllocationKey allocation, KnownLocation location) {
        choices.merge(allocation, new Choice(location, 0), (old, next) -> old.places() == 0 ? next : old);
    }

    public void forget(AllocationKey allocation) {
        release(allocation);
        choices.remove(allocation);
    }

    /** Some location has gained room, has gone or has failed, so another may be the first to fill. */
    public void searchAgain() {
        filling = null;
    }

    /**
     * Picks entries to move from a location that is overfull, and returns whether any is to move. An allocation's new
     * instances go to one place, so a location that is somewhat past its capacity is left alone.
     */
    public boolean pickLeaving(KnownLocation location) {
        int staying = location.size() - location.leaving().size();
        if (location instanceof CatalogNode
                && layout().policy() == Layout.Policy.BALANCE
                && staying > capacity() * 7 / 5) {
            location.sendAway(location.entries().stream()
                    .filter(entry -> entry.isOwnedBy(step.cluster()) && !entry.hasForeignCheck())
                    .map(Entry::id)
                    .filter(id -> !location.leaving().contains(id))
                    .limit(staying - capacity())
                    .toList());
        }
        if (location.size() <= capacity()) {
            location.keepAll();
        }
        return !location.leaving().isEmpty();
    }

    public void adviseSpreading(KnownLocation location) {
        if (!hasAdvisedSpreading
                && location instanceof CatalogNode
                && layout().policy() == Layout.Policy.STAY
                && location.size() > WORTH_SPREADING) {
            hasAdvisedSpreading = true;
            step.log(
                    Level.WARN,
                    null,
                    "All " + location.size() + " instances are on one node, which makes Consul slow from 1.9 on."
                            + " To spread them, set ALLOCSYNC_SPREAD=true. With ACLs, first give the operator the rule "
                            + ConsulFailure.rule("node_prefix", layout().nameOf(0) + ".", "write")
                            + ", and each consumer read on it");
        }
    }

    public void checkInvariants() {
        Multiset<KnownLocation> places = HashMultiset.create();
        Map<WorkloadKey, Multiset<String>> byWorkload = new HashMap<>();
        choices.forEach((allocation, choice) -> {
            places.add(choice.target(), choice.places());
            if (choice.places() > 0) {
                byWorkload
                        .computeIfAbsent(allocation.workload(), unused -> HashMultiset.create())
                        .add(choice.target().name(), choice.places());
            }
        });
        verify(
                reserved.equals(places) && reservedBy.equals(byWorkload),
                "the reserved places are %s, and not %s",
                reservedBy,
                byWorkload);
    }

    /** Its entries, and the places that are reserved there. */
    int sizeOf(KnownLocation location) {
        return location.size() + reserved.count(location);
    }

    void surveyed() {
        isRefused = false;
        searchAgain();
    }

    void created() {
        refusals = 0;
    }

    void refused(ConsulFailure denial) {
        if (!isRefused && Backoff.isWorthLogging(++refusals)) {
            step.log(
                    Level.WARN,
                    null,
                    "Cannot spread over more nodes, so new instances stay on the first: " + denial.getMessage());
        }
        isRefused = true;
    }

    /** It keeps its choice, so that a write that is repeated meets the first if that has landed. */
    private KnownLocation reserve(AllocationKey allocation, Change.Register change, boolean hadRoom) {
        Choice choice = choices.get(allocation);
        if (choice == null || (choice.places() == 0 && !suits(choice.target(), change, hadRoom))) {
            choice = new Choice(firstWithRoom(), 0);
        }
        KnownLocation target = choice.target();
        choices.put(allocation, new Choice(target, choice.places() + 1));
        reserved.add(target);
        reservedBy
                .computeIfAbsent(allocation.workload(), unused -> HashMultiset.create())
                .add(target.name());
        return target;
    }

    /** Returns whether it had any place. */
    private boolean release(AllocationKey allocation) {
        Choice choice = choices.get(allocation);
        if (choice == null || choice.places() == 0) {
            return false;
        }
        choices.put(allocation, new Choice(choice.target(), 0));
        reserved.remove(choice.target(), choice.places());
        reservedBy.computeIfPresent(allocation.workload(), (workload, names) -> {
            names.remove(choice.target().name(), choice.places());
            return names.isEmpty() ? null : names;
        });
        return true;
    }

    private boolean suits(KnownLocation target, Change.Register change, boolean hadRoom) {
        boolean isLeavingIt =
                change.before() != null && change.before().location().equals(target.name());
        return accepts(target) && (sizeOf(target) < capacity() || (hadRoom && !isLeavingIt));
    }

    private boolean accepts(KnownLocation location) {
        return location.number() == 0
                || (layout().policy().spreads()
                        && location.equals(locations.numbered(location.number()))
                        && location.phase() != KnownLocation.Phase.CLOSING
                        && !location.isDenied()
                        && !(isRefused && location.phase() == KnownLocation.Phase.NEW));
    }

    private KnownLocation firstWithRoom() {
        if (!layout().policy().spreads() || isRefused) {
            return requireNonNull(locations.numbered(0));
        }
        KnownLocation found = filling;
        for (int number = 0; found == null || sizeOf(found) >= capacity() || !accepts(found); number++) {
            KnownLocation known = locations.numbered(number);
            found = known == null ? locations.addNode(number) : known;
        }
        filling = found;
        return found;
    }

    private int capacity() {
        return layout().capacity();
    }

    private Layout layout() {
        return requireNonNull(locations.layout());
    }
}
