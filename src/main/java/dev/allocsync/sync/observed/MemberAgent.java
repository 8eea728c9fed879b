package dev.allocsync.sync.observed;

import com.google.common.collect.Iterables;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Health;
import dev.allocsync.model.Problem;
import dev.allocsync.plan.Change;
import dev.allocsync.sync.AllocationKey;
import dev.allocsync.sync.LocationView;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * A member's agent. While that is within reach it is read and written itself. Otherwise its node is, through the
 * catalog, so that nothing waits for a dead machine.
 */
public final class MemberAgent extends KnownLocation {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);
    private static final Duration FIRST_PROBES = Duration.ofSeconds(1);
    private static final int BATCHES_TO_GIVE_UP = 3;

    private final Step step;

    /** The allocations that belong on it. */
    private final Set<AllocationKey> allocations = new LinkedHashSet<>();

    private Member member;
    private Source source = Source.NONE;

    /** Why it cannot be used although it is alive. */
    private @Nullable ConsulFailure failure;

    private int failedCalls;

    /** How many batches in a row it has failed as a whole. A read that succeeds does not make up for those. */
    private int failedBatches;

    /** Why the last of them failed. */
    private @Nullable ConsulFailure writeFailure;

    private long retryAt;

    /** Until the agent itself has shown that it has none, it may bring entries back. */
    private boolean mayHoldEntries;

    private long changedAt;

    /** Since when the list of members has lacked it. */
    private long absentSince = Step.NEVER;

    /** Whose account of the entries the cache holds. */
    enum Source {
        NONE,
        CATALOG,
        AGENT
    }

    /** What decisions and reports depend on, besides its view. */
    public record Reach(boolean isWithinReach, @Nullable Problem problem, boolean refuses) {}

    MemberAgent(Step step, Member member) {
        super(member.name(), Phase.UNREAD, 0);
        this.step = step;
        this.member = member;
    }

    @Override
    public LocationView view() {
        LocationView.Route route = route();
        return new LocationView(name(), route, isOpen(), route == LocationView.Route.MEMBER ? member : null, changedAt);
    }

    @Override
    int number() {
        return -1;
    }

    public Set<AllocationKey> allocations() {
        return Collections.unmodifiableSet(allocations);
    }

    public Reach reach() {
        return new Reach(isWithinReach(), problem(), refuses());
    }

    boolean isWithinReach() {
        return isAlive() && failure == null;
    }

    /** Why it cannot be used although it is alive. It stands between two tries, so that the status does not flap. */
    public @Nullable Problem problem() {
        ConsulFailure cause = failure == null && failedCalls > 1 ? writeFailure : failure;
        if (cause == null || !isAlive()) {
            return null;
        }
        ConsulFailure named = cause.from(member);
        return new Problem(named.problem().reason(), named.getMessage());
    }

    @Override
    public void healthChanged() {
        super.healthChanged();
        if (route() != LocationView.Route.MEMBER) {
            hurry();
        }
    }

    /**
     * A check that passes soon after it is registered may never have been seen failing by anyone but us.
     *
     * @param failing the IDs of all instances that have a check which does not pass, on any member
     */
    public void compareWith(Set<String> failing) {
        if (route() == LocationView.Route.MEMBER
                && (reads().isOpen()
                        || Iterables.any(
                                entries(),
                                entry -> entry.ownHealth() != Health.PASSING && !failing.contains(entry.id())))) {
            healthChanged();
        }
    }

    /** From now on it may bring entries back. */
    public void expectEntries() {
        mayHoldEntries = true;
    }

    /**
     * Call it once the cache has the entries.
     *
     * @param wasWritten whether a write was under way at some time during the read
     */
    public void wasRead(OpenRead read, boolean wasWritten) {
        Source before = source;
        if (read.agent() == null) {
            source = Source.CATALOG;
        } else if (read.agent().equals(member)) {
            answered();
            source = Source.AGENT;
            mayHoldEntries = mayMissLateWrite(read)
                    || wasWritten
                    || Iterables.any(entries(), entry -> entry.isOwnedBy(step.cluster()));
        } else {
            source = Source.NONE;
        }
        if (source != before && wasWritten) {
            // Writes during this read used the previous route, agent or catalog, so read again.
            reads().readBy(step.now());
        }
    }

    void callFailed(Member called, ConsulFailure cause) {
        if (called.equals(member)) {
            failed(cause);
        }
        // Its node is read from the catalog next, which also tells whether the fault was Consul's as a whole.
        hurry();
    }

    /** @param called null if the write went through the catalog */
    public void wasWritten(@Nullable Member called, List<Location.Outcome> outcomes) {
        if (!Objects.equals(called, view().agent())) {
            // The write used the previous route, so the cache is about to mix the two accounts.
            hurry();
            return;
        }
        if (called == null) {
            return;
        }
        if (Iterables.any(
                outcomes,
                outcome -> outcome.change() instanceof Change.Register
                        && outcome.stored().ownHealth() != Health.PASSING)) {
            // It may pass before the watch has seen it fail.
            reads().readHealthBy(step.in(FIRST_PROBES));
        }
        ConsulFailure fault = outcomes.stream()
                .map(MemberAgent::faultOfAgent)
                .filter(Objects::nonNull)
                .reduce((first, last) -> last)
                .orElse(null);
        if (fault != null && (fault.isOutage() || outcomes.stream().allMatch(outcome -> outcome.failure() != null))) {
            if (++failedBatches >= BATCHES_TO_GIVE_UP || fault.isOutage()) {
                writeFailure = fault;
                failed(fault);
            }
        } else if (outcomes.stream().anyMatch(outcome -> outcome.failure() == null)) {
            recovered();
        }
    }

    Member member() {
        return member;
    }

    Source source() {
        return source;
    }

    long changedAt() {
        return changedAt;
    }

    long retryAt() {
        return retryAt;
    }

    boolean isAlive() {
        return member.state() == Member.State.ALIVE;
    }

    boolean isGone() {
        return member.state() == Member.State.GONE;
    }

    boolean hasFailedLastCall() {
        return failure != null;
    }

    /** No other agent is called, so no other sees the token. */
    boolean isInUse() {
        return mayHoldEntries || !allocations.isEmpty();
    }

    /** Whether it is alive and turns us away, so that it would bring back what is removed through the catalog. */
    boolean refuses() {
        return isAlive()
                && mayHoldEntries
                && failure != null
                && (failure.kind() == ConsulFailure.Kind.DENIED || failure.isAboutCertificate());
    }

    /** An agent that has just started lists only itself for a moment, so one list is not enough. */
    boolean hasLongBeenAbsent() {
        return step.now() - step.settings().poll().toNanos() >= absentSince;
    }

    void setListed(boolean isListed) {
        absentSince = isListed ? Step.NEVER : Math.min(absentSince, step.now());
    }

    void assign(AllocationKey allocation) {
        allocations.add(allocation);
    }

    void unassign(AllocationKey allocation) {
        allocations.remove(allocation);
    }

    /** @param isFirst whether this is the first list of members since the install came to own its locations */
    void become(Member next, boolean isFirst) {
        if (isInUse() && member.state() != next.state()) {
            step.log(
                    next.state() == Member.State.FAILED ? Level.WARN : Level.INFO,
                    null,
                    "Consul says that " + next
                            + switch (next.state()) {
                                case ALIVE -> " is back";
                                case FAILED -> " has failed";
                                case GONE -> " has left";
                            });
        }
        member = next;
        source = Source.NONE;
        forgetFailures();
        if (!isFirst) {
            // It syncs what it has with the catalog a moment after it joins.
            changedAt = step.now();
            reads().lookAgainAt(step.in(step.settings().poll()));
        }
    }

    private LocationView.Route route() {
        if (source != (isWithinReach() ? Source.AGENT : Source.CATALOG)) {
            return LocationView.Route.UNREAD_MEMBER;
        }
        if (isWithinReach()) {
            return LocationView.Route.MEMBER;
        }
        return isAlive() ? LocationView.Route.UNREACHABLE_MEMBER : LocationView.Route.DEAD_MEMBER;
    }

    /** One that has failed its writes may try one again. It has recovered once that succeeds, or a further read does. */
    private void answered() {
        if (failure != null && writeFailure != null) {
            failure = null;
        } else if (failure != null || writeFailure != null) {
            recovered();
        }
    }

    private void failed(ConsulFailure cause) {
        failure = cause;
        retryAt = step.retryAfter(++failedCalls, LONGEST_WAIT);
        if (isAlive() && Backoff.isWorthLogging(failedCalls)) {
            step.log(Level.WARN, null, "Cannot use " + cause.from(member).getMessage());
        }
    }

    private void recovered() {
        if (failedCalls > 0) {
            step.log(Level.INFO, null, "Using " + member + " again");
        }
        forgetFailures();
    }

    private void forgetFailures() {
        failure = null;
        writeFailure = null;
        failedCalls = 0;
        failedBatches = 0;
    }

    /** An agent that has lost its servers accepts a write and does not sync it, or denies even the operator everything. */
    private static @Nullable ConsulFailure faultOfAgent(Location.Outcome outcome) {
        ConsulFailure cause = outcome.failure();
        return cause != null
                        && (cause.isOutage()
                                || cause.kind() == ConsulFailure.Kind.OUT_OF_STEP
                                || (cause.kind() == ConsulFailure.Kind.DENIED
                                        && !(outcome.change() instanceof Change.Register)))
                ? cause
                : null;
    }
}
