package dev.allocsync.sim;

import com.google.common.collect.Sets;
import java.util.EnumSet;
import java.util.Set;

/** What can be wrong with one instance. It is a violation unless an {@link Excuse} covers it. */
enum Lapse {
    UNREADY_PASSES("unready instance passes"),
    DRAINED_PASSES("drained instance passes"),
    GONE_PASSES("gone instance passes"),
    /** Its service has left the spec, or its workload is being deleted. */
    WITHDRAWN_PASSES("withdrawn instance passes"),
    DEAD_PASSES("dead target passes"),
    DEAD_PASSES_ON_AGENT("dead target passes on an agent"),
    LOST("wanted instance lost"),
    EMPTIED("service emptied"),
    TAGS_LOST("overridden tags lost"),
    OUTLIVES_FINALIZER("finalizer released early"),
    OUTLIVES_TOKEN("token logged out early");

    /** The operator hears of these from the API server. */
    static final Set<Lapse> MISSED_NEWS = EnumSet.range(UNREADY_PASSES, WITHDRAWN_PASSES);

    /** Only a write of the operator ends these. */
    static final Set<Lapse> MISSED_WRITES = EnumSet.range(UNREADY_PASSES, DEAD_PASSES);

    static final Set<Lapse> LOSSES = EnumSet.of(LOST, EMPTIED, TAGS_LOST);

    /** What an entry can cause that the operator does not know of. */
    static final Set<Lapse> OF_UNKNOWN_ENTRIES = Sets.complementOf(LOSSES);

    final String rule;

    Lapse(String rule) {
        this.rule = rule;
    }
}
