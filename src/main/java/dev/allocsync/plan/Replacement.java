package dev.allocsync.plan;

import dev.allocsync.model.Entry;
import dev.allocsync.model.ReadinessCheck;

/**
 * What an edit has put in the place of an allocation that is gone.
 *
 * @param wasListed whether the allocation stood in the spec, and did not come from Kubernetes
 */
public record Replacement(Successors successors, boolean wasListed) {
    public static final Replacement NONE = new Replacement(Successors.STANDING, false);

    public boolean letsGo(Entry old) {
        return successors.letGo(!wasListed || ReadinessCheck.isOn(old));
    }
}
