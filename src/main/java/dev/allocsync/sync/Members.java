package dev.allocsync.sync;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Collections2;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.net.InetAddresses;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Resolved;
import dev.allocsync.plan.Change;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/** Follows the members of Consul's cluster, each of which is a location, and finds the agent that an allocation belongs on. */
final class Members {
    /** For this long, an agent that has gone is called at once if it comes back. */
    private static final Duration REMEMBERED = Duration.ofHours(1);

    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);
    private static final int BATCHES_TO_GIVE_UP = 3;

    /** A member that is of no use to us is read only in one of this many resyncs, for what it may have brought back. */
    private static final int UNUSED_RESYNCS = 10;

    private final Step step;
    private final Locations locations;
    private final Map<String, LocationState> byName = new LinkedHashMap<>();
    private final Map<String, LocationState> byAddress = new HashMap<>();

    Members(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    Collection<LocationState> all() {
        return byName.values();
    }

    /** Returns those that have changed. */
    List<LocationState> surveyed(List<Member> listed, boolean isFirst) {
        Map<String, Member> present = new LinkedHashMap<>(Maps.uniqueIndex(listed, Member::name));
        for (LocationState location : all()) {
            // An agent that has just started lists only itself for a moment.
            MemberState state = stateOf(location);
            state.absentSince =
                    present.containsKey(location.name) ? Step.NEVER : Math.min(state.absentSince, step.now());
            if (step.now() - step.settings.poll().toNanos() >= state.absentSince) {
                present.put(location.name, state.member.gone());
            }
        }
        List<LocationState> changed = present.values().stream()
                .filter(member -> update(member, isFirst))
                .map(member -> requireNonNull(byName.get(member.name())))
                .toList();
        for (LocationState forgotten : List.copyOf(Collections2.filter(all(), this::isForgotten))) {
            byName.remove(forgotten.name);
            locations.remove(forgotten);
        }
        byAddress.clear();
        all().stream()
                .filter(location -> stateOf(location).member.state() != Member.State.GONE)
                .sorted(comparing(location -> !stateOf(location).isAlive()))
                .forEach(location ->
                        byAddress.putIfAbsent(stateOf(location).member.address(), location));
        return changed;
    }

    boolean hasAnotherAgent(AllocationState allocation) {
        return !Objects.equals(agentOf(allocation.desired), allocation.agent);
    }

    /** Notes which agent the allocation belongs on, and whether its instances can be there now. */
    void assign(AllocationState allocation) {
        LocationState agent = agentOf(allocation.desired);
        if (!Objects.equals(agent, allocation.agent)) {
            Optional.ofNullable(allocation.agent)
                    .ifPresent(old -> stateOf(old).allocations.remove(allocation));
            Optional.ofNullable(agent)
                    .ifPresent(next -> stateOf(next).allocations.add(allocation));
            allocation.agent = agent;
        }
        allocation.home =
                agent != null && (stateOf(agent).isWithinReach() || isOnlyAt(agent, allocation)) ? agent : null;
    }

    /** What an agent out of reach has stays there. What it lacks would be missing, so that goes on a catalog node. */
    private static boolean isOnlyAt(LocationState agent, AllocationState allocation) {
        return allocation.marked.stream()
                .filter(entry -> requireNonNull(allocation.desired).mayBeAt(entry.origin()))
                .map(Entry::location)
                .collect(toSet())
                .equals(Set.of(agent.name));
    }

    boolean isWorthReading(LocationState location) {
        MemberState state = stateOf(location);
        long longAgo = step.now() - UNUSED_RESYNCS * step.settings.interval().toNanos();
        if (location.phase == LocationState.Phase.UNREAD || !location.entries.isEmpty()) {
            return true;
        }
        return state.member.state() != Member.State.GONE
                && (state.isInUse()
                        || location.lastReadStart < longAgo
                        || (state.changedAt > 0 && state.changedAt > longAgo));
    }

    /** Call it once the cache has the entries. Returns whether its allocations must be planned again. */
    boolean wasRead(LocationState location, LocationState.OpenRead read) {
        MemberState state = stateOf(location);
        MemberState.View view = state.view;
        Problem problem = state.problem();
        if (read.agent() == null) {
            state.view = MemberState.View.CATALOG;
        } else if (read.agent().equals(state.member)) {
            answered(state);
            state.view = MemberState.View.AGENT;
            state.mayHoldEntries = read.start() < location.lateWriteUntil
                    || !read.overtaken().isEmpty()
                    || Iterables.any(location.entries.values(), entry -> entry.isOwnedBy(step.cluster()));
        } else {
            state.view = MemberState.View.NONE;
        }
        return state.view != view || !Objects.equals(problem, state.problem());
    }

    /** One that has failed its writes may try one again. It has recovered once that succeeds, or a further read does. */
    private void answered(MemberState state) {
        if (state.failure != null && state.writeFailure != null) {
            state.failure = null;
        } else if (state.failure != null || state.writeFailure != null) {
            recovered(state);
        }
    }

    /** Returns whether its allocations must be planned again. */
    boolean wasWritten(LocationState location, List<Location.Outcome> outcomes) {
        MemberState state = stateOf(location);
        Problem before = state.problem();
        ConsulFailure failure = outcomes.stream()
                .map(Members::faultOfAgent)
                .filter(Objects::nonNull)
                .reduce((first, last) -> last)
                .orElse(null);
        if (failure != null
                && (failure.isOutage() || outcomes.stream().allMatch(outcome -> outcome.failure() != null))) {
            if (++state.failedBatches >= BATCHES_TO_GIVE_UP || failure.isOutage()) {
                state.writeFailure = failure;
                failed(location, failure);
                return true;
            }
        } else if (outcomes.stream().anyMatch(outcome -> outcome.failure() == null)) {
            recovered(state);
        }
        return !Objects.equals(before, state.problem());
    }

    /** An agent that has lost its servers accepts a write and does not sync it, or denies even the operator everything. */
    private static @Nullable ConsulFailure faultOfAgent(Location.Outcome outcome) {
        ConsulFailure failure = outcome.failure();
        return failure != null
                        && (failure.isOutage()
                                || failure.kind() == ConsulFailure.Kind.OUT_OF_STEP
                                || (failure.kind() == ConsulFailure.Kind.DENIED
                                        && !(outcome.change() instanceof Change.Register)))
                ? failure
                : null;
    }

    private void recovered(MemberState state) {
        if (state.failures > 0) {
            step.log(Level.INFO, null, "Using " + state.member + " again");
        }
        state.forgetFailures();
    }

    /** Returns whether that is news. */
    boolean failed(LocationState location, ConsulFailure failure) {
        MemberState state = stateOf(location);
        Problem before = state.problem();
        state.failure = failure;
        state.retryAt = step.retryAfter(++state.failures, LONGEST_WAIT);
        if (state.isAlive() && Backoff.isWorthLogging(state.failures)) {
            step.log(
                    Level.WARN, null, "Cannot use " + failure.from(state.member).getMessage());
        }
        return !Objects.equals(before, state.problem());
    }

    /** Those that are in use, by their state. */
    Map<InstallStatus.Agent, Integer> counts() {
        Map<InstallStatus.Agent, Integer> counts = new EnumMap<>(InstallStatus.Agent.class);
        for (LocationState location : all()) {
            MemberState state = stateOf(location);
            if (state.isInUse() && state.member.state() != Member.State.GONE) {
                counts.merge(
                        state.isWithinReach()
                                ? InstallStatus.Agent.OK
                                : state.isAlive() ? InstallStatus.Agent.UNREACHABLE : InstallStatus.Agent.DEAD,
                        1,
                        Integer::sum);
            }
        }
        return counts;
    }

    static MemberState stateOf(LocationState location) {
        return requireNonNull(location.member);
    }

    private boolean update(Member member, boolean isFirst) {
        LocationState location = byName.get(member.name());
        if (location == null) {
            if (member.state() == Member.State.GONE) {
                return false;
            }
            // One that joins later holds nothing up while it is read.
            location = locations.add(member, isFirst);
            byName.put(member.name(), location);
        } else if (stateOf(location).member.equals(member)) {
            return false;
        }
        MemberState state = stateOf(location);
        if (state.isInUse() && state.member.state() != member.state()) {
            step.log(
                    member.state() == Member.State.FAILED ? Level.WARN : Level.INFO,
                    null,
                    "Consul says that " + member
                            + switch (member.state()) {
                                case ALIVE -> " is back";
                                case FAILED -> " has failed";
                                case GONE -> " has left";
                            });
        }
        state.member = member;
        state.view = MemberState.View.NONE;
        state.forgetFailures();
        if (!isFirst) {
            // It syncs what it has with the catalog a moment after it joins.
            state.changedAt = step.now();
            location.secondLookAt = step.in(step.settings.poll());
        }
        return true;
    }

    /** For a member that a user has chosen. It would get to see the token, so that needs the install's leave. */
    private @Nullable LocationState ifAllowed(@Nullable LocationState agent) {
        CheckTargets allowed = step.settings.install().checkTargets();
        return agent != null
                        && allowed.isExplicit()
                        && allowed.allows(
                                InetAddresses.forString(stateOf(agent).member.address()))
                ? agent
                : null;
    }

    private boolean isForgotten(LocationState location) {
        MemberState state = stateOf(location);
        return state.member.state() == Member.State.GONE
                && step.now() - state.changedAt > REMEMBERED.toNanos()
                && location.entries.isEmpty()
                && location.isIdle()
                && state.allocations.isEmpty();
    }

    private @Nullable LocationState agentOf(@Nullable Resolved desired) {
        Layout layout = locations.layout();
        if (desired == null || layout == null || layout.agentUse() != Layout.AgentUse.EACH_NODE) {
            return null;
        }
        if (desired.instances().isEmpty() && !desired.held()) {
            return null;
        }
        Allocation allocation = desired.allocation();
        if (allocation.origin() instanceof Origin.Listed) {
            return ifAllowed(byAddress.get(Hosts.canonical(allocation.host().address())));
        }
        LocationState named = byName.get(allocation.node());
        if (named != null && stateOf(named).member.state() != Member.State.GONE) {
            // An endpoint can name any node, unless Kubernetes knows that one.
            return allocation.origin() instanceof Origin.Pod
                            || !allocation.nodeAddresses().isEmpty()
                    ? named
                    : ifAllowed(named);
        }
        return allocation.nodeAddresses().stream()
                .map(byAddress::get)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }
}
