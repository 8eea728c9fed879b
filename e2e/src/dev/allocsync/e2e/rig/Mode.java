package dev.allocsync.e2e.rig;

import java.util.Locale;

public enum Mode {
    CATALOG,
    AGENT,

    /** On a stage with one Consul, whose address is that of every Pod's node, the agent gets what is on 127.0.0.1. */
    NODES;

    /** The value of {@code ALLOCSYNC_MODE}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
