package dev.allocsync.model;

/**
 * What the operator's own probe says of a check, after its thresholds.
 *
 * @param known false before the first result and while the probe cannot be started; the status is then the last one
 * @param cause the finding without anything that a script printed, so that it may be shown anywhere
 * @param isNewCause whether the check was seen to go on failing for another cause, which is worth a write
 */
public record Verdict(Health status, String output, boolean known, String cause, boolean isNewCause) {
    public Verdict(Health status, String output, boolean known) {
        this(status, output, known, output, false);
    }

    public Verdict withNewCause() {
        return new Verdict(status, output, known, cause, true);
    }
}
