package dev.allocsync.sync;

/** Why an allocation differs from Consul, if it does. */
public enum Cause {
    EDIT,
    MOVE,
    DRIFT
}
