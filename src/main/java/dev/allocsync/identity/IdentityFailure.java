package dev.allocsync.identity;

import static java.util.Objects.requireNonNull;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClientException;

/** A login, a logout or the saving of a token has failed. */
final class IdentityFailure extends Exception {
    private static final long serialVersionUID = 1;

    private final Reason reason;

    IdentityFailure(Reason reason, String message) {
        super(message, null, false, false);
        this.reason = reason;
    }

    /** @param attempt follows the word "cannot" */
    static IdentityFailure of(String attempt, ConsulFailure failure) {
        Problem problem = failure.problem();
        return new IdentityFailure(problem.reason(), "identity: cannot " + attempt + ": " + problem.message());
    }

    /** @param remedy what to do if Kubernetes denies it */
    static IdentityFailure of(String attempt, KubernetesClientException failure, String remedy) {
        return failure.getCode() == 403
                ? new IdentityFailure(
                        Reason.PERMISSION_DENIED, "identity: the operator may not " + attempt + "; " + remedy)
                : new IdentityFailure(
                        Reason.KUBERNETES_REFUSED,
                        "identity: cannot " + attempt + ": " + Text.cut(Text.causeOf(failure), 300));
    }

    Problem problem() {
        return new Problem(reason, requireNonNull(getMessage()));
    }
}
