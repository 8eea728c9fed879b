package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.Streams;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Resolved;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Plan;
import dev.allocsync.threads.Backoff;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** The locations, and which of them a new instance goes to. An install that may spread fills one after another. */
final class Locations {

    private final Step step;
    private final NavigableMap<Integer, LocationState> byNumber = new TreeMap<>();
    private final Map<String, LocationState> byName = new LinkedHashMap<>();
    private final Set<LocationState> unread = new LinkedHashSet<>();
    private final Set<LocationState> failing = new LinkedHashSet<>();
    private @Nullable Layout layout;
    private @Nullable ConsulFailure surveyFailure;

    /** Why this install may not use its locations, if it may not. */
    private @Nullable Problem obstacle;

    private @Nullable LocationState filling;

    /** How often in a row Consul has denied a new location. */
    private int refusals;

    private boolean isRefused;

    /** When a location that the token could not see turned up. Others may have too, which only a later survey tells. */
    private long revealedAt;

    Locations(Step step) {
        this.step = step;
    }

    @Nullable
    Layout layout() {
        return layout;
    }

    Collection<LocationState> all() {
        return byName.values();
    }

    LocationState get(String name) {
        return requireNonNull(byName.get(name), name);
    }

    boolean isOnAgent(Entry entry) {
        return get(entry.location()).isAgent;
    }

    boolean has(String name) {
        return byName.containsKey(name);
    }

    /** Whether every location has been read, so that an instance which the cache lacks is nowhere. */
    boolean isComplete() {
        return layout != null && unread.isEmpty() && revealedAt == 0;
    }

    /** Whether each location has been read, or has failed to be. */
    boolean isLoaded() {
        return layout != null && revealedAt == 0 && failing.containsAll(unread);
    }

    boolean hasOutage() {
        return isDown() || !failing.isEmpty();
    }

    /** Whether Consul as a whole is away, or closed to this install. */
    boolean isDown() {
        return surveyFailure != null || obstacle != null;
    }

    boolean isSurveyFailing() {
        return surveyFailure != null;
    }

    /** Returns whether that is news. */
    boolean setObstacle(@Nullable Problem next) {
        boolean isNews = !Objects.equals(obstacle, next);
        obstacle = next;
        return isNews;
    }

    /** Another process may have written anything anywhere. */
    void forgetReads() {
        for (LocationState location : all()) {
            if (location.phase == LocationState.Phase.OPEN) {
                location.phase = LocationState.Phase.UNREAD;
                unread.add(location);
            }
        }
    }

    /** What keeps the workload from being compared with Consul. It may have entries wherever we have not read yet. */
    @Nullable
    Problem outageFor(WorkloadState workload) {
        if (obstacle != null) {
            return obstacle;
        }
        if (surveyFailure != null) {
            return surveyFailure.problem();
        }
        for (LocationState location : failing) {
            if (unread.contains(location)
                    || (location.member == null && byNumber.size() == 1)
                    || workload.locations.contains(location.name)
                    || (workload.isDeleting() && workload.everAt.contains(location.name))) {
                return requireNonNull(location.outage).problem();
            }
        }

        for (String name : workload.isDeleting() ? workload.everAt : Set.<String>of()) {
            MemberState member = has(name) ? get(name).member : null;
            if (member != null && member.refuses()) {
                return member.problem();
            }
        }
        return null;
    }

    void surveyed(Layout next, long startedAt) {
        revealedAt = startedAt >= revealedAt ? 0 : revealedAt;
        layout = next;
        surveyFailure = null;
        filling = null;
        isRefused = false;
        next.locations().stream()
                .filter(name -> !has(name))
                .forEach(name -> unread.add(add(next.numberOf(name), LocationState.Phase.UNREAD)));
    }

    /** @param isAwaited whether nothing new is registered until it has been read */
    LocationState add(Member member, boolean isAwaited) {
        LocationState location = new LocationState(member);
        location.readAt = 0;
        byName.put(location.name, location);
        if (isAwaited) {
            unread.add(location);
        }
        return location;
    }

    void surveyFailed(ConsulFailure failure) {
        surveyFailure = failure;
    }

    /** Returns whether the locations must be surveyed again. */
    boolean wasRead(LocationState location) {
        boolean wasHidden = unread.contains(location)
                && location.outage != null
                && location.outage.kind() == ConsulFailure.Kind.DENIED;
        revealedAt = wasHidden ? step.now() : revealedAt;
        refusals = location.phase == LocationState.Phase.NEW ? 0 : refusals;
        location.phase = LocationState.Phase.OPEN;
        location.outage = null;
        location.failures = 0;
        unread.remove(location);
        failing.remove(location);
        return wasHidden;
    }

    void failed(LocationState location, ConsulFailure failure) {
        location.outage = failure;
        location.failures++;
        failing.add(location);
        filling = null;
    }

    /** Consul has denied a new location, so everything goes to the first one until the next survey. */
    void refused(LocationState location, ConsulFailure denial) {
        if (!isRefused && Backoff.isWorthLogging(++refusals)) {
            step.log(
                    Level.WARN,
                    null,
                    "Cannot spread over more nodes, so new instances stay on the first: " + denial.getMessage());
        }
        isRefused = true;
        remove(location);
    }

    void remove(LocationState location) {
        byNumber.remove(location.number);
        byName.remove(location.name);
        failing.remove(location);
        unread.remove(location);
        filling = null;
    }

    /** Some location has gained room. */
    void shrunk() {
        filling = null;
    }

