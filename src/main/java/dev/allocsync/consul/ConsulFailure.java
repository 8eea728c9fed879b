package dev.allocsync.consul;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;

/** A request that did not have its effect. The message quotes Consul and holds no token. */
public final class ConsulFailure extends Exception {
    private static final long serialVersionUID = 1;

    public enum Kind {
        /** No usable answer came, so a write may yet land. */
        UNAVAILABLE,
        /** Nothing was applied: no connection could be made, or a rate limit turned the request away. */
        UNREACHABLE,
        DENIED,
        REFUSED,
        /** Consul does not hold what the write took for granted, or does not show what it took. */
        OUT_OF_STEP
    }

    /** Consul's own 503. A proxy's says nothing of whether the request has arrived, nor of the other servers. */
    private static final String LEADERS_LIMIT =
            "rate limit exceeded for operation that can only be performed by the leader";

    static final String NEEDS = "the token needs the rule";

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

    /** For an answer with an error status. */
    static ConsulFailure answered(int given, String body) {
        String words = wordsOf(body);
        // An old Consul says this with 500.
        int status = words.contains("Config entry not found") ? 404 : given;
        Kind kind = status == 429 || words.contains(LEADERS_LIMIT)
                ? Kind.UNREACHABLE
                : status == 408 || status >= 500 ? Kind.UNAVAILABLE : Kind.REFUSED;
        return new ConsulFailure(
                status == 403 || isDenial(words) ? Kind.DENIED : kind,
                status,
                "Consul answered " + status + " \"" + words + "\""
                        + (status == 400 && words.contains("Enterprise feature")
                                ? "; this Consul has no namespaces or partitions, so unset CONSUL_NAMESPACE and CONSUL_PARTITION"
                                : ""));
    }

    /** For an operation that made Consul roll its transaction back. */
    public static ConsulFailure ofOperation(String error) {
        String words = wordsOf(error);
        Kind kind = words.contains("Missing") || words.contains("index is stale") || words.contains("doesn't exist")
                ? Kind.OUT_OF_STEP
                : Kind.REFUSED;
        return new ConsulFailure(isDenial(words) ? Kind.DENIED : kind, "Consul answered \"" + words + "\"");
    }

    /** For what an empty listing cannot prove, because the token may not read the service. */
    public static ConsulFailure hidden(String doubt, String service) {
        return new ConsulFailure(Kind.DENIED, doubt).needing("service", service, "write");
    }

    /** @param datacenter empty for our own */
    static ConsulFailure deniedIn(String datacenter, String cause) {
        return new ConsulFailure(
                Kind.DENIED,
                datacenter.isEmpty()
                        ? cause
                        : cause + " in the datacenter " + Text.quote(datacenter)
                                + ". A local token has no rights outside its own, so use a global one;"
                                + " for logins, see ALLOCSYNC_LOGIN_DATACENTER");
    }

    private static String wordsOf(String text) {
        return Text.cut(Text.oneLine(text.strip()), 300);
    }

    private static boolean isDenial(String words) {
        return words.contains("Permission denied") || words.contains("ACL not found");
    }

    public Kind kind() {
        return kind;
    }

    /** The HTTP status, or 0. */
    public int status() {
        return status;
    }

    public boolean isOutage() {
        return kind == Kind.UNAVAILABLE || kind == Kind.UNREACHABLE;
    }

    /** Whether the leader takes no more writes for now, whichever server passes them on. */
    boolean isLeadersLimit() {
        return says(LEADERS_LIMIT);
    }

    /** Whether Consul does not know the token at all. */
    public boolean isTokenGone() {
        return kind == Kind.DENIED && says("ACL not found");
    }

    /** Whether Consul has no service or check of the ID that was to be changed or removed. */
    public boolean isUnknownId() {
        return status == 404
                || says("Unknown service")
                || says("Unknown check")
                || says("does not have associated TTL");
    }

    public boolean isAboutCertificate() {
        return isOutage() && Ascii.toLowerCase(getMessage()).contains("certific");
    }

    boolean areAclsOff() {
        return says("ACL support disabled");
    }

    public boolean says(String words) {
        return getMessage().contains(words);
    }

    /** Adds the ACL rule whose lack explains a denial. */
    public ConsulFailure needing(String resource, String name, String policy) {
        if (kind != Kind.DENIED) {
            return this;
        }
        String advice = isTokenGone()
                ? "the token does not exist; supply a valid one"
                : NEEDS + " " + rule(resource, name, policy);
        return new ConsulFailure(kind, status, getMessage() + "; " + advice);
    }

    /** Words the advice of a denial for the token that was refused. A rule is not always the cure. */
    public ConsulFailure under(Token token) {
        if (!says(NEEDS) || (!token.isAnonymous() && token.holder().isEmpty())) {
            return this;
        }
        String advice = token.isAnonymous()
                ? "no token is set; set CONSUL_HTTP_TOKEN_FILE or ALLOCSYNC_LOGIN_METHOD, for a token with the rule"
                : "the token of the ServiceAccount " + token.holder() + " was refused, and the name may be another"
                        + " team's; only if this team is to use it, give that account's role the rule";
        return new ConsulFailure(kind, status, getMessage().replace(NEEDS, advice));
    }

    /** Says whose answer it was. */
    public ConsulFailure from(Member member) {
        return new ConsulFailure(kind, status, member + ": " + getMessage());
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
