package dev.allocsync.plan;

import dev.allocsync.model.Entry;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Resolved;

/** How far the instances are that take the place of an old entry. That alone decides when the old entry may go. */
public enum Successors {
    /** Some cannot be written for now: the spec has a mistake, Consul refuses them, or there is no token. */
    LACKING,
    BEING_WRITTEN,
    /** They are in Consul, but what it says of their health may be worse than the truth. */
    UNPROVEN,
    /** They are in Consul, with any health that they take over from it, or there are none. */
    STANDING;

    /**
     * An old entry may still be serving, so it goes only once its successors stand. If Kubernetes has withdrawn it, it may
     * be dead with no check to tell, so it waits for nothing but their write.
     */
    public boolean letGo(Entry old, Resolved desired) {
        return isWithdrawn(old, desired) ? this != BEING_WRITTEN : this == STANDING;
    }

    /** Whether Kubernetes says that its Pod or endpoint is no longer there. An edit of a list says no such thing. */
    public static boolean isWithdrawn(Entry old, Resolved desired) {
        return !desired.mayBeAt(old.origin())
                && (!desired.allocation().origin().isListed() || ReadinessCheck.isOn(old));
    }
}
