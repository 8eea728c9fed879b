package dev.allocsync.model;

import java.util.List;

/**
 * The critical check on an unattended instance that does not answer. Its ID has the form of the instance's own checks,
 * so its owner takes it for one that the spec does not ask for, and removes it.
 */
public final class ReachableCheck {
    private static final int HALF = Marks.HASH_DIGITS / 2;
    private static final String KIND =
            new Fingerprint().with("type", "reachable").hash().substring(0, HALF);

    private ReachableCheck() {}

    /** @param guard the cluster id of the install that sets it */
    public static String idOf(String instanceId, String guard) {
        return Marks.checkId(
                instanceId, KIND + new Fingerprint().with("guard", guard).hash().substring(0, HALF));
    }

    public static Entry.CheckState of(String instanceId, String guard, String why) {
        return new Entry.CheckState(idOf(instanceId, guard), "Reachable", Health.CRITICAL, why, "", 0);
    }

    /** Whichever install has set it. */
    public static boolean hasId(String checkId) {
        return checkId.startsWith(KIND, checkId.length() - Marks.HASH_DIGITS);
    }

    public static boolean isOn(Entry entry) {
        return entry.checks().stream().anyMatch(check -> hasId(check.id()));
    }

    public static Entry removedFrom(Entry entry) {
        List<Entry.CheckState> others =
                entry.checks().stream().filter(check -> !hasId(check.id())).toList();
        return entry.withChecks(others);
    }
}
