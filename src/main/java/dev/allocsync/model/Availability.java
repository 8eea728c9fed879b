package dev.allocsync.model;

/**
 * What consumers get of one service. A drained instance counts on neither side.
 *
 * @param serving how many instances are in DNS, where a warning is no obstacle
 * @param failing how many are critical
 */
public record Availability(int serving, int failing) {
    public static final Availability NONE = new Availability(0, 0);

    public static Availability of(Health health, boolean isDrained) {
        if (isDrained) {
            return NONE;
        }
        return health == Health.CRITICAL ? new Availability(0, 1) : new Availability(1, 0);
    }

    public Availability plus(Availability other) {
        return new Availability(serving + other.serving, failing + other.failing);
    }

    public Availability times(int factor) {
        return new Availability(serving * factor, failing * factor);
    }

    public boolean isDown() {
        return serving == 0 && failing > 0;
    }
}
