package dev.allocsync.model;

/** Something that keeps Consul from holding what a workload asks. The message says what to do. */
public record Problem(Reason reason, String message) {
    /** @param field its path from within {@code spec} */
    public static Problem at(Reason reason, String field, String cause) {
        return new Problem(reason, field + ": " + cause);
    }

    /** A mistake in the spec, whatever is running. */
    public static Problem invalid(String field, String cause) {
        return at(Reason.INVALID_SPEC, field, cause);
    }
}
