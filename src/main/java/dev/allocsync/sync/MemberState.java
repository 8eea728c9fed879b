package dev.allocsync.sync;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.model.Problem;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the machine knows of a member's agent. While that is within reach it is read and written itself. Otherwise its
 * node is, through the catalog, so that nothing waits for a dead machine.
 */
final class MemberState {
    /** The allocations that belong on it. */
    final Set<AllocationState> allocations = new LinkedHashSet<>();

    Member member;
    View view = View.NONE;

    /** Why it cannot be used although it is alive. */
    @Nullable
    ConsulFailure failure;

    int failures;

    /** How many batches in a row it has failed as a whole. A read that succeeds does not make up for those. */
    int failedBatches;

    /** Why the last of them failed. */
    @Nullable
    ConsulFailure writeFailure;

    long retryAt;

    /** Until the agent itself has shown that it has none, it may bring entries back. */
    boolean mayHoldEntries;

    long changedAt;

    /** Since when the list of members has lacked it. */
    long absentSince = Step.NEVER;

    /** Whose account of the entries the cache holds. */
    enum View {
        NONE,
        CATALOG,
        AGENT
    }

    MemberState(Member member) {
        this.member = member;
    }

    boolean isAlive() {
        return member.state() == Member.State.ALIVE;
    }

    boolean isWithinReach() {
        return isAlive() && failure == null;
    }

    /** No other agent is called, so no other sees the token. */
    boolean isInUse() {
        return mayHoldEntries || !allocations.isEmpty();
    }

    boolean isReadAndWrittenItself() {
        return isWithinReach() && view == View.AGENT;
    }

    boolean isWritable() {
        return view == (isWithinReach() ? View.AGENT : View.CATALOG);
    }

    /** A live agent would undo what is registered behind its back, while a dead one cannot. */
    boolean takesRegistrations() {
        return isWritable() && (isWithinReach() || !isAlive());
    }

    /** Whether it is alive and turns us away, so that it would bring back what is removed through the catalog. */
    boolean refuses() {
        return isAlive()
                && mayHoldEntries
                && failure != null
                && (failure.kind() == ConsulFailure.Kind.DENIED || failure.isAboutCertificate());
    }

    void forgetFailures() {
        failure = null;
        writeFailure = null;
        failures = 0;
        failedBatches = 0;
    }

    @Nullable
    Problem problem() {
        // The problem stands between two tries, so that the status does not flap.
        ConsulFailure cause = failure == null && failures > 1 ? writeFailure : failure;
        if (cause == null || !isAlive()) {
            return null;
        }
        ConsulFailure named = cause.from(member);
        return new Problem(named.problem().reason(), named.getMessage());
    }
}
