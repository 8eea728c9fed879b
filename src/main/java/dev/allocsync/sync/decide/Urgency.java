package dev.allocsync.sync.decide;

/** The kinds of work, the most urgent first. */
public enum Urgency {
    HEALTH,
    /** Removals, and the registrations that one waits for or that replace a dead address. */
    REMOVAL,
    EDIT,
    DRIFT
}
