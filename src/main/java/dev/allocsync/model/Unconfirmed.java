package dev.allocsync.model;

/**
 * Second-hand news against an allocation. It takes nothing out by itself: the operator looks for itself.
 *
 * @param why for the workload's status
 */
public record Unconfirmed(Kind kind, String why) {
    public static final Unconfirmed NODE_LOST = new Unconfirmed(Kind.READINESS, "its node is not ready");

    /** @param subject the spec's field, and the object */
    public static Unconfirmed addressLostBy(String subject) {
        return new Unconfirmed(Kind.ADDRESS, subject + " has no address in its status any more");
    }

    public enum Kind {
        /** Its readiness is what its kubelet last said, and stands only while the instance answers. */
        READINESS,
        /** The status that gave it lags behind its object's spec. */
        STATUS,
        /** Its object has lost this address, which a stranger may have by now. */
        ADDRESS
    }
}
