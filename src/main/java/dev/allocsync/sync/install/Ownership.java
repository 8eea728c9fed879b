package dev.allocsync.sync.install;

import static java.util.Objects.requireNonNull;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Entry;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Health;
import dev.allocsync.model.Owner;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Term;
import dev.allocsync.model.Text;
import dev.allocsync.sync.Authority;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Decides whether this process may write, from its term of the Lease and from the install's first node. It reads that
 * node every few seconds, and what it finds decides its state:
 *
 * <ul>
 *   <li>A node with no owner, or with this install's former Lease, is taken at once.
 *   <li>On its own node it raises the fence if need be, rejects claims, and answers the guards of other installs. It
 *       yields only to the install that it took the node from.
 *   <li>On another's node it leaves a claim. If that is removed it is rejected, and if that stands it takes over.
 *   <li>Past its term it only goes on for as long as the owner and the fence stay as they were.
 * </ul>
 */
public final class Ownership {
    /** A rejected install claims again after this many probations. */
    private static final int CLAIM_AGAIN = 10;

    private final Step step;
    private final AnswerTimer claimTimer;

    private State state;
    private @Nullable Term term;
    private @Nullable FirstNode seen;
    private @Nullable ConsulFailure failure;
    private int failures;

    /** This leader's count; negative until it has seen the node as its own. */
    private long fence = -1;

    private boolean hasFenced;
    private boolean hasClaimed;
    private boolean isCutOff;
    private boolean isBusy;
    private long dueAt;
    private long askedAt;

    /** When the read that gave {@link #seen} began. */
    private long seenAt;

    /** No claim can have won before this. */
    private long ownedUntil;

    private long contestedUntil;

    /**
     * How this leader's own writes stand when it reads its node.
     *
     * @param isIdle whether none is under way
     * @param isHealthCurrent whether every instance has been probed, and Consul has the results
     */
    public record Writes(boolean isIdle, boolean isHealthCurrent) {}

    private enum State {
        UNKNOWN,
        OWNER,
        /** It lets its writes end, and then gives the node back to its former owner. */
        YIELDING,
        /** Its term is over, and another process has the node. */
        REPLACED,
        CLAIMING,
        REJECTED,
        AGENT
    }

    Ownership(Step step) {
        this.step = step;

        claimTimer = new AnswerTimer(step);
        state = step.settings().hasNodes() ? State.UNKNOWN : State.OWNER;
        ownedUntil = step.settings().hasNodes() && step.settings().isElected() ? 0 : Step.NEVER;
        dueAt = step.settings().hasNodes() ? 0 : Step.NEVER;
    }

    public Authority authority() {
        if (state != State.OWNER || step.now() >= ownedUntil) {
            return Authority.NONE;
        }
        return isInTerm()
                ? Authority.ALL
                : seen != null
                                && seen.canFence()
                                && seenAt >= requireNonNull(term).end()
                        ? Authority.HEALTH
                        : Authority.NONE;
    }

    /** Whether the cache of entries can be kept. Otherwise another process may be writing them. */
    public boolean isOwner() {
        return state == State.OWNER;
    }

    public boolean isRejected() {
        return state == State.REJECTED;
    }

    boolean isInTerm() {
        return !step.settings().isElected() || (term != null && step.now() < term.end());
    }

    /** A successor to a Lease that was released raises no fence, so ours must stand before we release it. */
    public boolean mayReleaseLease() {
        return !step.settings().hasNodes() || hasFenced || (term != null && term.wasReleased());
    }

    /** What each write must depend on; null within the term, when none need. */
    public @Nullable FirstNode fence() {
        return isInTerm() ? null : seen;
    }

    /** Whether none of the probed addresses answers. It then neither answers a guard nor acts as one. */
    public boolean isCutOff() {
        return isCutOff;
    }

    public void setCutOff(boolean cutOff) {
        isCutOff = cutOff;
    }

    boolean mayGuard() {
        return authority() == Authority.ALL && !isCutOff;
    }

    /** By the last read of its node. */
    public boolean isMarkedDark() {
        return isOwner() && seen != null && !seen.idsOf(FirstNode.DARK).isEmpty();
    }

    /** Consul's index when this install took its cluster id from another; 0 if it did not. */
    public long takenAt() {
        Owner owner = seen == null ? null : seen.owner();
        return owner == null ? 0 : owner.takenAt();
    }

    /** A cluster that was marked dark and then taken over has left its entries dead. Zero if there are none such. */
    public long deadUpTo() {
        return isMarkedDark() ? takenAt() : 0;
    }

