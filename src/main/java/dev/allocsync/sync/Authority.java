package dev.allocsync.sync;

/** What this process may write now. */
public enum Authority {
    NONE,
    /** The status of checks, in fenced transactions. */
    HEALTH,
    ALL
}
