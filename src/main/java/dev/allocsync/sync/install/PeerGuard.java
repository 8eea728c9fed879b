package dev.allocsync.sync.install;

import com.google.common.collect.Comparators;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Target;
import dev.allocsync.model.TriedInstance;
import dev.allocsync.sync.Effect;
import dev.allocsync.sync.InstallStatus;
import dev.allocsync.sync.install.PeerAddresses.Contact;
import dev.allocsync.sync.step.Step;
import dev.allocsync.threads.Backoff;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.event.Level;

/**
 * Guards another install. Each round reads the peer's first node, tries a sample of its addresses, and writes what follows
 * from those. When an address that has answered falls silent, it asks the peer's leader. Only while that question
 * stands unanswered does it mark anything: the silent instances, or the whole cluster if nothing answers.
 */
final class PeerGuard {
    private static final int RESYNCS_PER_LISTING = 4;
    private static final Duration LONGEST_CONNECT = Duration.ofSeconds(2);

    /** While it tries all addresses, it rests for one poll for each so many. */
    private static final int ADDRESSES_PER_POLL = 2_000;

    /** Addresses that stay silent while their operator answers so many questions are only out of our reach. */
    private static final int MOST_REBUFFS = 4;

    /** The output of a question that must not lead a later leader of this install to mark the whole cluster. */
    private static final String PARTLY_OUT_OF_REACH = "Not all instances are known to be within its reach";

    private final Step step;
    private final String peer;
    private final boolean isListed;
    private final Ownership ownership;
    private final AnswerTimer questionTimer;
    private final PeerAddresses addresses = new PeerAddresses();
    private final String questionId;
    private final String markId;

    /** The services that the token has turned out not to be allowed to write, since the last listing. */
    private final Set<String> deniedServices = new HashSet<>();

    private FirstNode node = new FirstNode(null, Map.of(), false);
    private boolean isResting = true;
    private long dueAt;
    private long roundStartedAt = -1;
    private long listedAt = -1;
    private List<Target> beingTried = List.of();
    private String beingMarked = "";

    /** Since when no address at all has answered. */
    private long silentSince = Step.NEVER;

    /** Since when the question has counted as unanswered. */
    private long overdueSince = Step.NEVER;

    private boolean hasAnswered;
    private boolean hasAsked;
    private boolean isQuestionOpen;
    private boolean hasMarkedDark;
    private boolean hasWarned;
    private boolean isDenied;
    private int rebuffs;
    private long mayAskAt;
    private int failures;

    PeerGuard(Step step, String peer, Ownership ownership) {
        this.step = step;
        this.peer = peer;
        this.ownership = ownership;
        isListed = !step.settings().peers().isAll();
        questionTimer = new AnswerTimer(step);
        questionId = FirstNode.QUESTION + step.cluster();
        markId = FirstNode.DARK + step.cluster();
    }

    InstallStatus.Peer state() {
        if (hasMarkedDark || node.checks().containsKey(markId)) {
            return InstallStatus.Peer.DARK;
        }
        if (node.isUnattended()) {
            return InstallStatus.Peer.UNATTENDED;
        }
        if (!hasAnswered || !node.takesQuestions()) {
            return isListed ? InstallStatus.Peer.UNSEEN : InstallStatus.Peer.UNREACHED;
        }
        return isAllSilent() ? InstallStatus.Peer.SILENT : InstallStatus.Peer.ANSWERING;
    }

    boolean isResting() {
        return isResting;
    }

    /** Whether the last round ended because the token lacks a right on the peer's nodes. */
    boolean isDenied() {
        return isDenied;
    }

    /** Starts a round if one is due, and returns when the next is. */
    long advance() {
        if (!ownership.mayGuard()) {
            startCountingAgain();
            silentSince = Step.NEVER;
            return Step.NEVER;
        }
        if (isResting && step.now() >= dueAt) {
            isResting = false;
            step.emit(new Effect.ReadFirstNode(peer));
        }
        return isResting ? dueAt : Step.NEVER;
    }

    void read(FirstNode found) {
        node = found;
        Entry.CheckState question = found.checks().get(questionId);
        boolean isDark = found.checks().containsKey(markId);
        // What a former leader of this install left shows whether it had seen the peer answer.
        hasAnswered |= isDark
                || (roundStartedAt < 0 && question != null && question.output().isEmpty());
        hasMarkedDark &= isDark && question != null;
        roundStartedAt = step.now();
        followQuestion(question != null);
        if (!found.takesQuestions()) {
            warnUnguarded();
            rest(step.settings().poll());
        } else if (isListOlderThan(RESYNCS_PER_LISTING) || (isOverdue() && listedAt < overdueSince)) {
            list();
        } else {
            tryAddresses();
        }
    }

    void listed(List<TriedInstance> instances) {
        addresses.listed(instances);
        deniedServices.clear();
        listedAt = step.now();
        tryAddresses();
    }

