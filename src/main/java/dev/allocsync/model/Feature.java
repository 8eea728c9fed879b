package dev.allocsync.model;

import java.util.Locale;

/** What an install must opt in to, because it needs more rights in the cluster. */
public enum Feature {
    EXEC,
    RESTART,
    UPSTREAMS,
    ANNOTATIONS,
    INGRESS,
    GATEWAY,
    SECRETS;

    /** The annotation in which a Pod or ServiceAccount lists what it consents to. */
    public static final String CONSENT = "allocsync.dev/allow";

    /** For a field that needs it, in an install that lacks it. */
    public Problem offFor(String field) {
        return Problem.at(
                Reason.FEATURE_DISABLED, field, "its feature is off; add " + word() + " to ALLOCSYNC_FEATURES");
    }

    public String word() {
        return name().toLowerCase(Locale.ROOT);
    }
}
