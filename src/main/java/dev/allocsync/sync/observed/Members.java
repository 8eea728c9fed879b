package dev.allocsync.sync.observed;

import static com.google.common.base.Verify.verify;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.net.InetAddresses;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Resolved;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.step.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Follows the members of Consul's cluster, each of which is a location, and finds the agent that an allocation belongs on. */
public final class Members {
    /** For this long, an agent that has gone is called at once if it comes back. */
    private static final Duration REMEMBERED = Duration.ofHours(1);

    private final Step step;
    private final Locations locations;
    private final Map<String, MemberAgent> byName = new LinkedHashMap<>();
    private final Map<String, MemberAgent> byAddress = new HashMap<>();

    /** The inverse of each agent's own set of allocations. */
    private final Map<AllocationKey, MemberAgent> assigned = new HashMap<>();

    public Members(Step step, Locations locations) {
        this.step = step;
        this.locations = locations;
    }

    public Collection<MemberAgent> all() {
        return Collections.unmodifiableCollection(byName.values());
    }

    /** Returns those that have changed. */
    public List<MemberAgent> surveyed(List<Member> listed, boolean isFirst) {
        Map<String, Member> present = new LinkedHashMap<>(Maps.uniqueIndex(listed, Member::name));
        for (MemberAgent agent : all()) {
            agent.setListed(present.containsKey(agent.name()));
            if (agent.hasLongBeenAbsent()) {
                present.put(agent.name(), agent.member().gone());
            }
        }
        List<MemberAgent> changed = new ArrayList<>();
        for (Member member : present.values()) {
            MemberAgent known = byName.get(member.name());
            if (known == null
                    ? member.state() != Member.State.GONE
                    : !known.member().equals(member)) {
                // One that joins later holds nothing up while it is read.
                MemberAgent agent = byName.computeIfAbsent(member.name(), name -> locations.addMember(member, isFirst));
                agent.become(member, isFirst);
                changed.add(agent);
            }
        }
        byAddress.clear();
        all().stream()
                .filter(agent -> !agent.isGone())
                .sorted(comparing(agent -> !agent.isAlive()))
                .forEach(agent -> byAddress.putIfAbsent(agent.member().address(), agent));
        return changed;
    }

    /**
     * Forgets those that left long ago, and returns their names.
     *
     * @param busy the locations with a write under way or in doubt
     */
    public List<String> forgetGone(Set<String> busy) {
        List<MemberAgent> forgotten = all().stream()
                .filter(agent -> agent.isGone() && step.now() - agent.changedAt() > REMEMBERED.toNanos())
                .filter(agent -> agent.size() == 0 && agent.allocations().isEmpty())
                .filter(agent -> !agent.reads().isOpen() && !busy.contains(agent.name()))
                .toList();
        for (MemberAgent agent : forgotten) {
            byName.remove(agent.name());
            locations.remove(agent);
        }
        return Lists.transform(forgotten, MemberAgent::name);
    }

    /** The member that the allocation was last assigned to, if any. */
    public @Nullable MemberAgent agentOf(AllocationKey allocation) {
        return assigned.get(allocation);
    }

    /** The member that the allocation belongs on now, if any. */
    public @Nullable MemberAgent agentFor(@Nullable Resolved desired) {
        Layout layout = locations.layout();
        if (desired == null || layout == null || layout.agentUse() != Layout.AgentUse.EACH_NODE) {
            return null;
        }
        if (desired.instances().isEmpty() && !desired.held()) {
            return null;
        }
        Allocation allocation = desired.allocation();
        if (allocation.origin().isListed()) {
            return ifAllowed(byAddress.get(Hosts.canonical(allocation.host().address())));
        }
        MemberAgent named = byName.get(allocation.node());
        if (named != null && !named.isGone()) {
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

    /**
     * The allocation's member while its instances can be there, and null while they belong on a catalog node. What an
     * agent out of reach has stays there. What it lacks would be missing, so that goes on a catalog node.
     */
    public @Nullable MemberAgent homeOf(@Nullable Resolved desired, List<Entry> marked) {
        MemberAgent agent = agentFor(desired);
        if (desired == null || agent == null || agent.isWithinReach()) {
            return agent;
        }
        Set<String> locationsInUse = marked.stream()
                .filter(entry -> desired.mayBeAt(entry.origin()))
                .map(Entry::location)
                .collect(toSet());
        return locationsInUse.equals(Set.of(agent.name())) ? agent : null;
    }

    public void assign(AllocationKey allocation, @Nullable Resolved desired) {
        MemberAgent agent = agentFor(desired);
        MemberAgent before = agent == null ? assigned.remove(allocation) : assigned.put(allocation, agent);
        if (before != null && !before.equals(agent)) {
            before.unassign(allocation);
        }
        if (agent != null) {
            agent.assign(allocation);
        }
    }

    /** Those that are in use, by their state. */
    public Map<InstallStatus.Agent, Integer> counts() {
        Map<InstallStatus.Agent, Integer> counts = new EnumMap<>(InstallStatus.Agent.class);
        for (MemberAgent agent : all()) {
            if (agent.isInUse() && !agent.isGone()) {
                counts.merge(
                        agent.isWithinReach()
                                ? InstallStatus.Agent.OK
                                : agent.isAlive() ? InstallStatus.Agent.UNREACHABLE : InstallStatus.Agent.DEAD,
                        1,
                        Integer::sum);
            }
        }
        return counts;
    }

    public void checkInvariants() {
        Map<AllocationKey, MemberAgent> found = new HashMap<>();
        all().forEach(agent -> agent.allocations().forEach(allocation -> found.put(allocation, agent)));
        verify(assigned.equals(found), "the agents' allocations differ from the allocations' agents");
    }

    /** For a member that a user has chosen. It would get to see the token, so that needs the install's leave. */
    private @Nullable MemberAgent ifAllowed(@Nullable MemberAgent agent) {
        CheckTargets allowed = step.settings().install().checkTargets();
        return agent != null
                        && allowed.isExplicit()
                        && allowed.allows(InetAddresses.forString(agent.member().address()))
                ? agent
                : null;
    }
}