    void connected(Set<Target> answering) {
        boolean isListFresh = listedAt >= roundStartedAt;
        addresses.tried(beingTried, answering, isListFresh || isOverdue());
        silentSince = beingTried.isEmpty() || !answering.isEmpty() ? Step.NEVER : Math.min(silentSince, step.now());
        if (!answering.isEmpty() && !hasAnswered) {
            hasAnswered = true;
            step.log(Level.INFO, null, "The instances of the cluster " + peer + " answer, so it is guarded");
        }
        boolean isInDoubt = hasCauseToAsk() || addresses.has(Contact.MISSED);
        if (!isListFresh && ((isInDoubt && isListOlderThan(1)) || (hasCauseToAsk() && mayAsk()))) {
            // Its Pods may have been replaced.
            list();
            return;
        }
        if (!isInDoubt) {
            rebuffs = 0;
            mayAskAt = 0;
        }
        if (!hasAnswered) {
            warnUnguarded();
        }
        conclude();
    }

    void marked(List<TriedInstance> instances) {
        addresses.written(instances);
        long out = instances.stream().filter(TriedInstance::isMarked).count();
        step.log(
                out > 0 ? Level.WARN : Level.INFO,
                null,
                "Of the instances of " + beingMarked + " in the cluster " + peer + ", " + out
                        + " no longer answer and are taken out, and " + (instances.size() - out) + " answer again");
        beingMarked = "";
        conclude();
    }

    void updated(NodeRecords.Update update) {
        String added = update.set().isEmpty() ? "" : update.set().get(0).id();
        if (added.equals(questionId)) {
            hasAsked = true;
            isQuestionOpen = true;
        } else if (added.equals(markId)) {
            hasMarkedDark = true;
            step.log(
                    Level.WARN,
                    null,
                    "The cluster " + peer
                            + " is dark: neither its operator nor any instance answers. Its instances no longer pass");
        } else if (added.isEmpty()) {
            hasMarkedDark = false;
        } else {
            step.log(
                    Level.WARN,
                    null,
                    "Nobody runs the install " + peer
                            + ", so its instances are tried from here. If it is gone for good, run: allocsync purge "
                            + (peer.equals(step.cluster()) ? "--mode catalog" : "--cluster-id " + peer));
        }
        // A question counts from the first read that finds it.
        rest(added.equals(markId) ? step.settings().poll() : Duration.ZERO);
    }

    void failed(ConsulFailure failure) {
        String service = beingMarked;
        beingMarked = "";
        boolean wasDenied = failure.kind() == ConsulFailure.Kind.DENIED;
        if (wasDenied && !service.isEmpty()) {
            step.log(
                    Level.WARN,
                    null,
                    "Cannot mark instances of the cluster " + peer + ": "
                            + failure.needing("service", service, "write").getMessage());
            deniedServices.add(service);
            conclude();
            return;
        }
        int count = failures + 1;
        startCountingAgain();
        rest(step.settings().poll());
        listedAt = service.isEmpty() ? listedAt : -1;
        failures = count;
        isDenied = wasDenied;
        if (Backoff.isWorthLogging(failures) && failure.kind() != ConsulFailure.Kind.OUT_OF_STEP) {
            step.log(Level.WARN, null, "Cannot guard the cluster " + peer + ": " + failure.getMessage());
        }
    }

    private void followQuestion(boolean stands) {
        if (stands) {
            hasAsked = true;
            questionTimer.foundStanding(dueAt);
            overdueSince = questionTimer.hasLasted(step.settings().peerTimeout())
                    ? Math.min(overdueSince, step.now())
                    : Step.NEVER;
        } else {
            startCountingAgain();
        }
        if (isQuestionOpen && !stands) {
            // Its leader lives, so only the network between the clusters can be at fault.
            rebuffs = Math.min(rebuffs + 1, MOST_REBUFFS);
            mayAskAt = step.in(step.settings().peerTimeout().multipliedBy(rebuffs));
            if (rebuffs == MOST_REBUFFS) {
                addresses.takeSilentForOutOfReach();
                hasAnswered = isListed ? hasAnswered : addresses.has(Contact.ANSWERS);
            }
        }
        isQuestionOpen = stands;
    }

    private void startCountingAgain() {
        questionTimer.reset();
        overdueSince = Step.NEVER;
    }

