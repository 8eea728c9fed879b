package dev.allocsync.e2e.faults;

import com.google.common.collect.Range;
import dev.allocsync.e2e.faults.Excuse.Reason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;

/** What each fault excuses, and for how long. It guards the excuses of one run. */
final class Excuses {
    /** For the operator to give up on a request, read Consul again and write. */
    static final Duration RETRY = Site.REQUEST_TIMEOUT.multipliedBy(2);

    /** The longest that the client of Kubernetes waits before it tries a watch again. */
    static final Duration WATCH_BACKOFF = Duration.ofSeconds(8);

    private final Queue<Excuse> all = new ConcurrentLinkedQueue<>();
    private final Duration failover;
    private final boolean probesPastTerm;

    /** @param probesPastTerm whether a leader goes on writing health when it cannot renew its Lease */
    Excuses(Duration lease, boolean probesPastTerm) {
        failover = lease.plus(RETRY);
        this.probesPastTerm = probesPastTerm;
    }

    List<Excuse> all() {
        return List.copyOf(all);
    }

    /** @param fault lasts until some replica is ready to lead */
    void leaderLost(Range<Instant> fault) {
        add(Reason.LEADER, lapse -> !lapse.isLoss() && !lapse.endsByAgentsProbe(), fault, failover);
    }

    void apiServerAway(Range<Instant> fault) {
        add(
                Reason.API_SERVER,
                lapse -> !lapse.isLoss() && !(probesPastTerm ? lapse.endsByProbe() : lapse.endsByAgentsProbe()),
                fault,
                WATCH_BACKOFF.plus(RETRY));
    }

    void consulAway(Range<Instant> fault) {
        add(Reason.CONSUL, lapse -> !lapse.isLoss(), fault, failover);
    }

    /** @param reached the instances that are written by the same way, which wait for the request or for its repair */
    void requestFailed(Predicate<Subject> reached, Range<Instant> fault) {
        add(
                Reason.REQUEST,
                lapse -> !lapse.isLoss() && !lapse.endsByAgentsProbe() && reached.test(lapse.subject()),
                fault,
                RETRY);
    }

    /**
     * @param changed those that the first look after the restore shows otherwise than the last before it
     * @param fault lies between those two looks, so that only a loss that begins there can use it
     */
    void restored(Set<Subject> changed, Range<Instant> fault) {
        add(
                Reason.RESTORE,
                lapse -> changed.contains(lapse.subject())
                        || (lapse.isLoss() && lapse.began().isConnected(fault)),
                fault,
                failover);
    }

    /**
     * @param named the instances in the write, any of which it may bring back or call passing
     * @param harmed those that it may have removed or called critical
     */
    void landedLate(Set<Subject> named, Set<Subject> harmed, Range<Instant> fault) {
        add(
                Reason.LATE_WRITE,
                lapse -> (lapse.isLoss() ? harmed : named).stream().anyMatch(lapse.subject()::includes),
                fault,
                RETRY);
    }

    /** The agent may lose its Pods' instances, or put old ones back. */
    void agentInTrouble(String machine, Range<Instant> fault) {
        add(Reason.AGENT, lapse -> lapse.subject().isPodOn(machine), fault, RETRY);
    }

    /** With each registration an agent keeps the status of the checks, and waits up to an interval before it probes. */
    void registeredWithAgent(Set<Subject> named, Range<Instant> fault) {
        add(Reason.NEW_PROBES, lapse -> lapse.endsByProbe() && named.contains(lapse.subject()), fault, Duration.ZERO);
    }

    /** A leader that has not seen the workload go removes its instances only after the probation. */
    void abandoned(Set<Subject> orphans, Range<Instant> fault) {
        add(Reason.ORPHAN, lapse -> !lapse.isLoss() && orphans.contains(lapse.subject()), fault, Site.PROBATION);
    }

    private void add(Reason reason, Predicate<Lapse> names, Range<Instant> fault, Duration grace) {
        all.add(new Excuse(reason, names, fault, grace));
    }
}
