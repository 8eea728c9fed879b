package dev.allocsync.model;

/** Why a workload is not Ready. */
public enum Reason {
    INVALID_SPEC("InvalidSpec"),
    CONFLICT("Conflict"),
    NAME_NOT_ALLOWED("NameNotAllowed"),
    CONSUL_UNAVAILABLE("ConsulUnavailable"),
    PERMISSION_DENIED("PermissionDenied"),
    CONSUL_REFUSED("ConsulRefused"),
    FEATURE_DISABLED("FeatureDisabled"),
    SERVICE_NOT_FOUND("ServiceNotFound"),
    ALLOCATION_UNRESOLVED("AllocationUnresolved"),
    CONSENT_MISSING("ConsentMissing"),
    KUBERNETES_REFUSED("KubernetesRefused"),
    SERVICE_ACCOUNT_NOT_FOUND("ServiceAccountNotFound"),
    INTERNAL_ERROR("InternalError"),
    HELD("Held"),
    PROGRESSING("Progressing"),
    DELETING("Deleting");

    private final String word;

    Reason(String word) {
        this.word = word;
    }

    public String word() {
        return word;
    }

    /** Whether a spec with such a problem is kept from taking over, whatever its strategy. */
    public boolean blocksEdit() {
        return stalls() || this == FEATURE_DISABLED;
    }

    /** Whether waiting cannot help. Such a reason fails a Helm upgrade at once. */
    public boolean stalls() {
        return this == INVALID_SPEC || this == CONFLICT || this == NAME_NOT_ALLOWED;
    }
}