    /** Makes the one write that is most pressing, or rests. */
    private void conclude() {
        Entry.CheckState question = node.checks().get(questionId);
        // While nothing at all answers, the fault may be in our own network, and so must last.
        boolean isSilenceTrusted = isOverdue()
                && (!isAllSilent()
                        || step.now() - silentSince
                                >= step.settings().peerTimeout().toNanos());
        boolean isDark = isSilenceTrusted && isAllSilent() && mayGoDark();
        List<TriedInstance> changes = nextChanges(isSilenceTrusted && !isDark);
        if (!ownership.mayGuard()) {
            rest(step.settings().poll());
        } else if (question != null && isDark && !hasMarkedDark) {
            String why = "Neither its allocsync nor any of its instances answers the cluster " + step.cluster();
            update(NodeRecords.Update.addEverywhere(
                    new Entry.CheckState(markId, "The cluster is dark", Health.CRITICAL, why, "", 0), question));
        } else if (question != null && isOverdue() && !node.checks().containsKey(questionId + FirstNode.UNANSWERED)) {
            update(NodeRecords.Update.add(
                    passing(questionId + FirstNode.UNANSWERED, "Nobody has answered the cluster " + step.cluster(), ""),
                    question));
        } else if (!changes.isEmpty()) {
            beingMarked = changes.get(0).service();
            boolean takesOut = changes.stream().anyMatch(TriedInstance::isMarked);
            step.emit(new Effect.MarkInstances(peer, step.cluster(), changes, takesOut ? question : null));
        } else if (node.checks().containsKey(markId) && !isAllSilent() && addresses.has(Contact.ANSWERS)) {
            update(NodeRecords.Update.remove(List.of(markId), null));
        } else if (mayAsk() && (hasCauseToAsk() || (!isListed && !hasAsked))) {
            ask();
        } else {
            int polls = isOverdue() ? 1 + beingTried.size() / ADDRESSES_PER_POLL : 1;
            rest(step.settings().poll().multipliedBy(polls));
        }
    }

    /** Those of one service, since the token may write only some. */
    private List<TriedInstance> nextChanges(boolean mayMark) {
        List<TriedInstance> all = Stream.concat(
                        mayMark ? addresses.toMark().stream() : Stream.empty(), addresses.toClear().stream())
                .filter(one -> !deniedServices.contains(one.service()))
                .toList();
        return all.stream()
                .filter(one -> one.service().equals(all.get(0).service()))
                .toList();
    }

    /** One that was only found is asked once without a cause too, since nothing else tells that nobody runs it. */
    private void ask() {
        if (hasCauseToAsk()) {
            step.log(Level.WARN, null, "Instances of the cluster " + peer + " no longer answer; asking its operator");
        }
        update(NodeRecords.Update.add(passing(
                questionId,
                "The cluster " + step.cluster() + " asks whether this one is alive",
                mayGoDark() ? "" : PARTLY_OUT_OF_REACH)));
    }

    private boolean hasCauseToAsk() {
        return (isAllSilent() && mayGoDark()) || !addresses.toMark().isEmpty();
    }

    private boolean mayAsk() {
        return !isQuestionOpen && step.now() >= mayAskAt;
    }

    /** Silence says nothing of instances that are known to be out of reach, unless someone has listed the peer. */
    private boolean mayGoDark() {
        return hasAnswered && (isListed || !addresses.has(Contact.OUT_OF_REACH));
    }

    private boolean isOverdue() {
        return overdueSince != Step.NEVER;
    }

    private boolean isAllSilent() {
        return silentSince != Step.NEVER;
    }

    private boolean isListOlderThan(int resyncs) {
        return listedAt < 0
                || step.now() - listedAt >= resyncs * step.settings().interval().toNanos();
    }

    private void list() {
        step.emit(new Effect.ListPeer(peer, step.settings().install()));
    }

    private void tryAddresses() {
        beingTried = isOverdue() ? addresses.all() : addresses.sample();
        if (beingTried.isEmpty()) {
            connected(Set.of());
        } else {
            Duration timeout = Comparators.min(
                    LONGEST_CONNECT, step.settings().peerTimeout().dividedBy(2));
            step.emit(new Effect.Connect(peer, beingTried, timeout));
        }
    }

    private void warnUnguarded() {
        if (!hasWarned) {
            hasWarned = true;
            step.log(
                    isListed ? Level.WARN : Level.INFO,
                    null,
                    "The cluster " + peer + " is not guarded: " + whyUnguarded());
        }
    }

    private String whyUnguarded() {
        if (node.node() == null) {
            return "Consul shows no node of it; check ALLOCSYNC_PEERS, and the token's rights on its nodes";
        }
        if (!node.takesQuestions()) {
            return "its allocsync is too old to answer a guard";
        }
        return beingTried.isEmpty()
                ? "it has no passing instance at an IP address within ALLOCSYNC_CHECK_TARGETS"
                : "none of its instances has accepted a connection from this operator";
    }

    private static Entry.CheckState passing(String id, String name, String output) {
        return new Entry.CheckState(id, name, Health.PASSING, output, "", 0);
    }

    private void update(NodeRecords.Update update) {
        step.emit(new Effect.UpdateNodes(peer, update));
    }

    private void rest(Duration time) {
        isResting = true;
        isDenied = false;
        failures = 0;
        dueAt = step.in(time);
    }
}
