package dev.allocsync.controller.election;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import java.time.Instant;

/** Reads the fields of a Lease, any of which may be missing. */
final class Leases {
    private Leases() {}

    /** By the clock of its holder. */
    static Instant endOf(Lease lease) {
        LeaseSpec spec = lease.getSpec();
        return spec == null || spec.getRenewTime() == null
                ? Instant.EPOCH
                : spec.getRenewTime().toInstant().plusSeconds(secondsOf(lease));
    }

    static int secondsOf(Lease lease) {
        return requireNonNullElse(lease.getSpec().getLeaseDurationSeconds(), 0);
    }

    static String holderOf(Lease lease) {
        return lease.getSpec() == null
                ? ""
                : Strings.nullToEmpty(lease.getSpec().getHolderIdentity());
    }

    static int transitionsOf(Lease lease) {
        return lease.getSpec() == null ? 0 : requireNonNullElse(lease.getSpec().getLeaseTransitions(), 0);
    }

    static String noteOn(Lease lease, String annotation) {
        return lease.getMetadata().getAnnotations().getOrDefault(annotation, "");
    }

    static Lease withNote(Lease lease, String annotation, String value) {
        return lease.edit()
                .editMetadata()
                .addToAnnotations(annotation, value)
                .endMetadata()
                .build();
    }
}
