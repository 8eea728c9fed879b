package dev.allocsync.model;

import java.time.Instant;
import java.util.regex.Pattern;

/**
 * A check that does not pass.
 *
 * @param cause empty until its first probe. It holds no response body and no script's output
 */
public record FailingCheck(
        String allocation, String service, String check, Health status, Instant since, String cause) {
    /** An agent puts the query into its output, and the response body after it. Either may hold a secret. */
    private static final Pattern PRIVATE_PARTS =
            Pattern.compile("(?s) Output: .*|(?<=malformed HTTP |malformed MIME header).*|\\?[^\\s\"]*(?=\"?: )");

    /** What may be shown of the output of an HTTP, TCP or gRPC check. */
    public static String causeIn(String output) {
        return PRIVATE_PARTS.matcher(Text.cut(output, 4096)).replaceAll("").strip();
    }

    /** Whether it is the same check in the same state, whatever the cause is now. */
    public boolean continues(FailingCheck earlier) {
        return isSameCheck(earlier) && status == earlier.status;
    }

    public boolean isSameCheck(FailingCheck other) {
        return allocation.equals(other.allocation) && service.equals(other.service) && check.equals(other.check);
    }

    /** With the time of the one that it continues, and that one's cause until its own is known. */
    public FailingCheck after(FailingCheck earlier) {
        return new FailingCheck(
                allocation, service, check, status, earlier.since, cause.isEmpty() ? earlier.cause : cause);
    }
}
