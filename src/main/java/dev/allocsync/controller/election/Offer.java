package dev.allocsync.controller.election;

/** Why a leader would rather have a standby lead. The Lease carries the name, in lower case. */
public enum Offer {
    /** None of the addresses that it probes answers. */
    TARGETS,
    /** It cannot reach Consul. */
    CONSUL
}
