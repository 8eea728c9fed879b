package dev.allocsync.sync.observed;

import dev.allocsync.consul.Member;
import org.jspecify.annotations.Nullable;

/**
 * A read under way. It holds no write up, so it may be older than the cache for some instances.
 *
 * @param agent the member that is asked itself, if one is
 * @param isWhole false if it reads only the checks that have changed
 */
public record OpenRead(
        String location, long start, @Nullable Member agent, boolean isWhole) {}
