package dev.allocsync.consul;

import static java.util.Objects.requireNonNull;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;

/** A request that did not have its effect. The message quotes Consul and holds no token. */
public final class ConsulFailure extends Exception {
    private static final long serialVersionUID = 1;

    public enum Kind {
        /** No usable answer came, so a write may yet land. */
        UNAVAILABLE,
        /** No connection could be made, so nothing was sent. */
        UNREACHABLE,
        DENIED,
        REFUSED,
        /** Consul does not hold what the write took for granted, or does not show what it took. */
        OUT_OF_STEP
    }

    private final Kind kind;
    private final int status;

    public ConsulFailure(Kind kind, String message) {
        this(kind, 0, message);
    }

    ConsulFailure(Kind kind, int status, String message) {
        super(message, null, false, false);
        this.kind = kind;
        this.status = status;
    }

    public Kind kind() {
        return kind;
    }

    /** The HTTP status, or 0. */
    int status() {
        return status;
    }

    public boolean isOutage() {
        return kind == Kind.UNAVAILABLE || kind == Kind.UNREACHABLE;
    }

    /** Whether Consul does not know the token at all. */
    public boolean isTokenGone() {
        return kind == Kind.DENIED && says("ACL not found");
    }

    boolean says(String words) {
        return getMessage().contains(words);
    }

    /** Adds the ACL rule whose lack explains a denial. */
    ConsulFailure needing(String resource, String name, String policy) {
        if (kind != Kind.DENIED) {
            return this;
        }
        String advice = isTokenGone()
                ? "the token does not exist; supply a valid one"
                : "the token needs the rule " + rule(resource, name, policy);
        return new ConsulFailure(kind, status, getMessage() + "; " + advice);
    }

    /** As it stands in an ACL policy. */
    public static String rule(String resource, String name, String policy) {
        return resource + " " + Text.quote(name) + " { policy = \"" + policy + "\" }";
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }

    public Problem problem() {
        return switch (kind) {
            case UNAVAILABLE, UNREACHABLE ->
                new Problem(Reason.CONSUL_UNAVAILABLE, getMessage() + "; retrying until Consul is back");
            case DENIED -> new Problem(Reason.PERMISSION_DENIED, getMessage());
            case REFUSED, OUT_OF_STEP -> new Problem(Reason.CONSUL_REFUSED, getMessage());
        };
    }
}
