package dev.allocsync.sync.install;

import com.google.common.collect.Comparators;
import com.google.common.net.InetAddresses;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Target;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Guards another install against its whole cluster going dark. It takes the peer's instances out only when none of
 * them answers, and the peer's leader has left a question unanswered too. It never touches an instance.
 *
 * <p>Each round reads the peer's first node and tries a sample. Only if that is silent does it go further.
 */
final class PeerGuard {
    private static final int SAMPLE = 5;
    private static final int SAMPLE_RESYNCS = 4;

    /** How many it tries when the sample is silent, a different part of the instances each round. */
    private static final int WIDER_SAMPLE = 64;

    private static final Duration LONGEST_CONNECT = Duration.ofSeconds(2);

    private final Step step;
    private final String peer;
    private final Ownership ownership;
    private final AnswerTimer questionTimer;
    private final String questionId;
    private final String markId;

    private Phase phase = Phase.RESTING;
    private InstallStatus.Peer state = InstallStatus.Peer.UNSEEN;
    private FirstNode node = new FirstNode(null, Map.of(), false);
    private List<Target> instances = List.of();
    private List<Target> sample = List.of();
    private int nextInstance;
    private long dueAt;
    private long listedAt = -1;
    private boolean isOverdue;
    private boolean hasAsked;
    private boolean hasMarked;
    private boolean hasWarned;
    private int rebuffs;
    private long mayAskAt;
    private int failures;

    private enum Phase {
        RESTING,
        READING,
        TRYING_SAMPLE,
        TRYING_MORE,
        TRYING_ALL,
        UPDATING
    }

    PeerGuard(Step step, String peer, Ownership ownership) {
        this.step = step;
        this.peer = peer;
        this.ownership = ownership;
        questionTimer = new AnswerTimer(step);
        questionId = FirstNode.QUESTION + step.cluster();
        markId = FirstNode.DARK + step.cluster();
    }

    InstallStatus.Peer state() {
        return state;
    }

    /** Starts a round if one is due, and returns when the next is. */
    long advance() {
        if (!ownership.mayGuard()) {
            questionTimer.reset();
            isOverdue = false;
            return Step.NEVER;
        }
        if (phase == Phase.RESTING && step.now() >= dueAt) {
            phase = Phase.READING;
            step.emit(new Effect.ReadFirstNode(peer));
        }
        return phase == Phase.RESTING ? dueAt : Step.NEVER;
    }

    void read(FirstNode found) {
        node = found;
        boolean isAsked = found.checks().containsKey(questionId);
        boolean isMarked = found.checks().containsKey(markId);
        if (hasAsked && !isAsked) {
            // Its leader lives, so only the network between the clusters is cut.
            mayAskAt = step.in(step.settings().peerTimeout().multipliedBy(Math.min(++rebuffs, 4)));
        }
        hasAsked = isAsked;
        hasMarked &= isAsked && isMarked;
        if (isAsked) {
            questionTimer.foundStanding(dueAt);
        } else {
            questionTimer.reset();
        }
        isOverdue = isAsked && questionTimer.hasLasted(step.settings().peerTimeout()) && !hasMarked;
        // What a former leader of this install left shows that it had seen the peer answer.
        if (isMarked || isAsked || state == InstallStatus.Peer.DARK) {
            state = isMarked ? InstallStatus.Peer.DARK : InstallStatus.Peer.SILENT;
        }
        // Now and then the sample is drawn anew, since an address may go on answering after it has left the peer.
        connect(Phase.TRYING_SAMPLE, isListOlderThan(SAMPLE_RESYNCS) ? List.of() : sample);
    }

    void listed(Set<Target> targets) {
        CheckTargets allowed = step.settings().install().checkTargets();
        instances = targets.stream()
                .filter(target -> allowed.allows(InetAddresses.forString(target.host())))
                .toList();
        listedAt = step.now();
        tryMore();
    }

    /** @param answering some of the targets that completed a connection, if any did */
    void connected(List<Target> answering) {
        if (!answering.isEmpty()) {
            answered(answering);
        } else if (phase != Phase.TRYING_SAMPLE) {
            silent();
        } else if (isOverdue || state == InstallStatus.Peer.ANSWERING || isListOlderThan(1)) {
            // Its Pods may have been replaced.
            step.emit(new Effect.ListPeer(peer));
        } else {
            tryMore();
        }
    }

    void updated(NodeRecords.Update update) {
        if (update.onlyIf() != null) {
            hasMarked = true;
            state = InstallStatus.Peer.DARK;
            step.log(
                    Level.WARN,
                    null,
                    "The cluster " + peer
                            + " is dark: neither its operator nor any instance answers. Its instances no longer pass");
        } else {
            hasAsked = !update.set().isEmpty();
        }
        // A question counts from the first read that finds it, and a mark is cleared after the next.
        rest(update.onlyIf() == null ? Duration.ZERO : step.settings().poll());
    }

