package dev.allocsync.sync;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Decides when Consul is read, and takes the answers in. A resync is a survey and then a read of each location, spread
 * over the interval. A location whose read fails has an outage of its own; if the survey fails, Consul as a whole has.
 */
final class Resync {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);
    private static final int READS_AT_ONCE = 3;
    private static final int WORTH_SPREADING = 1000;

    private final Step step;
    private final Locations locations;
    private final Members members;
    private final Lanes agentReads;
    private final EntryCache cache;
    private final Planning planning;
    private final Ownership ownership;

    /** Those that the resync under way has yet to read. */
    private final Set<LocationState> toRead = new LinkedHashSet<>();

    private long startedAt;
    private boolean hasReadAll;
    private long surveyAt;
    private long surveyStartedAt;
    private int surveyFailures;
    private int reads;

    /** A survey must not list a location that is being removed, so the two never overlap. */
    private boolean isSurveyingOrRemoving;

    private boolean hasAdvisedSpreading;

    /** Since when the install has owned its locations. What was read before that may be another's work. */
    private long ownedSince = Step.NEVER;

    private boolean mustStartAfresh = true;

    Resync(Step step, Locations locations, Members members, EntryCache cache, Planning planning, Ownership ownership) {
        this.ownership = ownership;
        this.step = step;
        this.locations = locations;
        this.cache = cache;
        this.members = members;
        agentReads = new Lanes(step);
        this.planning = planning;
    }

    void surveyNow() {
        surveyAt = 0;
    }

    void healthChanged(String name) {
        if (locations.has(name)) {
            LocationState location = locations.get(name);
            location.healthReadAt = location.healthRestUntil;
            if (location.member != null && location.route() == null) {
                location.hurry();
            }
        }
    }

    /** A check that passes soon after it is registered may never have been seen failing by anyone but us. */
    void failing(Set<String> instances) {
        for (LocationState location : members.all()) {
            if (location.route() != null
                    && (location.openRead != null
                            || Iterables.any(
                                    location.entries.values(),
                                    entry -> entry.ownHealth() != Health.PASSING && !instances.contains(entry.id())))) {
                healthChanged(location.name);
            }
        }
    }

    /** Follows what the ownership allows. */
    void followOwnership() {
        if (locations.setObstacle(ownership.obstacle())) {
            planning.replanAll();
        }
        if (!ownership.isOwner() && ownedSince != Step.NEVER) {
            ownedSince = Step.NEVER;
            locations.forgetReads();
        } else if (ownership.isOwner() && ownedSince == Step.NEVER) {
            ownedSince = step.now();
            mustStartAfresh = true;
            surveyNow();
        }
    }

    /** Sends the requests that are due, and returns when the next one is. */
    long advance() {
        if (!ownership.isOwner()) {
            return Step.NEVER;
        }
        if (!isSurveyingOrRemoving && step.now() >= surveyAt) {
            isSurveyingOrRemoving = true;
            surveyAt = Step.NEVER;
            surveyStartedAt = step.now();
            step.emit(new Effect.Survey());
        }
        long next = isSurveyingOrRemoving ? Step.NEVER : surveyAt;
        if (!locations.isSurveyFailing()) {
            for (LocationState location : List.copyOf(locations.all())) {
                next = Math.min(next, advance(location));
            }
        }
        return Math.min(next, agentReads.nextRoom());
    }

    void surveyed(Layout layout) {
        Layout before = locations.layout();
        boolean wasFailing = locations.isSurveyFailing();
        boolean mustReadAll = mustStartAfresh;
        boolean isAfresh = mustStartAfresh
                || before == null
                || wasFailing
                || !before.token().equals(layout.token());
        isSurveyingOrRemoving = false;
        surveyFailures = 0;
        mustStartAfresh = false;
        locations.surveyed(layout, surveyStartedAt);
        List<LocationState> changed = members.surveyed(layout.members(), mustReadAll);
        changed.forEach(cache::replanAt);
        if (!changed.isEmpty()) {
            planning.replanIf(members::hasAnotherAgent);
            reportDeletions();
        }
        if (isAfresh) {
            planning.startAfresh();
        } else if (requireNonNull(before).policy() != layout.policy()
                || !before.agentMark().equals(layout.agentMark())) {
            planning.replanAll();
        }
        long nextResync = startedAt + step.settings.interval().toNanos();
        if (isAfresh || (toRead.isEmpty() && step.now() >= nextResync)) {
            begin(isAfresh);
        } else if (toRead.isEmpty()) {
            surveyAt = Math.min(surveyAt, nextResync);
        }
        if (layout.agentUse() == Layout.AgentUse.EACH_NODE) {
            surveyAt = Math.min(surveyAt, step.in(step.settings.poll()));
        }
        noteRecovery(wasFailing);
    }

    void surveyFailed(ConsulFailure failure) {
        isSurveyingOrRemoving = false;
        surveyAt = step.retryAfter(++surveyFailures, LONGEST_WAIT);
        if (Backoff.isWorthLogging(surveyFailures) && (surveyFailures > 1 || !locations.hasOutage())) {
            step.log(Level.WARN, null, "Cannot read Consul, so nothing is changed: " + failure.getMessage());
        }
        boolean isNews = !locations.isSurveyFailing();
        locations.surveyFailed(failure);
        if (isNews) {
            planning.replanAll();
        }
        planning.reportAll();
    }

    void read(String name, List<Entry> entries) {
        LocationState location = locations.get(name);
        LocationState.OpenRead read = close(location);
        if (read.start() < ownedSince) {
            location.readAt = 0;
            return;
        }
        boolean wasEmpty = location.entries.isEmpty();
        boolean wasFailing = location.outage != null;
        if (locations.wasRead(location)) {
            surveyNow();
        }
        cache.replace(location, entries, read.overtaken(), step.now());
        location.lastReadStart = read.start();
        if (location.member != null) {
            readMember(location, read);
        }
        location.awaitingRead.forEach(planning::replan);
        location.awaitingRead.clear();

        location.restUntil = step.now() + (step.now() - read.start());
        for (AllocationState allocation : read.settles()) {
            location.inDoubt.remove(allocation);
            allocation.setActivity(AllocationState.Activity.IDLE);
            planning.replan(allocation);
        }
        if (!location.inDoubt.isEmpty()) {
            location.hurry();
        }
        if (read.start() < location.secondLookAt) {
            location.readAt = Math.min(location.readAt, location.secondLookAt);
        }
        if (locations.pickLeaving(location) || wasFailing) {
            cache.replanAt(location);
        }

        if (wasFailing) {
            planning.retryAll();
        }
        noteRecovery(wasFailing);
        adviseSpreading(location);
        if (wasEmpty) {
            removeIfEmpty(location, read);
        }
        // Only a read that began within the resync counts for it.
        if (read.start() >= startedAt) {
            finish(location);
        }
    }

    void healthRead(String name, List<Entry> changed) {
        LocationState location = locations.get(name);
        LocationState.OpenRead read = close(location);
        // These reads take a fifth of the time at most, however much flaps.
        location.healthRestUntil = step.now() + 4 * (step.now() - read.start());
        for (Entry entry : changed) {
            if (read.overtaken().contains(entry.id()) || !Objects.equals(read.agent(), location.route())) {
                healthChanged(name);
            } else {
                cache.put(location, entry);
            }
        }
    }

    void readFailed(String name, ConsulFailure failure) {
        LocationState location = locations.get(name);
        Member agent = close(location).agent();
        if (agent != null) {
            // Its node is read from the catalog next, which also tells whether the fault was Consul's as a whole.
            if (agent.equals(Members.stateOf(location).member) && members.failed(location, failure)) {
                cache.replanAt(location);
                reportDeletions();
            }
            location.hurry();
        } else if (location.phase == LocationState.Phase.NEW && failure.kind() == ConsulFailure.Kind.DENIED) {
            locations.refused(location, failure);

            planning.replanAll();
        } else {
            boolean isFirst = !locations.hasOutage();
            locations.failed(location, failure);
            location.readAt = step.retryAfter(location.failures, LONGEST_WAIT);
            if (Backoff.isWorthLogging(location.failures)
                    && (isFirst || location.failures > 1 || !failure.isOutage())) {
                String where = locations.all().size() > 1 ? " on the node " + name : "";
                step.log(
                        Level.WARN,
                        null,
                        "Cannot read Consul, so nothing is changed" + where + ": " + failure.getMessage());
            }
            if (location.failures == 1) {
                cache.replanAt(location);
                // The others may have the same outage, and need not each wait for a timeout to learn that.
                surveyAt = isFirst && failure.isOutage() && locations.all().size() > 1 ? 0 : surveyAt;
            }
            planning.reportAll();
            hasReadAll = false;
        }
        finish(location);
    }

    void locationRemoved(String name, boolean isGone) {
        LocationState location = locations.get(name);
        isSurveyingOrRemoving = false;
        finish(location);
        if (isGone) {
            locations.remove(location);
        } else {
            location.phase = LocationState.Phase.OPEN;
            location.failures = 0;
        }
    }

    /** The removal may yet land, and would take along what is registered there. So it is repeated until it is answered. */
    void locationRemovalFailed(String name, ConsulFailure failure) {
        LocationState location = locations.get(name);
        if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE || location.failures > 0) {
            isSurveyingOrRemoving = false;
            location.readAt = step.retryAfter(++location.failures, LONGEST_WAIT);
            finish(location);
        } else {
            locationRemoved(name, false);
        }
    }

    private long advance(LocationState location) {
        if (location.openRead != null) {
            return Step.NEVER;
        }
        if (location.member != null) {
            return advance(location, location.member);
        }
        if (reads >= READS_AT_ONCE) {
            return Step.NEVER;
        }
        if (location.phase == LocationState.Phase.NEW && location.reserved == 0 && location.outage == null) {
            // Nothing needs it any more, so it is not created.
            locations.remove(location);
            finish(location);
            return Step.NEVER;
        }
        if (location.phase != LocationState.Phase.OPEN
                && location.phase != LocationState.Phase.UNREAD
                && ownership.authority() != Ownership.Authority.ALL) {
            finish(location);
            return Step.NEVER;
        }
        if (location.phase == LocationState.Phase.CLOSING) {
            if (!isSurveyingOrRemoving && step.now() >= location.readAt) {
                remove(location);
            }
            return isSurveyingOrRemoving ? Step.NEVER : location.readAt;
        }
        return readIfDue(location, location.readAt, null);
    }

    /** The catalog is read first, so that an agent which hangs keeps nobody from knowing what it has. */
    private long advance(LocationState location, MemberState state) {
        boolean mayCall = location.phase == LocationState.Phase.OPEN
                && location.outage == null
                && state.isAlive()
                && state.isInUse()
                && (state.failure == null || agentReads.hasRoomForRetry());
        boolean isDirect = mayCall
                && (state.failure == null
                        || (state.view == MemberState.View.CATALOG
                                && step.now() >= state.retryAt
                                && step.now() < location.readAt));
        MemberState.View needed = isDirect ? MemberState.View.AGENT : MemberState.View.CATALOG;
        long readAt = state.view == needed || location.outage != null ? location.readAt : 0;
        if (isDirect ? !agentReads.hasRoom() : reads >= READS_AT_ONCE) {
            return Step.NEVER;
        }
        long next = readIfDue(location, readAt, isDirect ? state.member : null);
        return location.openRead == null && mayCall && state.failure != null ? Math.min(next, state.retryAt) : next;
    }

    private long readIfDue(LocationState location, long readAt, @Nullable Member agent) {
        long healthAt = location.isHealthKnown() && Objects.equals(agent, location.route())
                ? location.healthReadAt
                : Step.NEVER;
        if (step.now() >= readAt) {
            location.readAt = Step.NEVER;
            open(location, agent, List.copyOf(location.inDoubt), new Effect.Read(location.name, agent));
        } else if (step.now() >= healthAt) {
            open(
                    location,
                    agent,
                    List.of(),
                    new Effect.ReadHealth(location.name, agent, List.copyOf(location.entries.values())));
        } else {
            return Math.min(readAt, healthAt);
        }
        return Step.NEVER;
    }

    private void open(
            LocationState location, @Nullable Member agent, List<AllocationState> settles, Effect.Request request) {
        if (agent == null) {
            reads++;
        } else {
            agentReads.take(location);
        }
        location.healthReadAt = Step.NEVER;
        location.openRead = new LocationState.OpenRead(
                step.now(), new HashSet<>(location.beingWritten.elementSet()), settles, agent);
        step.emit(request);
    }

    private LocationState.OpenRead close(LocationState location) {
        LocationState.OpenRead read = requireNonNull(location.openRead);
        location.openRead = null;
        reads -= agentReads.release(location) ? 0 : 1;
        return read;
    }

    private void readMember(LocationState location, LocationState.OpenRead read) {
        if (members.wasRead(location, read)) {
            cache.replanAt(location);
            reportDeletions();
            // What was written meanwhile went the other way.
            location.readAt = read.overtaken().isEmpty() ? location.readAt : step.now();
        }
    }

    /** They have no allocation left that a change of an agent would have planned again. */
    private void reportDeletions() {
        planning.workloads.values().stream().filter(WorkloadState::isDeleting).forEach(planning::report);
    }

    private void begin(boolean atOnce) {
        startedAt = step.now();
        hasReadAll = true;
        toRead.clear();
        List<LocationState> due = locations.all().stream()
                .filter(location -> location.member == null
                        ? location.phase != LocationState.Phase.CLOSING
                        : members.isWorthReading(location))
                .toList();
        long gap = atOnce ? 0 : step.settings.interval().toNanos() / due.size();
        for (LocationState location : due) {
            if (location.outage == null || atOnce) {
                location.readAt =
                        Math.min(location.readAt, Math.max(startedAt + gap * toRead.size(), location.restUntil));
                // A call to an agent that hangs would hold the next resync up.
                if (location.member == null || location.member.failure == null) {
                    toRead.add(location);
                }
            } else {
                hasReadAll = false;
            }
        }
        planning.refresh();
        if (toRead.isEmpty()) {
            surveyAt = Math.min(surveyAt, step.in(step.settings.interval()));
        }
    }

    private void finish(LocationState location) {
        if (toRead.remove(location) && toRead.isEmpty()) {
            surveyAt = Math.min(surveyAt, startedAt + step.settings.interval().toNanos());
            if (hasReadAll) {
                step.emit(new Effect.Measure(Effect.Metric.RESYNCS, 1));
            }
        }
    }

    private void noteRecovery(boolean wasFailing) {
        if (wasFailing && !locations.hasOutage()) {
            step.log(Level.INFO, null, "Consul answers again");
        }
    }

    private void adviseSpreading(LocationState location) {
        Layout layout = requireNonNull(locations.layout());
        if (!hasAdvisedSpreading
                && !location.isAgent
                && layout.policy() == Layout.Policy.STAY
                && location.entries.size() > WORTH_SPREADING) {
            hasAdvisedSpreading = true;
            step.log(
                    Level.WARN,
                    null,
                    "All " + location.entries.size()
                            + " instances are on one node, which makes Consul slow from 1.9 on."
                            + " To spread them, set ALLOCSYNC_SPREAD=true. With ACLs, first give the operator the rule "
                            + ConsulFailure.rule("node_prefix", layout.nameOf(0) + ".", "write")
                            + ", and each consumer read on it");
        }
    }

    /** Entries that have just gone may only be hidden from the token, which the writes that repair them then show. */
    private void removeIfEmpty(LocationState location, LocationState.OpenRead read) {
        if (location.number > 0
                && location.size() == 0
                && location.beingWritten.isEmpty()
                && location.inDoubt.isEmpty()
                && read.start() >= location.lateWriteUntil
                && toRead.contains(location)
                && ownership.authority() == Ownership.Authority.ALL
                && !planning.hasFailingWrites()) {
            location.phase = LocationState.Phase.CLOSING;
            location.readAt = 0;
        }
    }

    private void remove(LocationState location) {
        isSurveyingOrRemoving = true;
        location.readAt = Step.NEVER;
        step.emit(new Effect.RemoveLocation(location.name));
    }
}
