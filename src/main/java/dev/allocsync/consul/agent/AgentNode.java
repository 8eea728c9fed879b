package dev.allocsync.consul.agent;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.consul.CheckJson;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Text;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Knows which node an agent is. Asking it outright takes a right that the smallest policy lacks. */
final class AgentNode {
    private static final Logger LOG = LoggerFactory.getLogger(AgentNode.class);

    private final ConsulClient client;
    private final boolean isMember;
    private final CountDownLatch known = new CountDownLatch(1);
    private volatile @Nullable String name;
    private @Nullable Token mayNotAsk;

    private record Named(String name) {}

    private record Self(Named member) {}

    private record Listed(String node) {}

    /** For the agent behind {@code CONSUL_HTTP_ADDR}, whose node it must find out. */
    AgentNode(ConsulClient client) {
        this.client = client;
        isMember = false;
    }

    AgentNode(ConsulClient client, Member member) {
        this.client = client;
        isMember = true;
        adopt(member.name());
    }

    /** Unknown only while the agent has nothing that we can see. */
    Optional<String> name() {
        return Optional.ofNullable(name);
    }

    String awaitName() throws InterruptedException {
        known.await();
        return requireNonNull(name);
    }

    synchronized void identify(Collection<CheckJson> checks, Collection<Entry> entries) throws ConsulFailure {
        Token token = client.operatorToken();
        Optional<String> found = checks.stream().map(CheckJson::node).findAny();
        if (isMember) {
            if (found.filter(other -> !other.equalsIgnoreCase(name)).isPresent()) {
                throw new ConsulFailure(
                        ConsulFailure.Kind.REFUSED,
                        "the node " + Text.quote(found.get()) + " answers there; check ALLOCSYNC_AGENT_PORT");
            }
            return;
        }
        if (found.isEmpty()) {
            found = soleMember(token);
        }
        if (found.isEmpty() && !token.equals(mayNotAsk)) {
            found = ask(token);
        }
        if (found.isEmpty() && !entries.isEmpty()) {
            found = lookUp(entries.iterator().next(), token);
        }
        found.ifPresent(this::adopt);
    }

    private void adopt(String found) {
        if (name != null && !name.equals(found)) {
            LOG.warn(
                    "Another node answers at CONSUL_HTTP_ADDR: {}, after {}. Agent mode needs one agent, never a load balancer;"
                            + " what is registered with {} stays there",
                    found,
                    name,
                    name);
        }
        name = found;
        known.countDown();
    }

    private Optional<String> soleMember(Token token) throws ConsulFailure {
        List<Named> members = Json.read(
                        client.get("/v1/agent/members", Map.of(), token), new TypeReference<List<Named>>() {})
                .orElse(List.of());
        if (members.isEmpty()) {
            throw new ConsulFailure(ConsulFailure.Kind.DENIED, "Consul shows no node, not even the agent's")
                    .needing("node_prefix", "", "read");
        }
        return members.size() == 1 ? Optional.of(members.get(0).name()) : Optional.empty();
    }

    private Optional<String> ask(Token token) throws ConsulFailure {
        try {
            return Json.read(client.get("/v1/agent/self", Map.of(), token), new TypeReference<Self>() {})
                    .map(self -> self.member().name());
        } catch (ConsulFailure failure) {
            if (failure.kind() != ConsulFailure.Kind.DENIED) {
                throw failure;
            }
            mayNotAsk = token;
            return Optional.empty();
        }
    }

    private Optional<String> lookUp(Entry entry, Token token) throws ConsulFailure {
        ConsulClient.Reply reply = client.get(
                "/v1/catalog/service/" + ConsulClient.segment(entry.definition().name()),
                Map.of("filter", "ServiceID == " + Json.literal(entry.id())),
                token);
        List<Listed> listed =
                Json.read(reply, new TypeReference<List<Listed>>() {}).orElse(List.of());
        return listed.size() == 1 ? Optional.of(listed.get(0).node()) : Optional.empty();
    }
}
