package dev.allocsync.model;

/**
 * What the operator's own probe says of a check, after its thresholds.
 *
 * @param known false before the first result and while the probe cannot be started; the status is then the last one
 * @param cause the finding without anything that a script printed, so that it may be shown anywhere
 * @param isNewCause whether the check was seen to go on failing for another cause, which is worth a write
 */
public record Verdict(Health status, String output, boolean known, String cause, boolean isNewCause) {
    /** Starts the cause of a script that did not run. */
    public static final String NOT_STARTED = "the script could not be started: ";

    /** A finding whose output may be shown anywhere. */
    public static Verdict known(Health status, String output) {
        return new Verdict(status, output, true, output, false);
    }

    /** @param last the status that the check keeps meanwhile */
    public static Verdict unknown(Health last, String why) {
        return new Verdict(last, why, false, why, false);
    }

    /** Whether a probe has run. One that could not says nothing of whether a restart would help, whatever its status. */
    public boolean hasRun() {
        return known && !cause.startsWith(NOT_STARTED);
    }

    public Verdict withNewCause() {
        return new Verdict(status, output, known, cause, true);
    }
}
