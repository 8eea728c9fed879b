package dev.allocsync.model;

import java.util.Set;

/** The settings that decide what a workload resolves to. */
public record Install(String clusterId, CheckTargets checkTargets, Set<Feature> features, Policy policy) {
    /** One with no policy. */
    public static Install of(String clusterId, CheckTargets checkTargets, Set<Feature> features) {
        return new Install(clusterId, checkTargets, features, Policy.NONE);
    }
}
