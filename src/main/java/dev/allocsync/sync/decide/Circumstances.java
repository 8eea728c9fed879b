package dev.allocsync.sync.decide;

import org.jspecify.annotations.Nullable;

/**
 * What holds for the whole install, and bears on every decision.
 *
 * @param agentMark of the entries that the operator's own token registers with an agent; null until the first survey
 * @param isComplete whether every location has been read, so that an instance which the cache lacks is nowhere
 * @param isDown whether Consul as a whole is away, or closed to this install
 * @param isCutOff whether none of the probed addresses answers
 * @param deadUpTo entries of undeclared workloads up to this version are known to be dead; 0 if none is
 */
public record Circumstances(
        String cluster,
        @Nullable String agentMark,
        boolean isComplete,

        boolean isDown,
        boolean isCutOff,
        long deadUpTo) {}
