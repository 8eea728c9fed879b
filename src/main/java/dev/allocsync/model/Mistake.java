package dev.allocsync.model;

import static java.util.Objects.requireNonNull;

/** Ends the resolving of one service on one allocation. */
public final class Mistake extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final Reason reason;

    /** A mistake in the spec, whatever is running. */
    public Mistake(String field, String cause) {
        this(Reason.INVALID_SPEC, field, cause);
    }

    public Mistake(Reason reason, String field, String cause) {
        super(field + ": " + cause, null, false, false);
        this.reason = reason;
    }

    /** The spec does not fit this allocation. A Pod or an endpoint may yet be replaced by one that fits. */
    public static Mistake on(Allocation allocation, String field, String cause) {
        Reason reason =
                allocation.origin() instanceof Origin.Listed ? Reason.INVALID_SPEC : Reason.ALLOCATION_UNRESOLVED;
        return new Mistake(reason, field, "allocation " + Text.quote(allocation.name()) + " " + cause);
    }

    public Problem problem() {
        return new Problem(reason, requireNonNull(getMessage()));
    }
}
