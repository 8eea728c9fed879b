package dev.allocsync.sync;

import java.util.Map;

/**
 * How far an {@link Edit} has come.
 *
 * @param mayTakeOver whether it is accepted and in Consul, so that the applied spec is no longer needed
 * @param carriesTraffic whether enough of what passes in Consul is registered under it. A further edit must then keep
 *     its instances, and not those of the applied spec
 * @param passedBefore while it is held, how many allocations passed for each of its services when it came; else empty
 */
public record EditStatus(boolean mayTakeOver, boolean carriesTraffic, Map<String, Integer> passedBefore) {}
