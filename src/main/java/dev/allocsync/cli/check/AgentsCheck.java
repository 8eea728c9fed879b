package dev.allocsync.cli.check;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Member;
import dev.allocsync.threads.Daemons;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Calls the agents that nodes mode would use: those of Kubernetes' nodes, and those that hold an instance.
 *
 * @param anonymous a client without a token, since an agent keeps none of the operator's until it has an instance
 */
record AgentsCheck(ConsulClient anonymous, OptionalInt port) {
    private static final int AT_ONCE = 32;
    private static final int MOST_NAMED = 10;

    /** @param wanted the names and the addresses of the machines that may have an agent */
    Finding of(List<Member> members, Set<String> wanted) {
        if (members.isEmpty()) {
            return Finding.skipped("the token sees no member of Consul's cluster");
        }
        List<Member> used = members.stream()
                .filter(member -> member.state() != Member.State.GONE)
                .filter(member -> wanted.contains(member.name()) || wanted.contains(member.address()))
                .toList();
        if (used.isEmpty()) {
            return Finding.warning(
                    "no agent has the name or the address of a node that you may list, so Pods go on a catalog node",
                    "Run a Consul agent on each node, or set ALLOCSYNC_MODE to catalog");
        }
        List<String> troubles = Daemons.map("agents", AT_ONCE, used, this::troubleOf).stream()
                .filter(trouble -> !trouble.isEmpty())
                .toList();
        return troubles.isEmpty()
                ? Finding.ok(Finding.count(used.size(), "agent") + " in use, and each answers")
                : Finding.failed(
                                troubles.size() + " of " + Finding.count(used.size(), "agent") + " cannot be used",
                                "Each must run, and serve its API at the address of consul members, on ALLOCSYNC_AGENT_PORT:")
                        .withCures(troubles.stream().limit(MOST_NAMED));
    }

    private String troubleOf(Member member) {
        if (member.state() == Member.State.FAILED) {
            return member + " has failed";
        }
        try {
            return anonymous
                            .agentAt(member.address(), port)
                            .list("/v1/status/leader", Map.of(), new TypeReference<String>() {})
                            .orElse("")
                            .isEmpty()
                    ? member + " knows no leader"
                    : "";
        } catch (ConsulFailure failure) {
            return failure.from(member).getMessage();
        }
    }
}
