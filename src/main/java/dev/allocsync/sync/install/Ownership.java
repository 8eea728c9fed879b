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
import dev.allocsync.sync.Standing;
import dev.allocsync.sync.Standing.Lineage;
import dev.allocsync.sync.SyncSettings;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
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
 *   <li>With a Lease that may be a copy, it first asks whether the original's leader lives.
 *   <li>On its own node it raises the fence if need be, rejects claims, and answers the guards of other installs. It
 *       yields only to the install that it took the node from.
 *   <li>On another's node it leaves a claim. If that is removed it is rejected, and if that stands it takes over.
 *   <li>Past its term it only goes on for as long as the owner and the fence stay as they were.
 *   <li>Without an election it asks whether the node's owner lives, and stops if so.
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
    private Lineage lineage = Lineage.UNKNOWN;

    /** The ID of its claim or question, once Consul is known to have had that. Else empty. */
    private String asked = "";

    /** Whether one question for the original of its Lease has been removed. */
    private boolean wasAnswered;

    /** The owner that has left the question of a process without an election unanswered. */
    private @Nullable Owner silentOwner;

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
        /** It waits to hear whether another process leads. That is brief, and mostly none does, so nobody is told. */
        ASKING,
        OWNER,
        /** It lets its writes end, and then gives the node back to its former owner. */
        YIELDING,
        /** It has no term, or its term is over, and another process has the node. */
        REPLACED,
        CLAIMING,
        REJECTED,
        AGENT
    }

    private enum Reply {
        AWAITED,
        GIVEN,
        NONE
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

    Standing standing(boolean hasLostConsul) {
        Standing.Title title = switch (state) {
            case OWNER -> Standing.Title.OWNER;
            case REJECTED -> Standing.Title.REJECTED;
            case REPLACED -> Standing.Title.REPLACED;
            case UNKNOWN, ASKING, YIELDING, CLAIMING, AGENT -> Standing.Title.UNDECIDED;
        };
        return new Standing(
                title,
                term == null ? "" : term.lease(),
                lineage,
                hasLostConsul,
                !step.settings().hasNodes() || hasFenced || (term != null && term.wasReleased()));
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
            case UNKNOWN, ASKING, YIELDING, REPLACED -> InstallStatus.Role.UNKNOWN;
        };
    }

    public void renewed(Term next) {
        boolean isNewLease = term == null || !term.lease().equals(next.lease());
        if (step.settings().hasNodes() && (isNewLease || (!isInTerm() && state != State.REJECTED))) {
            readSoon();
        }
        if (isNewLease) {
            fence = -1;
            asked = "";
            wasAnswered = false;
            lineage = step.settings().hasNodes() ? Lineage.UNKNOWN : Lineage.ORIGINAL;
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
            readUnelected(node, writes, wasDueAt);
        } else if (!isOriginal(node, term, wasDueAt)) {
            become(isInTerm() ? State.ASKING : State.REPLACED);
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
        update.set().forEach(check -> asked = check.id());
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

    private void readUnelected(FirstNode node, Writes writes, long wasDueAt) {
        Owner owner = node.owner();
        if (state == State.REPLACED) {
            return;
        }
        if (owner != null && !owner.equals(silentOwner)) {
            // The owner's settings are not known.
            Reply reply = ask(
                    node,
                    FirstNode.COMMANDS_QUESTION + "run",
                    "An allocsync without an election asks whether this one is alive",
                    SyncSettings.LONGEST_POLL.multipliedBy(2),
                    wasDueAt);
            if (reply != Reply.NONE) {
                become(reply == Reply.GIVEN ? State.REPLACED : State.ASKING);
                return;
            }
            silentOwner = owner;
        }
        asked = "";
        become(State.OWNER);
        answerGuards(node, List.of(), writes);
    }

    /** False while another leader holds the same Lease, or may. A node that is another install's raises no such doubt. */
    private boolean isOriginal(FirstNode node, Term held, long wasDueAt) {
        Owner owner = node.owner();
        boolean isOurs = owner != null
                && (owner.lease().equals(held.lease()) || held.formerLeases().contains(owner.lease()));
        if (lineage == Lineage.UNKNOWN && held.mayBeCopy() && isOurs) {
            Reply reply = isInTerm()
                    ? ask(
                            node,
                            FirstNode.COPY + held.transitions(),
                            "A new leader asks whether another holds the same Lease",
                            step.settings().answerTime(),
                            wasDueAt)
                    : Reply.AWAITED;
            if (reply == Reply.GIVEN && !wasAnswered) {
                // A restore of Consul removes a question too, so the next read asks once more.
                wasAnswered = true;
                dueAt = step.now();
            } else if (reply == Reply.GIVEN) {
                lineage = Lineage.COPY;
                step.log(
                        Level.WARN,
                        null,
                        "This cluster is a copy of one that still runs, so it becomes a second install");
            }
            lineage = reply == Reply.NONE ? Lineage.ORIGINAL : lineage;
            return reply == Reply.NONE;
        }
        return lineage == Lineage.UNKNOWN || lineage == Lineage.ORIGINAL;
    }

    private void readOwn(FirstNode node, Owner owner, Term held, Writes writes) {
        asked = "";
        lineage = Lineage.ORIGINAL;
        if (isInTerm() && fence >= 0 && owner.fence() > fence) {
            contested(
                    "Another install leads under a copy of this one's Lease, as in a cluster that was restored from a snapshot of etcd, so this one takes its cluster id back");
            lineage = Lineage.COPIED;
            become(State.ASKING);
            return;
        }
        if (isInTerm() && fence < 0) {
            // A Lease that was restored from a backup may count less than the node does.
            boolean mustRaise = !held.wasReleased() && node.canFence();
            fence = Math.max(held.transitions(), owner.fence() + (mustRaise ? 1 : 0));
        }
        if (owner.fence() > fence || (state == State.REPLACED && !isInTerm())) {
            become(State.REPLACED);
            return;
        }
        if (!held.wasReleased() && node.canFence() && owner.fence() < fence) {
            take(
                    node,
                    new Owner(held.lease(), fence, owner.former(), owner.takenAt()),
                    node.checks().get(FirstNode.COPY + held.transitions()));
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
        answered.addAll(node.idsOf(isCutOff ? FirstNode.COMMANDS_QUESTION : FirstNode.QUESTION));
        if (term != null && isInTerm()) {
            // Past the term, the one who asks may be this leader's own successor.
            answered.addAll(node.idsOf(FirstNode.COPY));
        }
        if (!isCutOff) {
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
        become(state == State.REJECTED ? State.REJECTED : State.CLAIMING);
        fence = -1;
        Reply reply = ask(
                node,
                id,
                "Another allocsync claims this cluster id",
                step.settings().claimTime(),
                wasDueAt);
        if (reply == Reply.GIVEN) {
            // It does not look again meanwhile, so that it cannot take a node whose owner a loss of data has erased.
            become(State.REJECTED);
            dueAt = step.in(step.settings().claimTime().multipliedBy(CLAIM_AGAIN));
        } else if (reply == Reply.NONE) {
            step.log(
                    Level.WARN,
                    null,
                    "The former owner of the cluster id " + Text.quote(step.cluster())
                            + " does not answer, so this install takes over");
            Entry.CheckState standing = requireNonNull(node.checks().get(id));
            Owner former = new Owner(owner.lease(), owner.fence(), null, 0);
            take(node, new Owner(held.lease(), held.transitions(), former, standing.version()), standing);
        }
    }

    /** Leaves a passing check on the node, which a live owner removes. Call it at each read until it has a result. */
    private Reply ask(FirstNode node, String id, String name, Duration wait, long wasDueAt) {
        boolean hasAsked = asked.equals(id);
        boolean isStanding = node.checks().containsKey(id);
        asked = isStanding ? id : "";
        if (!isStanding || !hasAsked) {
            claimTimer.reset();
        }
        if (isStanding) {
            claimTimer.foundStanding(wasDueAt);
            return claimTimer.hasLasted(wait) ? Reply.NONE : Reply.AWAITED;
        }
        if (hasAsked) {
            return Reply.GIVEN;
        }
        update(NodeRecords.Update.add(new Entry.CheckState(id, name, Health.PASSING, "", "", 0)));
        return Reply.AWAITED;
    }

    private void take(FirstNode node, Owner owner, Entry.@Nullable CheckState claim) {
        // A leader that only carries its ownership over has had no rival, and keeps what it knows.
        state = state == State.OWNER || state == State.CLAIMING || state == State.REJECTED ? state : State.UNKNOWN;
        ownedUntil = 0;
        lineage = Lineage.ORIGINAL;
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
            case ASKING -> step.log(Level.INFO, null, "Making sure that no other process leads under this cluster id");
            case UNKNOWN, OWNER, REPLACED -> claimTimer.reset();
        }
    }
}