    /** Why nothing is written, if that is worth telling. */
    public @Nullable Problem obstacle() {
        String id = "the cluster id " + Text.quote(step.cluster());
        if (state == State.REJECTED) {
            return new Problem(
                    Reason.CONFLICT,
                    "another running install has " + id
                            + ", so this one registers nothing; give each its own ALLOCSYNC_CLUSTER_ID");
        }
        if (state == State.AGENT) {
            boolean isAlive = requireNonNull(requireNonNull(seen).agentCheck()).status() == Health.PASSING;
            return new Problem(
                    Reason.CONFLICT,
                    "a Consul agent has the name of the node allocsync-" + step.cluster()
                            + ", and removes what others register there; "
                            + (isAlive ? "rename the agent" : "it has failed, so run consul force-leave")
                            + ", or change ALLOCSYNC_CLUSTER_ID");
        }
        if (failure != null && authority() == Authority.NONE) {
            return failure.problem();
        }
        return state == State.CLAIMING
                ? new Problem(
                        Reason.PROGRESSING,
                        "another install has had " + id + "; this one takes over unless that answers within "
                                + GoDuration.format(step.settings().claimTime()))
                : null;
    }

    InstallStatus.Role role() {
        return switch (state) {
            case OWNER -> step.now() < contestedUntil ? InstallStatus.Role.CONTESTED : InstallStatus.Role.OWNER;
            case CLAIMING -> InstallStatus.Role.CLAIMING;
            case REJECTED -> InstallStatus.Role.REJECTED;
            case AGENT -> InstallStatus.Role.AGENT;
            case UNKNOWN, YIELDING, REPLACED -> InstallStatus.Role.UNKNOWN;
        };
    }

    public void renewed(Term next) {
        boolean isNewLease = term == null || !term.lease().equals(next.lease());
        if (step.settings().hasNodes() && (isNewLease || (!isInTerm() && state != State.REJECTED))) {
            readSoon();
        }
        if (isNewLease) {
            fence = -1;
            hasClaimed = false;
        }
        term = next;
    }

    /** A fenced write has failed, or the token has changed. */
    public void readSoon() {
        if (step.settings().hasNodes() && state != State.REJECTED) {
            dueAt = Math.min(dueAt, step.now());
        }
    }

    /** Sends the read if it is due, and returns when something next happens by itself. */
    long advance() {
        if (term != null && !isInTerm() && askedAt < term.end()) {
            // A leader that was only paused learns of its successor before it tries a write.
            readSoon();
        }
        if (!isBusy && step.now() >= dueAt && (term != null || !step.settings().isElected())) {
            isBusy = true;
            askedAt = step.now();
            step.emit(new Effect.ReadFirstNode(step.cluster()));
        }
        return LongStream.of(
                        isBusy ? Step.NEVER : dueAt, ownedUntil, contestedUntil, term == null ? Step.NEVER : term.end())
                .filter(time -> time > step.now())
                .min()
                .orElse(Step.NEVER);
    }

    void read(FirstNode node, Writes writes) {
        long wasDueAt = dueAt;
        isBusy = false;
        dueAt = step.in(step.settings().poll());
        seen = node;
        seenAt = askedAt;
        Owner owner = node.owner();
        if (node.agentCheck() != null) {
            become(State.AGENT);
        } else if (term == null) {
            become(State.OWNER);
            answerGuards(node, List.of(), writes);
        } else if (owner != null && owner.lease().equals(term.lease())) {
            readOwn(node, owner, term, writes);
        } else if (!isInTerm()) {
            become(state == State.REJECTED ? State.REJECTED : State.REPLACED);
        } else if (owner == null || term.formerLeases().contains(owner.lease())) {
            Owner former = owner == null ? null : owner.former();
            take(
                    node,
                    new Owner(
                            term.lease(),
                            Math.max(fence, term.transitions()),
                            former,
                            owner == null ? 0 : owner.takenAt()),
                    null);
        } else {
            claim(node, owner, term, wasDueAt);
        }
        if (!isBusy) {
            recover();
        }
    }

    /** Whatever became of an update, the next read tells. */
    void updated(NodeRecords.Update update) {
        isBusy = false;
        hasClaimed |= !update.set().isEmpty();
        dueAt = step.now();
        recover();
    }

    void failed(ConsulFailure cause) {
        isBusy = false;
        claimTimer.reset();
        dueAt = step.retryAfter(++failures, step.settings().poll());
        // Another process may have changed the node first, which the next read shows.
        if (cause.kind() != ConsulFailure.Kind.OUT_OF_STEP || failures > 2) {
            failure = cause;
            if (Backoff.isWorthLogging(failures) && (state != State.OWNER || !cause.isOutage())) {
                step.log(Level.WARN, null, "Cannot read Consul, so nothing is changed: " + cause.getMessage());
            }
        }
    }

    private void recover() {
        failure = null;
        failures = 0;
    }

