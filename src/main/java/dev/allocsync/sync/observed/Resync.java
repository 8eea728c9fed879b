package dev.allocsync.sync.observed;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Layout;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.event.Level;

/**
 * The round in which all of Consul is read again: a survey of the locations, and then a read of each, spread over the
 * sync interval. If the survey keeps failing, Consul as a whole has an outage.
 */
public final class Resync {
    static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    /** A member that is of no use to us is read only in one of this many resyncs, for what it may have brought back. */
    private static final int UNUSED_RESYNCS = 10;

    private final Step step;
    private final Locations locations;
    private final Placement placement;

    /** Those that the resync under way has yet to read. */
    private final Set<KnownLocation> toRead = new LinkedHashSet<>();

    private long startedAt;
    private boolean hasReadAll;
    private long surveyAt;
    private long surveyStartedAt;
    private int surveyFailures;

    /** A survey must not list a location that is being removed, so the two never overlap. */
    private boolean isSurveyingOrRemoving;

    /** Since when the install has owned its locations. What was read before that may be another's work. */
    private long ownedSince = Step.NEVER;

    private boolean awaitsFirstSurvey = true;

    public Resync(Step step, Locations locations, Placement placement) {
        this.step = step;
        this.locations = locations;
        this.placement = placement;
    }

    /** Whether no survey has ended since the install came to own its locations. */
    public boolean awaitsFirstSurvey() {
        return awaitsFirstSurvey;
    }

    public void surveyNow() {
        surveyAt = 0;
    }

    public void setOwner(boolean isOwner) {
        if (!isOwner && isOwner()) {
            ownedSince = Step.NEVER;
            locations.forgetReads();
        } else if (isOwner && !isOwner()) {
            ownedSince = step.now();
            awaitsFirstSurvey = true;
            surveyNow();
        }
    }

    /** Returns whether all that is known may be out of date: at the start, after an outage, or under another token. */
    public boolean surveyed(Layout layout) {
        Layout before = locations.layout();
        boolean isAfresh = awaitsFirstSurvey
                || before == null
                || locations.isSurveyFailing()
                || !before.token().equals(layout.token());
        isSurveyingOrRemoving = false;
        surveyFailures = 0;
        awaitsFirstSurvey = false;
        locations.surveyed(layout, surveyStartedAt);
        placement.surveyed();
        if (layout.agentUse() == Layout.AgentUse.EACH_NODE) {
            surveyBy(step.in(step.settings().poll()));
        }
        return isAfresh;
    }

    /** Call it once a survey has ended. Returns whether a resync has begun. */
    public boolean beginIfDue(boolean isAfresh) {
        if (isAfresh || (toRead.isEmpty() && step.now() >= nextStart())) {
            begin(isAfresh);
            return true;
        }
        if (toRead.isEmpty()) {
            surveyBy(nextStart());
        }
        return false;
    }

    /** The last survey's locations are still read and written, each for as long as it answers. */
    public void surveyFailed(ConsulFailure failure) {
        isSurveyingOrRemoving = false;
        surveyAt = step.retryAfter(++surveyFailures, LONGEST_WAIT);
        // One failure is no outage, unless nothing is known without that survey.
        int failuresInOutage = surveyFailures - (awaitsFirstSurvey ? 0 : 1);
        if (failuresInOutage == 0) {
            return;
        }
        if (Backoff.isWorthLogging(failuresInOutage) && (failuresInOutage > 1 || !locations.hasOutage())) {
            step.log(Level.WARN, null, "Cannot read Consul: " + failure.getMessage());
        }
        locations.surveyFailed(failure);
    }

    /** Only a read that began within the resync counts for it. */
    public void wasRead(KnownLocation location, OpenRead read) {
        if (read.start() >= startedAt) {
            finish(location);
        }
    }

    /** Whether it is an extra node that nothing needs, by a read of the resync under way. */
    public boolean isUnused(KnownLocation location, OpenRead read) {
        return location.number() > 0
                && placement.sizeOf(location) == 0
                && !location.mayMissLateWrite(read)
                && toRead.contains(location);
    }

