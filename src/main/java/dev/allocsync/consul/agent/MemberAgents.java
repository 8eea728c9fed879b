package dev.allocsync.consul.agent;

import static java.util.Comparator.comparing;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.consul.Agents;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.ServiceJson;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Marks;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The members of Consul's cluster, each called at its own address. */
public final class MemberAgents implements Agents {
    private final ConsulClient client;
    private final String clusterId;
    private final OptionalInt port;
    private final WriterMarks marks;
    private final Map<Member, Location> locations = new ConcurrentHashMap<>();

    /** @param status as the gossip numbers it */
    private record Listed(
            String name, String addr, int status, @Nullable Map<String, String> tags) {
        Member toMember() {
            Member.State state = switch (status) {
                case 1 -> Member.State.ALIVE;
                case 4 -> Member.State.FAILED;
                default -> Member.State.GONE;
            };
            return new Member(name, Hosts.canonical(addr), tags == null ? "" : tags.getOrDefault("id", ""), state);
        }
    }

    /** @param port empty for that of {@code CONSUL_HTTP_ADDR} */
    public MemberAgents(ConsulClient client, String clusterId, OptionalInt port) {
        this.client = client;
        this.clusterId = clusterId;
        this.port = port;
        marks = new WriterMarks(client);
    }

    @Override
    public List<Member> members() throws ConsulFailure {
        try {
            List<Member> members = client
                    .list("/v1/agent/members", Map.of(), new TypeReference<List<Listed>>() {})
                    .orElse(List.of())
                    .stream()
                    .filter(listed -> Hosts.isIp(listed.addr()))
                    .map(Listed::toMember)
                    .sorted(comparing(Member::name))
                    .toList();
            locations.keySet().retainAll(Set.copyOf(members));
            return members;
        } catch (ConsulFailure failure) {
            throw failure.needing("node_prefix", "", "read");
        }
    }

    @Override
    public Location of(Member member) {
        return locations.computeIfAbsent(
                member,
                unused -> new AgentLocation(
                        client,
                        client.agentAt(member.address(), port),
                        clusterId,
                        member.name(),
                        new AgentNode(client, member),
                        marks));
    }

    @Override
    public boolean hasLeftovers() throws ConsulFailure {
        String ours = "Meta[%s] == %s".formatted(Json.literal(Marks.CLUSTER), Json.literal(clusterId));
        try {
            return client
                    .list(
                            "/v1/agent/services",
                            Map.of("filter", ours),
                            new TypeReference<Map<String, ServiceJson>>() {})
                    .orElse(Map.of())
                    .values()
                    .stream()
                    .anyMatch(ServiceJson::hasOurPrefix);
        } catch (ConsulFailure failure) {
            if (failure.isOutage()) {
                throw failure;
            }
            // A proxy may pass on only what catalog mode needs.
            return false;
        }
    }

    @Override
    public String markOf(Token token) throws ConsulFailure {
        return marks.of(token);
    }

    @Override
    public void watch(Registry.Watcher watcher) {
        new MemberWatch(client, watcher).start();
    }
}
