package dev.allocsync.plan;

import dev.allocsync.model.Entry;
import dev.allocsync.model.Origin;
import dev.allocsync.model.ReadinessCheck;
import dev.allocsync.model.Resolved;
import org.jspecify.annotations.Nullable;

/** How far the instances are that take the place of an old entry. That alone decides when the old entry may go. */
public enum Successors {
    /** Some cannot be written for now: the spec has a mistake, Consul refuses them, or there is no token. */
    LACKING,
    BEING_WRITTEN,
    /** They are in Consul, but what it says of their health may be worse than the truth. */
    UNPROVEN,
    /** They are in Consul with their health, or there are none. */
    STANDING;

    /**
     * An old entry may still be serving, so it goes only once its successors stand. If Kubernetes has withdrawn it, it may
     * be dead with no check to tell, so it waits for nothing but their write.
     *
     * @param desired what its allocation asks for; null if that is gone
     */
    public boolean letGo(Entry old, @Nullable Resolved desired) {
        return isWithdrawn(old, desired) ? this != BEING_WRITTEN : this == STANDING;
    }

    /** Whether Kubernetes says that its Pod or endpoint is no longer there. An edit of a list says no such thing. */
    public static boolean isWithdrawn(Entry old, @Nullable Resolved desired) {
        if (desired == null) {
            return ReadinessCheck.isOn(old);
        }
        return !desired.mayBeAt(old.origin())
                && (ReadinessCheck.isOn(old) || !(desired.allocation().origin() instanceof Origin.Listed));
    }
}
