package dev.allocsync.upstream;

import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.Optional;

/**
 * How one step of an import ended.
 *
 * @param counts empty if the step did not learn them
 */
record Outcome(Optional<WorkloadStatus.UpstreamCounts> counts, Optional<Problem> problem, Retry retry) {
    static final Outcome DONE = new Outcome(Optional.empty(), Optional.empty(), Retry.NEEDLESS);

    enum Retry {
        NEEDLESS,
        NEEDED,
        /** A write was planned on another version than the API server has. */
        AFTER_CONFLICT
    }

    static Outcome refused(String field, KubernetesClientException failure) {
        String cause = failure.getStatus() == null
                ? Text.causeOf(failure)
                : Text.oneLine(String.valueOf(failure.getStatus().getMessage()));
        return new Outcome(
                Optional.empty(),
                Optional.of(new Problem(Reason.KUBERNETES_REFUSED, field + ": " + Text.cut(cause, 400))),
                failure.getCode() == 409 || failure.getCode() == 404 ? Retry.AFTER_CONFLICT : Retry.NEEDED);
    }
}