    /** An entry with someone else's check stays for as long as its address does, since that check would be lost. */
    boolean isLeaving(AllocationState allocation, Entry entry) {
        Resolved desired = allocation.desired;
        if (layout == null || (entry.hasForeignCheck() && (desired == null || desired.mayBeAt(entry.origin())))) {
            return false;
        }
        LocationState location = get(entry.location());
        if (allocation.home != null || location.member != null) {
            return !location.equals(allocation.home);
        }
        return switch (layout.policy()) {
            case STAY, GATHER -> location.number > 0;
            case FILL -> false;
            case BALANCE -> !isRefused && location.entries.size() > capacity() && location.leaving.contains(entry.id());
        };
    }

    /**
     * Picks entries to move from a location that is overfull, and returns whether any is to move. An allocation's new
     * instances go to one place, so a location that is somewhat past its capacity is left alone.
     */
    boolean pickLeaving(LocationState location) {
        int staying = location.entries.size() - location.leaving.size();
        if (location.member == null
                && requireNonNull(layout).policy() == Layout.Policy.BALANCE
                && staying > capacity() * 7 / 5) {
            location.entries.values().stream()
                    .filter(entry -> entry.isOwnedBy(step.cluster()) && !entry.hasForeignCheck())
                    .map(Entry::id)
                    .filter(id -> !location.leaving.contains(id))
                    .limit(staying - capacity())
                    .toList()
                    .forEach(location.leaving::add);
        }
        if (location.entries.size() <= capacity()) {
            location.leaving.clear();
        }
        return !location.leaving.isEmpty();
    }

    /**
     * Gives each registration a location. A new instance takes the place of one that it replaces, so that a rename
     * stays where it was. Otherwise it reserves room.
     */
    Plan place(AllocationState allocation, Plan plan) {
        boolean hadRoom = allocation.reserved > 0;
        reserve(allocation, -allocation.reserved);
        if (plan.registrations().isEmpty()) {
            return plan;
        }
        Iterator<Entry> replaced = Iterables.filter(
                        Lists.transform(plan.removals(), Change::entry),
                        entry -> !isLeaving(allocation, entry) && get(entry.location()).member == null)
                .iterator();
        List<Change.Register> placed = new ArrayList<>(plan.registrations());
        placed.replaceAll(change -> {
            if (!change.entry().location().isEmpty()) {
                return change;
            }
            if (allocation.home != null) {
                return placed(allocation, change, allocation.home);
            }
            if (change.before() == null && replaced.hasNext()) {
                return placed(allocation, change, get(replaced.next().location()));
            }
            // It keeps its choice, so that a write that is repeated meets the first if that has landed.
            LocationState target = allocation.target;
            boolean suits = target != null
                    && accepts(target)
                    && (target.size() < capacity() || (hadRoom && !isFrom(change, target)));
            if (allocation.reserved == 0 && !suits) {
                allocation.target = firstWithRoom();
            }
            reserve(allocation, 1);
            return placed(allocation, change, requireNonNull(allocation.target));
        });

        return new Plan(plan.health(), placed, plan.removals(), plan.held(), plan.conflicts());
    }

    /** The mark that the workload's entries carry on an agent. */
    String agentMarkFor(Access access) {
        return access instanceof Access.Granted granted
                ? granted.token().mark()
                : layout == null ? "" : layout.agentMark();
    }

    /** On an agent, a check that the agent probes has no output until it has done so. */
    private Change.Register placed(AllocationState allocation, Change.Register change, LocationState location) {
        Entry entry = change.entry().at(location.name);
        if (!location.isAgent) {
            return change.with(entry);
        }
        List<Entry.CheckState> checks = Streams.zip(
                        change.instance().checks().stream(),
                        entry.checks().stream(),
                        (check, state) ->
                                check.probe() instanceof Probe.Network ? state.withStatus(state.status(), "") : state)
                .toList();
        return change.with(entry.withChecks(checks).writtenBy(agentMarkFor(allocation.workload.access())));
    }

    private static boolean isFrom(Change.Register change, LocationState location) {
        return change.before() != null && change.before().location().equals(location.name);
    }

    private void reserve(AllocationState allocation, int places) {
        if (places != 0) {
            LocationState target = requireNonNull(allocation.target);
            allocation.reserved += places;
            target.reserved += places;
            Multiset<String> used = allocation.workload.locations;
            used.setCount(target.name, used.count(target.name) + places);
        }
    }

    private int capacity() {
        return requireNonNull(layout).capacity();
    }

    private boolean spreads() {
        return requireNonNull(layout).policy().spreads();
    }

    private boolean accepts(LocationState location) {
        boolean isDenied = location.outage != null && location.outage.kind() == ConsulFailure.Kind.DENIED;
        return location.number == 0
                || (spreads()
                        && location.member == null
                        && location.equals(byName.get(location.name))
                        && location.phase != LocationState.Phase.CLOSING
                        && !isDenied
                        && !(isRefused && location.phase == LocationState.Phase.NEW));
    }

    private LocationState firstWithRoom() {
        LocationState first = requireNonNull(byNumber.get(0));
        if (!spreads() || isRefused) {
            return first;
        }
        if (filling == null || filling.size() >= capacity() || !accepts(filling)) {
            filling = null;
            for (int number = 0; filling == null; number++) {
                LocationState location = byNumber.get(number);
                if (location == null) {
                    filling = add(number, LocationState.Phase.NEW);
                } else if (location.size() < capacity() && accepts(location)) {
                    filling = location;
                }
            }
        }
        return filling;
    }

    private LocationState add(int number, LocationState.Phase phase) {
        LocationState location = new LocationState(
                requireNonNull(layout).nameOf(number), number, layout.agentUse() == Layout.AgentUse.ONE, phase);
        location.readAt = 0;
        // A former leader's last write may still be on its way.
        location.lateWriteUntil = phase == LocationState.Phase.UNREAD ? step.in(step.settings.requestTimeout()) : 0;
        byNumber.put(number, location);
        byName.put(location.name, location);
        return location;
    }
}
