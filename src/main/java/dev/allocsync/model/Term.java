package dev.allocsync.model;

import java.util.List;

/**
 * What this replica knows from its last renewal of the Lease.
 *
 * @param lease the Lease's UID, by which other installs know this one
 * @param formerLeases the UIDs that it had before it was deleted and made anew
 * @param transitions how often it has changed hands
 * @param wasReleased whether the last leader gave it up, and so is known to write no more
 * @param mayBeCopy whether no replica has seen it in use before, as in a cluster that was restored from a snapshot
 * @param end in the sync loop's time. No other replica can lead before that
 */
public record Term(
        String lease, List<String> formerLeases, long transitions, boolean wasReleased, boolean mayBeCopy, long end) {}
