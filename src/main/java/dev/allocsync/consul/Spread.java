package dev.allocsync.consul;

/** Whether an install puts its instances on several catalog nodes. */
public enum Spread {
    /** Only a new install does, and only if Consul's ACLs are off or allow by default. */
    AUTO,
    TRUE,
    FALSE
}
