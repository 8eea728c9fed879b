package dev.allocsync.source;

/** What a workload has to do with a Pod. */
public enum Claim {
    NONE,
    /** It registers an address before the Pod, such as a load balancer's, which cannot pass until the Pod is Ready. */
    IN_FRONT,
    /** It registers the Pod itself. */
    REGISTERS
}