    void failed(ConsulFailure failure) {
        int count = failures + 1;
        questionTimer.reset();
        rest(step.settings().poll());
        failures = count;
        if (Backoff.isWorthLogging(failures) && failure.kind() != ConsulFailure.Kind.OUT_OF_STEP) {
            step.log(Level.WARN, null, "Cannot guard the cluster " + peer + ": " + failure.getMessage());
        }
    }

    private boolean isListOlderThan(int resyncs) {
        return listedAt < 0
                || step.now() - listedAt >= resyncs * step.settings().interval().toNanos();
    }

    private void tryMore() {
        if (isOverdue) {
            connect(Phase.TRYING_ALL, instances);
            return;
        }
        int count = Math.min(WIDER_SAMPLE, instances.size());
        int from = nextInstance % Math.max(1, instances.size());
        nextInstance = from + count;
        connect(
                Phase.TRYING_MORE,
                IntStream.range(from, nextInstance)
                        .mapToObj(i -> instances.get(i % instances.size()))
                        .toList());
    }

    private void answered(List<Target> answering) {
        if (!node.takesQuestions()) {
            silent();
            return;
        }
        if (state == InstallStatus.Peer.UNSEEN || state == InstallStatus.Peer.DARK) {
            step.log(Level.INFO, null, "The instances of the cluster " + peer + " answer, so it is guarded");
        }
        state = InstallStatus.Peer.ANSWERING;
        sample = answering.subList(0, Math.min(SAMPLE, answering.size()));
        rebuffs = 0;
        mayAskAt = 0;
        // The question goes first, so that no mark that is still on its way can follow the clearing.
        List<String> ours = Stream.of(questionId, markId)
                .filter(node.checks()::containsKey)
                .limit(1)
                .toList();
        updateOrRest(ours.isEmpty() ? null : NodeRecords.Update.remove(ours, null));
    }

    private void silent() {
        Entry.CheckState question = node.checks().get(questionId);
        NodeRecords.Update update = null;
        if (!node.takesQuestions()) {
            state = InstallStatus.Peer.UNSEEN;
        }
        if (state == InstallStatus.Peer.UNSEEN) {
            warnUnguarded();
        } else if (question != null && isOverdue && phase == Phase.TRYING_ALL && !instances.isEmpty()) {
            update = NodeRecords.Update.addEverywhere(
                    new Entry.CheckState(
                            markId,
                            "The cluster is dark",
                            Health.CRITICAL,
                            "Neither its allocsync nor any of its instances answers the cluster " + step.cluster(),
                            "",
                            0),
                    question);
        } else if (question == null && !instances.isEmpty() && step.now() >= mayAskAt) {
            step.log(Level.WARN, null, "No instance of the cluster " + peer + " answers; asking its operator");
            update = NodeRecords.Update.add(new Entry.CheckState(
                    questionId,
                    "The cluster " + step.cluster() + " asks whether this one is alive",
                    Health.PASSING,
                    "",
                    "",
                    0));
        }
        state = state == InstallStatus.Peer.ANSWERING ? InstallStatus.Peer.SILENT : state;
        updateOrRest(update);
    }

    private void warnUnguarded() {
        if (!hasWarned) {
            hasWarned = true;
            step.log(Level.WARN, null, "The cluster " + peer + " is not guarded: " + whyUnguarded());
        }
    }

    private String whyUnguarded() {
        if (node.node() == null) {
            return "Consul shows no node of it; check ALLOCSYNC_PEERS, and the token's rights on its nodes";
        }
        if (!node.takesQuestions()) {
            return "its allocsync is too old to answer a guard";
        }
        return instances.isEmpty()
                ? "it has no passing instance at an IP address within ALLOCSYNC_CHECK_TARGETS"
                : "none of its instances has accepted a connection from this operator";
    }

    private void connect(Phase next, List<Target> targets) {
        phase = next;
        if (targets.isEmpty()) {
            connected(List.of());
        } else {
            step.emit(new Effect.Connect(
                    peer,
                    targets,
                    Comparators.min(
                            LONGEST_CONNECT, step.settings().peerTimeout().dividedBy(2))));
        }
    }

    private void updateOrRest(NodeRecords.@Nullable Update update) {
        if (update != null && ownership.mayGuard()) {
            phase = Phase.UPDATING;
            step.emit(new Effect.UpdateNodes(peer, update));
        } else {
            rest(step.settings().poll());
        }
    }

    private void rest(Duration time) {
        phase = Phase.RESTING;
        failures = 0;
        dueAt = step.in(time);
    }
}
