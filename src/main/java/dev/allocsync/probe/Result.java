package dev.allocsync.probe;

import dev.allocsync.model.Health;
import dev.allocsync.model.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * What one probe found, before thresholds.
 *
 * @param status null if the probe could not be started
 * @param output the same for the same finding, since a changed output wakes every watcher of Consul
 * @param cause the output, unless that is what a script printed
 */
record Result(@Nullable Health status, String output, String cause, Contact contact) {

    /** What the probe shows of the operator's own network. */
    enum Contact {
        /** The target sent something, if only a refusal. */
        ANSWERED,
        /** A timeout, no route, or no address from DNS. */
        SILENT,
        /** Nothing was sent to the target. */
        UNTRIED
    }

    /** The output of a probe over the network holds nothing secret, so it is the cause too. */
    static Result ofNetwork(@Nullable Health status, String output, Contact contact) {
        return new Result(status, output, output, contact);
    }

    static Result unknown(String output) {
        return new Result(null, output, output, Contact.UNTRIED);
    }

    Verdict verdict(Health judged) {
        return new Verdict(judged, output, true, cause, false);
    }

    String word() {
        return status == null ? "unknown" : status.word();
    }
}
