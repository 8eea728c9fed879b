package dev.allocsync.sync.observed;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Problem;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.LocationViews;
import dev.allocsync.sync.step.Step;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The locations that there are, which of them have been read, and what keeps them from being used. */
public final class Locations implements LocationViews {
    private final Step step;
    private final Map<String, KnownLocation> byName = new LinkedHashMap<>();

    /** The install's own. */
    private final Map<Integer, KnownLocation> byNumber = new HashMap<>();

    /** Nothing new is registered until these have been read, since it may be there already. */
    private final Set<KnownLocation> unread = new LinkedHashSet<>();

    /** Those whose last read failed. */
    private final Set<KnownLocation> failing = new LinkedHashSet<>();

    private @Nullable Layout layout;
    private @Nullable ConsulFailure surveyFailure;

    /** Why this install may not use its locations, if it may not. */
    private @Nullable Problem obstacle;

    /** When a location that the token could not see turned up. Others may have too, which only a later survey tells. */
    private long revealedAt;

    public Locations(Step step) {
        this.step = step;
    }

    /** Null until the first survey. */
    public @Nullable Layout layout() {
        return layout;
    }

    public Collection<KnownLocation> all() {
        return Collections.unmodifiableCollection(byName.values());
    }

    public KnownLocation get(String name) {
        return requireNonNull(find(name), name);
    }

    public @Nullable KnownLocation find(String name) {
        return byName.get(name);
    }

    @Override
    public LocationView viewOf(String name) {
        KnownLocation location = find(name);
        return location == null
                ? new LocationView(name, LocationView.Route.CATALOG_NODE, false, null, 0)
                : location.view();
    }

    /** Whether Consul has it, and it has been read. */
    public boolean isInUse(String name) {
        KnownLocation location = find(name);
        return location != null && location.phase() == KnownLocation.Phase.OPEN;
    }

    /** Whether every location has been read, so that an instance which the cache lacks is nowhere. */
    public boolean isComplete() {
        return layout != null && unread.isEmpty() && revealedAt == 0;
    }

    public boolean hasOutage() {
        return isDown() || !failing.isEmpty();
    }

    /** Whether Consul as a whole is away, or closed to this install. */
    public boolean isDown() {
        return surveyFailure != null || obstacle != null;
    }

    public boolean hasObstacle() {
        return obstacle != null;
    }

    public boolean isSurveyFailing() {
        return surveyFailure != null;
    }

    /**
     * What keeps a workload from being compared with Consul. It may have entries wherever we have not read yet.
     *
     * @param used the locations at which it has entries or reserved places
     * @param toClear those that its deletion must be confirmed at, if it is being deleted
     */
    public @Nullable Problem outageFor(Set<String> used, Set<String> toClear) {
        if (obstacle != null) {
            return obstacle;
        }
        if (surveyFailure != null) {
            return surveyFailure.problem();
        }
        for (KnownLocation location : failing) {
            if (unread.contains(location)
                    || (location.number() == 0 && byNumber.size() == 1)
                    || used.contains(location.name())
                    || toClear.contains(location.name())) {
                return requireNonNull(location.outage()).problem();
            }
        }
        for (String name : toClear) {
            if (find(name) instanceof MemberAgent agent && agent.refuses()) {
                return agent.problem();
            }
        }
        return null;
    }

    /** All that {@link #outageFor} picks from, but for the agents that refuse us. */
    public List<Problem> outages() {
        Stream<ConsulFailure> failures = Stream.concat(
                Stream.ofNullable(surveyFailure), failing.stream().map(location -> requireNonNull(location.outage())));
        return hasOutage()
                ? Stream.concat(Stream.ofNullable(obstacle), failures.map(ConsulFailure::problem))
                        .toList()
                : List.of();
    }

    public void setObstacle(@Nullable Problem next) {
        obstacle = next;
    }

    public void checkInvariants() {
        verify(
                failing.equals(ImmutableSet.copyOf(Iterables.filter(all(), KnownLocation::isFailing))),
                "the set of failing locations is wrong");
        verify(
                ImmutableSet.copyOf(byNumber.values())
                        .equals(ImmutableSet.copyOf(Iterables.filter(all(), location -> location.number() >= 0))),
                "the index of own locations is wrong");
        verify(
                unread.stream().allMatch(location -> location.phase() == KnownLocation.Phase.UNREAD),
                "a location that has been read is awaited");
        verify(
                all().stream().allMatch(location -> location.ids().containsAll(location.leaving())),
                "an entry that is gone is to move");
    }

    @Nullable
    KnownLocation numbered(int number) {
        return byNumber.get(number);
    }

    /** Another process may have written anything anywhere. */
    void forgetReads() {
        for (KnownLocation location : all()) {
            if (location.phase() == KnownLocation.Phase.OPEN) {
                location.becomeUnread();
                unread.add(location);
            }
        }
    }

    void surveyed(Layout next, long startedAt) {
        revealedAt = startedAt >= revealedAt ? 0 : revealedAt;
        layout = next;
        surveyFailure = null;
        // A former leader's last write may still be on its way.
        long lateWriteUntil = step.in(step.settings().requestTimeout());
        for (String name : next.locations()) {
            if (find(name) == null) {
                unread.add(addOwn(
                        next.agentUse() == Layout.AgentUse.ONE
                                ? new LoneAgent(name, lateWriteUntil)
                                : new CatalogNode(
                                        name, next.numberOf(name), KnownLocation.Phase.UNREAD, lateWriteUntil)));
            }
        }
    }

    void surveyFailed(ConsulFailure failure) {
        surveyFailure = failure;
    }

    /** One that Consul does not have yet. */
    KnownLocation addNode(int number) {
        return addOwn(new CatalogNode(requireNonNull(layout).nameOf(number), number, KnownLocation.Phase.NEW, 0));
    }

    /** @param isAwaited whether nothing new is registered until it has been read */
    MemberAgent addMember(Member member, boolean isAwaited) {
        MemberAgent agent = new MemberAgent(step, member);
        byName.put(agent.name(), agent);
        if (isAwaited) {
            unread.add(agent);
        }
        return agent;
    }

    /** Returns whether the locations must be surveyed again. */
    boolean wasRead(KnownLocation location) {
        boolean wasHidden = unread.contains(location) && location.isDenied();
        revealedAt = wasHidden ? step.now() : revealedAt;
        location.becomeOpen();
        unread.remove(location);
        failing.remove(location);
        return wasHidden;
    }

    void readFailed(KnownLocation location, ConsulFailure failure) {
        location.readFailed(failure);
        failing.add(location);
    }

    void remove(KnownLocation location) {
        byNumber.remove(location.number());
        byName.remove(location.name());
        failing.remove(location);
        unread.remove(location);
    }

    private KnownLocation addOwn(KnownLocation location) {
        byNumber.put(location.number(), location);
        byName.put(location.name(), location);
        return location;
    }
}
