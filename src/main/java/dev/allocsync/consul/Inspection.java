package dev.allocsync.consul;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What Consul says of itself and of the client's token. Each request only reads. */
public final class Inspection {
    /** Consul takes no more in one request. */
    private static final int MOST_QUESTIONS = 64;

    private final ConsulClient client;

    /** @param maxTokenTtl null if its tokens never expire */
    public record AuthMethod(
            @JsonProperty("MaxTokenTTL") @Nullable String maxTokenTtl) {}

    private record Question(String resource, String segment, String access) {}

    private record Answer(boolean allow) {}

    private record Gossiping(@Nullable Map<String, String> tags) {}

    private record BindingRule(String bindType) {}

    public Inspection(ConsulClient client) {
        this.client = client;
    }

    /** The address of the servers' leader, which Consul tells anyone; empty if there is none. */
    public String leader() throws ConsulFailure {
        return Json.read(client.get("/v1/status/leader", Map.of(), Token.ANONYMOUS), new TypeReference<String>() {})
                .orElse("");
    }

    /** The releases of the servers whose nodes the token may read. */
    public List<String> releases() throws ConsulFailure {
        return client
                .list("/v1/agent/members", Map.of(), new TypeReference<List<Gossiping>>() {})
                .orElse(List.of())
                .stream()
                .flatMap(member -> Stream.ofNullable(member.tags()))
                .filter(tags -> "consul".equals(tags.get("role")))
                .map(tags -> tags.getOrDefault("build", "").replaceFirst(":.*", ""))
                .distinct()
                .sorted()
                .toList();
    }

    public boolean hasToken() {
        return !client.operatorToken().isAnonymous();
    }

    public boolean hasAcls() throws ConsulFailure {
        try {
            client.askLeaderFor(Token.ANONYMOUS);
            return true;
        } catch (ConsulFailure failure) {
            if (failure.isOutage()) {
                throw failure;
            }
            return !failure.areAclsOff();
        }
    }

    /** Those of the rules that the token lacks. A prefix is tried with a made-up name under it. */
    public List<AclRule> lacking(List<AclRule> rules) throws ConsulFailure {
        List<AclRule> lacking = new ArrayList<>();
        for (List<AclRule> batch : Lists.partition(rules, MOST_QUESTIONS)) {
            List<Question> questions = Lists.transform(
                    batch,
                    rule -> new Question(
                            Ascii.toLowerCase(rule.resource().name()),
                            rule.isPrefix() ? rule.name() + "~any" : rule.name(),
                            Ascii.toLowerCase(rule.level().name())));
            List<Answer> answers;
            try {
                // Consul's UI asks this. The documented API shows a right to write only to one who tries it.
                answers = Json.read(
                                client.ask("/v1/internal/acl/authorize", Json.write(questions)),
                                new TypeReference<List<Answer>>() {})
                        .orElse(List.of());
            } catch (ConsulFailure failure) {
                if (failure.areAclsOff()) {
                    return List.of();
                }
                throw failure;
            }
            IntStream.range(0, batch.size())
                    .filter(index ->
                            index >= answers.size() || !answers.get(index).allow())
                    .forEach(index -> lacking.add(batch.get(index)));
        }
        return lacking;
    }

    /** Empty if there is none of that name. It needs a token that may read ACLs. */
    public Optional<AuthMethod> authMethod(String method) throws ConsulFailure {
        try {
            return client.list(
                    "/v1/acl/auth-method/" + ConsulClient.segment(nameOf(method)),
                    placeOf(method),
                    new TypeReference<AuthMethod>() {});
        } catch (ConsulFailure failure) {
            if (failure.status() == 404) {
                return Optional.empty();
            }
            throw failure;
        }
    }

    public boolean hasBindingRule(String method) throws ConsulFailure {
        Map<String, String> query = placeOf(method);
        query.put("authmethod", nameOf(method));
        return !client.list("/v1/acl/binding-rules", query, new TypeReference<List<BindingRule>>() {})
                .orElse(List.of())
                .isEmpty();
    }

    private static String nameOf(String method) {
        return method.substring(method.indexOf('/') + 1);
    }

    /** The namespace comes first, where {@link Tenancy} looks for it. */
    private Map<String, String> placeOf(String method) {
        Map<String, String> query = new LinkedHashMap<>();
        if (method.contains("/")) {
            query.put("ns", "default");
        }
        if (!client.loginDatacenter().isEmpty()) {
            query.put("dc", client.loginDatacenter());
        }
        return query;
    }
}
