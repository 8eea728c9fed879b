package dev.allocsync.probe;

/** Whoever has started a probe, and follows its connection. It is called on the thread of the probes. */
@FunctionalInterface
interface Caller {
    /** The target has accepted a connection. */
    void connected();

    /** The probe has no connection left. That may be after its result, since an answer is read to its end. */
    default void disconnected() {}

    /** Whether it has lost interest, so that the rest of an answer is worth only a moment. */
    default boolean hasLeft() {
        return false;
    }
}
