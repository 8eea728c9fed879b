package dev.allocsync.model;

import dev.allocsync.api.OnUpdate;

/** The critical check that takes a drained instance out of traffic. Its output is the reason, and so are its notes, as in Consul's own maintenance mode. */
public final class MaintenanceCheck {
    public static final String NAME = "Maintenance";
    private static final String HASH =
            new Fingerprint().with("type", "maintenance").hash();

    private MaintenanceCheck() {}

    public static Check of(String instanceId, String reason, String field) {
        Probe.Fixed drained = new Probe.Fixed(Health.CRITICAL, reason);
        return new Check(Marks.checkId(instanceId, HASH), NAME, drained, null, OnUpdate.IGNORE, null, field, reason);
    }

    public static boolean hasId(String checkId) {
        return checkId.endsWith(HASH);
    }
}
