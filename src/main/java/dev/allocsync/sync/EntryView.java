package dev.allocsync.sync;

import dev.allocsync.model.Entry;

/**
 * An entry, with what is known of where it is.
 *
 * @param isLeaving whether it should move to another location
 * @param readAt when the last read of its location began
 */
public record EntryView(Entry entry, LocationView location, boolean isLeaving, long readAt) {}
