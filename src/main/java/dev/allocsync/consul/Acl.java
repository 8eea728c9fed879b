package dev.allocsync.consul;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Strings;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.Text;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Begins, tests and ends the tokens that come from logins. */
public final class Acl {
    private static final int SPREAD_POLLS = 40;
    private static final int REPLICATION_POLLS = 200;
    private static final Duration SPREAD_PAUSE = Duration.ofMillis(50);

    private final ConsulClient client;
    private final String datacenter;

    /** @param lifetime empty for a token that does not expire */
    public record Issued(Token token, String accessor, Optional<Duration> lifetime) {}

    private record Credentials(String authMethod, String bearerToken, Map<String, String> meta) {}

    private record Answer(
            @JsonProperty("AccessorID") @Nullable String accessor,
            @JsonProperty("SecretID") @Nullable String secret,
            boolean local,
            @Nullable String createTime,
            @Nullable String expirationTime) {

        /** By Consul's clock alone, which may differ from ours. */
        Optional<Duration> lifetime() {
            try {
                return Optional.of(Duration.between(
                                OffsetDateTime.parse(Strings.nullToEmpty(createTime)),
                                OffsetDateTime.parse(Strings.nullToEmpty(expirationTime))))
                        .filter(time -> time.toMillis() > 0);
            } catch (DateTimeParseException absent) {
                return Optional.empty();
            }
        }

        Optional<Issued> issued() {
            String id = Strings.nullToEmpty(accessor);
            return Token.ofWorkload(Strings.nullToEmpty(secret), id).map(token -> new Issued(token, id, lifetime()));
        }
    }

    public Acl(ConsulClient client) {
        this.client = client;
        datacenter = client.loginDatacenter();
    }

    /** Tells a method from one of the same name in another datacenter, whose tokens are no substitute for its own. */
    public String qualified(String method) {
        return datacenter.isEmpty() ? method : method + "@" + datacenter;
    }

    /**
     * @param setting names the method, for messages
     * @param method after {@code default/}, it is looked for in Consul Enterprise's default namespace
     * @param meta goes into the token's description, where an administrator can find it
     */
    public Issued login(String setting, String method, Token bearer, Map<String, String> meta) throws ConsulFailure {
        String name = method.substring(method.indexOf('/') + 1);
        String target = name.equals(method) ? "/v1/acl/login" : "/v1/acl/login?ns=default";
        byte[] body = Json.write(new Credentials(name, bearer.secret(), meta));
        String subject = "the auth method " + Text.quote(method)
                + (datacenter.isEmpty() ? "" : " of the datacenter " + Text.quote(datacenter));
        try {
            boolean isElsewhere = !datacenter.isEmpty() && !datacenter.equals(ownDatacenter());
            Optional<Answer> answer =
                    Json.read(client.logIn(inLoginDatacenter(target), body, bearer), new TypeReference<Answer>() {});
            Issued issued = answer.flatMap(Answer::issued)
                    .orElseThrow(() -> new ConsulFailure(ConsulFailure.Kind.REFUSED, "Consul's answer holds no token"));
            if (isElsewhere && answer.orElseThrow().local()) {
                sendLogout(issued.token());
                throw new ConsulFailure(
                        ConsulFailure.Kind.REFUSED,
                        subject + " gives tokens that are valid only there; create it with -token-locality=global,"
                                + " or unset ALLOCSYNC_LOGIN_DATACENTER");
            }
            return issued;
        } catch (ConsulFailure failure) {
            throw explained(failure, subject, setting);
        }
    }

    /** Consul lists them by distance, and to any token. */
    private String ownDatacenter() throws ConsulFailure {
        return Json.read(
                        client.get("/v1/catalog/datacenters", Map.of(), Token.ANONYMOUS),
                        new TypeReference<List<String>>() {})
                .flatMap(all -> all.stream().findFirst())
                .orElse("");
    }

    private String inLoginDatacenter(String target) {
        return datacenter.isEmpty() ? target : target + (target.contains("?") ? "&" : "?") + "dc=" + datacenter;
    }

