package dev.allocsync.sync;

/** Tells how each location can be written now. Asking changes nothing. */
public interface LocationViews {
    /** A location that is not known cannot be written. */
    LocationView viewOf(String location);
}
