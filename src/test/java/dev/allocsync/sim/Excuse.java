package dev.allocsync.sim;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import java.util.Set;

/** Why a {@link Lapse} is no violation. {@link Excuser} says which instances get each, and until when. */
enum Excuse {
    /** No replica leads, or the leader is paused or stopping. */
    NO_LEADER(Lapse.MISSED_WRITES),
    /** The whole cluster is off. A guard has a longer bound, which the end of the {@link Story} checks. */
    CLUSTER_DARK(Lapse.MISSED_WRITES),
    /** An install has just taken the cluster id, or lost it, and learns of that by its next read. */
    OWNER_CHANGED(Lapse.MISSED_WRITES),
    API_SERVER_AWAY(Lapse.MISSED_NEWS),
    CUT_OFF(Set.of(Lapse.DEAD_PASSES)),
    CONSUL_SLOW(Lapse.MISSED_WRITES),
    READ_FAILED(Lapse.MISSED_WRITES),
    WRITE_FAILED(Lapse.MISSED_WRITES),
    NAME_DENIED(Lapse.MISSED_WRITES),
    /** A listed allocation stays while the edit that replaces it is tried, held or refused, for as long as its own check passes. */
    AWAITS_SUCCESSOR(Set.of(Lapse.GONE_PASSES)),
    /** The agent is dead or hangs, and Consul has not noticed yet. */
    AGENT_STOPPED(Set.of(Lapse.DEAD_PASSES_ON_AGENT)),
    /** Someone else has changed the catalog, by a restore, by hand or by an agent's sync or failure. */
    CHANGED_BY_OTHERS(Lapse.LOSSES),
    /** A guard has marked it, which {@link InstallRules} allows only if it is silent in both ways. */
    SILENT_TO_GUARD(Lapse.LOSSES),
    /** A write that nothing could revoke has landed after its sender gave up on it. */
    LATE_WRITE(Lapse.LOSSES),
    /** The write was sent before a watch could tell what an agent had done. */
    WATCH_LAG(Lapse.LOSSES),
    /** A late write, or someone else, has changed a location at which a write of this leader got no answer. */
    AWAITS_WATCH(Lapse.OF_UNKNOWN_ENTRIES),

    // The rest are gaps of the product. Delete each once the product has closed it.

    /** The first change by others or by a former leader is only found by the next resync. */
    GAP_AWAITS_RESYNC(Lapse.OF_UNKNOWN_ENTRIES),
    /** An edit has come before the last one was saved as applied, so a service or an address that only that one had may go. */
    GAP_EDIT_SUPERSEDED(Lapse.LOSSES),
    /** On an agent, a new check passes by inheritance until its first probe, up to an interval later. */
    GAP_WRITTEN_BEFORE_PROBED(Set.of(Lapse.DEAD_PASSES_ON_AGENT));

    private final ImmutableSet<Lapse> covers;

    Excuse(Set<Lapse> covers) {
        this.covers = Sets.immutableEnumSet(covers);
    }

    boolean covers(Lapse lapse) {
        return covers.contains(lapse);
    }
}
