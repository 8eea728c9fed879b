package dev.allocsync.model;

import dev.allocsync.api.WorkloadSpec;
import java.util.Optional;

/** Whether an install offers workload identities, and whether it insists on them. */
public record IdentityRule(boolean offered, boolean required) {
    public static final IdentityRule OFF = new IdentityRule(false, false);

    /** Why nothing of the workload may be written, whatever its ServiceAccount and Consul say. */
    public Optional<Problem> refusalOf(WorkloadSpec spec) {
        if (spec.identity() != null && !offered) {
            return Optional.of(new Problem(
                    Reason.FEATURE_DISABLED, "identity: this install has no auth method; set ALLOCSYNC_AUTH_METHOD"));
        }
        if (spec.identity() == null
                && required
                && !(spec.services().isEmpty() && spec.upstreams().isEmpty())) {
            return Optional.of(
                    new Problem(
                            Reason.INVALID_SPEC,
                            "identity: is required by ALLOCSYNC_REQUIRE_IDENTITY; set identity.serviceAccountName, or on a Service the annotation allocsync.dev/identity"));
        }
        return Optional.empty();
    }
}
