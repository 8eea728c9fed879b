package dev.allocsync.consul;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Strings;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.Text;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Begins, tests and ends the tokens that come from logins. */
public final class Acl {
    private static final int SPREAD_POLLS = 40;
    private static final Duration SPREAD_PAUSE = Duration.ofMillis(50);

    private final ConsulClient client;

    /** @param lifetime empty for a token that does not expire */
    public record Issued(Token token, String accessor, Optional<Duration> lifetime) {}

    private record Credentials(String authMethod, String bearerToken, Map<String, String> meta) {}

    private record Answer(
            @JsonProperty("AccessorID") @Nullable String accessor,
            @JsonProperty("SecretID") @Nullable String secret,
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
        try {
            return Json.read(client.post(target, body, Token.ANONYMOUS, bearer), new TypeReference<Answer>() {})
                    .flatMap(Answer::issued)
                    .orElseThrow(() -> new ConsulFailure(ConsulFailure.Kind.REFUSED, "Consul's answer holds no token"));
        } catch (ConsulFailure failure) {
            throw explained(failure, "the auth method " + Text.quote(method), setting);
        }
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
        long issued = token.lookUp(() -> client.askLeaderFor(token)).index();
        for (int poll = 0; poll < SPREAD_POLLS && staleIndex() < issued; poll++) {
            Uninterruptibles.sleepUninterruptibly(SPREAD_PAUSE);
        }
    }

    /** The same for the operator's own token, which has no other to do the asking. It never fails, so that the token is not lost. */
    public void awaitOwnSpread(Token token) {
        for (int poll = 0; poll < SPREAD_POLLS; poll++) {
            try {
                client.get("/v1/acl/token/self", Map.of("stale", ""), token.asOperators(() -> {}));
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
        token.end(() -> client.askLeaderFor(token), () -> client.post("/v1/acl/logout", new byte[0], token, token));
    }

    private static ConsulFailure explained(ConsulFailure failure, String method, String setting) {
        if (failure.kind() == ConsulFailure.Kind.DENIED) {
            String advice = failure.isTokenGone()
                    ? "create " + method + ", or mend " + setting
                    : "add a binding rule for it to " + method;
            return new ConsulFailure(failure.kind(), failure.getMessage() + "; " + advice);
        }
        // This is also how Consul says that it could not have the bearer token reviewed.
        if (failure.status() == 500 && !failure.says("leader")) {
            return new ConsulFailure(
                    ConsulFailure.Kind.REFUSED,
                    failure.getMessage() + "; check the host, the CA and the reviewer's token of " + method);
        }
        return failure;
    }
}