    private void readOwn(FirstNode node, Owner owner, Term held, Writes writes) {
        hasClaimed = false;
        if (isInTerm() && fence >= 0 && owner.fence() > fence) {
            contested(
                    "Another install leads under a copy of this one's Lease, as in a cluster that was restored from a snapshot of etcd, and the two remove each other's instances");
        }
        if (isInTerm() && (fence < 0 || owner.fence() > fence)) {
            // A Lease that was restored from a backup may count less than the node does.
            boolean mustRaise = !held.wasReleased() && node.canFence();
            fence = Math.max(held.transitions(), owner.fence() + (mustRaise ? 1 : 0));
        }
        if (owner.fence() > fence || (state == State.REPLACED && !isInTerm())) {
            become(State.REPLACED);
            return;
        }
        if (!held.wasReleased() && node.canFence() && owner.fence() < fence) {
            take(node, new Owner(held.lease(), fence, owner.former(), owner.takenAt()), null);
            return;
        }
        hasFenced = true;
        List<String> claims = node.idsOf(FirstNode.CLAIM);
        Owner former = owner.former();
        if (former != null && claims.contains(FirstNode.CLAIM + former.lease())) {
            become(State.YIELDING);
            if (writes.isIdle()) {
                update(NodeRecords.Update.setOwner(node, former, node.checks().get(FirstNode.CLAIM + former.lease())));
            }
            return;
        }
        become(State.OWNER);
        if (claims.isEmpty()) {
            // The rest of the time is left for the writes under way.
            ownedUntil = askedAt + step.settings().claimTime().toNanos() * 3 / 4;
        } else if (!claims.equals(List.of(FirstNode.CLAIM + held.lease()))) {
            contested(
                    "Another install claims the cluster id " + Text.quote(step.cluster()) + ", but this one keeps it");
        }
        answerGuards(node, claims, writes);
    }

    private void contested(String how) {
        contestedUntil = step.in(step.settings().claimTime().multipliedBy(CLAIM_AGAIN + 2));
        step.log(Level.WARN, null, how + ". Give each install its own ALLOCSYNC_CLUSTER_ID");
    }

    /** Removing a claim rejects it, and removing a question answers it. */
    private void answerGuards(FirstNode node, List<String> claims, Writes writes) {
        List<String> answered = new ArrayList<>(claims);
        if (!isCutOff) {
            answered.addAll(node.idsOf(FirstNode.QUESTION));
            List<String> marks = node.idsOf(FirstNode.DARK);

            // Not together with a question: while that stands, a guard may mark a node that was just cleared.
            if (answered.isEmpty() && !marks.isEmpty() && writes.isHealthCurrent()) {
                step.log(
                        Level.INFO,
                        null,
                        "A guard had taken this cluster for dark. Its instances have been probed, and count again");
                answered.addAll(marks);
            }
        }
        if (!answered.isEmpty() && (isInTerm() || node.canFence())) {
            update(NodeRecords.Update.remove(answered, node));
        }
    }

    private void claim(FirstNode node, Owner owner, Term held, long wasDueAt) {
        String id = FirstNode.CLAIM + held.lease();
        Entry.CheckState standing = node.checks().get(id);
        become(state == State.REJECTED ? State.REJECTED : State.CLAIMING);
        fence = -1;
        if (standing != null) {
            hasClaimed = true;
            claimTimer.foundStanding(wasDueAt);
            if (claimTimer.hasLasted(step.settings().claimTime())) {
                step.log(
                        Level.WARN,
                        null,
                        "The former owner of the cluster id " + Text.quote(step.cluster())
                                + " does not answer, so this install takes over");
                take(
                        node,
                        new Owner(
                                held.lease(),
                                held.transitions(),
                                new Owner(owner.lease(), owner.fence(), null, 0),
                                standing.version()),
                        standing);
            }
            return;
        }
        claimTimer.reset();
        if (hasClaimed) {
            // It does not look again meanwhile, so that it cannot take a node whose owner a loss of data has erased.
            hasClaimed = false;
            become(State.REJECTED);
            dueAt = step.in(step.settings().claimTime().multipliedBy(CLAIM_AGAIN));
        } else {
            update(NodeRecords.Update.add(
                    new Entry.CheckState(id, "Another allocsync claims this cluster id", Health.PASSING, "", "", 0)));
        }
    }

    private void take(FirstNode node, Owner owner, Entry.@Nullable CheckState claim) {
        // A leader that only carries its ownership over has had no rival, and keeps what it knows.
        state = state == State.OWNER || state == State.CLAIMING || state == State.REJECTED ? state : State.UNKNOWN;
        ownedUntil = 0;
        fence = owner.fence();
        if (isInTerm()) {
            update(NodeRecords.Update.setOwner(node, owner, claim));
        }
    }

    private void update(NodeRecords.Update update) {
        isBusy = true;
        step.emit(new Effect.UpdateNodes(step.cluster(), update));
    }

    private void become(State next) {
        if (state == next) {
            return;
        }
        state = next;
        switch (next) {
            case CLAIMING, REJECTED, AGENT ->
                step.log(
                        Level.WARN,
                        null,
                        "Nothing is written: " + requireNonNull(obstacle()).message());
            case YIELDING -> step.log(Level.WARN, null, "The former owner of the cluster id is back, and gets it back");
            case REPLACED -> step.log(Level.WARN, null, "Another process has taken over, so this one writes no more");
            case UNKNOWN, OWNER -> claimTimer.reset();
        }
    }
}