    public void close(KnownLocation location) {
        location.becomeClosing();
    }

    public void removed(KnownLocation location, boolean isGone) {
        isSurveyingOrRemoving = false;
        if (isGone) {
            drop(location);
        } else {
            finish(location);
            location.becomeOpen();
        }
    }

    /** The removal may yet land, and would take along what is registered there. So it is repeated until it is answered. */
    public void removalFailed(KnownLocation location, ConsulFailure failure) {
        if (failure.kind() == ConsulFailure.Kind.UNAVAILABLE || location.failures() > 0) {
            isSurveyingOrRemoving = false;
            location.removalFailed();
            location.reads().readAt(step.retryAfter(location.failures(), LONGEST_WAIT));
            finish(location);
        } else {
            removed(location, false);
        }
    }

    boolean isOwner() {
        return ownedSince != Step.NEVER;
    }

    boolean mayBeAnothersWork(OpenRead read) {
        return read.start() < ownedSince;
    }

    /** Returns when it is next due. */
    long surveyIfDue() {
        if (!isSurveyingOrRemoving && step.now() >= surveyAt) {
            isSurveyingOrRemoving = true;
            surveyAt = Step.NEVER;
            surveyStartedAt = step.now();
            step.emit(new Effect.Survey());
        }
        return isSurveyingOrRemoving ? Step.NEVER : surveyAt;
    }

    /** Returns when it is next due. */
    long removeIfDue(KnownLocation closing) {
        if (!isSurveyingOrRemoving && step.now() >= closing.reads().dueAt()) {
            isSurveyingOrRemoving = true;
            closing.reads().readAt(Step.NEVER);
            step.emit(new Effect.RemoveLocation(closing.name()));
        }
        return isSurveyingOrRemoving ? Step.NEVER : closing.reads().dueAt();
    }

    /** For one that Consul does not have. */
    void drop(KnownLocation location) {
        locations.remove(location);
        placement.searchAgain();
        finish(location);
    }

    void missed(KnownLocation location) {
        hasReadAll = false;
        finish(location);
    }

    /** The resync under way need not wait for it any longer. */
    void finish(KnownLocation location) {
        if (toRead.remove(location) && toRead.isEmpty()) {
            surveyBy(nextStart());
            if (hasReadAll) {
                step.emit(new Effect.Measure(Effect.Metric.RESYNCS, 1));
            }
        }
    }

    private void begin(boolean atOnce) {
        startedAt = step.now();
        hasReadAll = !locations.isSurveyFailing();
        toRead.clear();
        List<KnownLocation> due =
                locations.all().stream().filter(this::isWorthReading).toList();
        long gap = atOnce ? 0 : step.settings().interval().toNanos() / due.size();
        for (KnownLocation location : due) {
            if (location.isFailing() && !atOnce) {
                hasReadAll = false;
                continue;
            }
            location.reads().readWhenRested(startedAt + gap * toRead.size());
            // A call to an agent that hangs would hold the next resync up.
            if (!(location instanceof MemberAgent agent && agent.hasFailedLastCall())) {
                toRead.add(location);
            }
        }
        if (toRead.isEmpty()) {
            surveyBy(nextStart());
        }
    }

    private boolean isWorthReading(KnownLocation location) {
        if (!(location instanceof MemberAgent agent)) {
            return location.phase() != KnownLocation.Phase.CLOSING;
        }
        if (agent.phase() == KnownLocation.Phase.UNREAD || agent.size() > 0) {
            return true;
        }
        long longAgo = step.now() - UNUSED_RESYNCS * step.settings().interval().toNanos();
        return !agent.isGone()
                && (agent.isInUse() || agent.lastReadStart() < longAgo || agent.changedAt() > Math.max(0, longAgo));
    }

    private long nextStart() {
        return startedAt + step.settings().interval().toNanos();
    }

    private void surveyBy(long time) {
        surveyAt = Math.min(surveyAt, time);
    }
}