    /** The mark of the operator's token. It is empty without ACLs, and without a token. */
    public String markOf(Token token) throws ConsulFailure {
        if (token.isAnonymous()) {
            return "";
        }
        try {
            return Json.read(client.get("/v1/acl/token/self", Map.of(), token), new TypeReference<Answer>() {})
                    .map(Answer::accessor)
                    .filter(accessor -> !accessor.isEmpty())
                    .map(Token::markOf)
                    .orElse("");
        } catch (ConsulFailure failure) {
            if (failure.areAclsOff()) {
                return "";
            }
            throw failure.needing("node_prefix", "", "read");
        }
    }

    /** A token that Consul does not know is gone afterwards. */
    public void verify(Token token) throws ConsulFailure {
        token.lookUp(() -> client.askLeaderFor(token));
    }

    /**
     * Gives the server that answers our agent a moment to learn of a new token. An agent that hears "ACL not found" from
     * it repeats that for 30 s. The operator's token does the asking: the answer's index is that of all tokens.
     */
    public void awaitSpread(Token token) throws ConsulFailure {
        if (!datacenter.isEmpty()) {
            // First to our leader, since the indexes of two datacenters cannot be compared.
            awaitKnown(token, "consistent");
        }
        long issued = token.lookUp(() -> client.askLeaderFor(token)).index();
        for (int poll = 0; poll < SPREAD_POLLS && staleIndex() < issued; poll++) {
            Uninterruptibles.sleepUninterruptibly(SPREAD_PAUSE);
        }
    }

    /** The same for the operator's own token, which has no other to do the asking. It never fails, so that the token is not lost. */
    public void awaitOwnSpread(Token token) {
        awaitKnown(token, "stale");
    }

    private void awaitKnown(Token token, String consistency) {
        for (int poll = 0; poll < (datacenter.isEmpty() ? SPREAD_POLLS : REPLICATION_POLLS); poll++) {
            try {
                client.get("/v1/acl/token/self", Map.of(consistency, ""), token.asOperators(() -> {}));
                return;
            } catch (ConsulFailure failure) {
                if (!failure.isTokenGone()) {
                    return;
                }
            }
            Uninterruptibles.sleepUninterruptibly(SPREAD_PAUSE);
        }
    }

    private long staleIndex() throws ConsulFailure {
        return client.get("/v1/acl/token/self", Map.of("stale", ""), client.operatorToken())
                .index();
    }

    /** Succeeds for a token that is gone already. */
    public void logout(Token token) throws ConsulFailure {
        token.end(() -> client.askLeaderFor(token), () -> sendLogout(token));
    }

    private ConsulClient.Reply sendLogout(Token token) throws ConsulFailure {
        try {
            return client.logOut(inLoginDatacenter("/v1/acl/logout"), token);
        } catch (ConsulFailure failure) {
            if (!failure.isTokenGone() || datacenter.isEmpty()) {
                throw failure;
            }
            // It may be a local one, from before logins went elsewhere.
            return client.logOut("/v1/acl/logout", token);
        }
    }

    private static ConsulFailure explained(ConsulFailure failure, String method, String setting) {
        if (failure.kind() == ConsulFailure.Kind.DENIED) {
            String advice = failure.isTokenGone()
                    ? "create " + method + ", or mend " + setting
                    : "either " + method
                            + " has no binding rule for this account, or the role that the rule names does not exist";
            return new ConsulFailure(failure.kind(), failure.getMessage() + "; " + advice);
        }
        if (failure.says("No path to datacenter")) {
            return new ConsulFailure(failure.kind(), failure.getMessage() + "; check ALLOCSYNC_LOGIN_DATACENTER");
        }
        if (failure.says("Token replication is required")) {
            return new ConsulFailure(
                    ConsulFailure.Kind.REFUSED,
                    failure.getMessage() + "; set acl.enable_token_replication on this datacenter's servers");
        }
        // This is also how Consul says that it could not have the bearer token reviewed.
        if (failure.status() == 500 && !failure.says("leader") && !failure.says("Remote DC")) {
            return new ConsulFailure(
                    ConsulFailure.Kind.REFUSED,
                    failure.getMessage() + "; check the host, the CA and the reviewer's token of " + method);
        }
        return failure;
    }
}
