package dev.allocsync.consul;

import java.util.List;

/** The agents of Consul's cluster, on which nodes mode puts instances. Safe on any thread. */
public interface Agents {
    /** Those that the token may see. No other host is ever called. */
    List<Member> members() throws ConsulFailure;

    Location of(Member member);

    /** Whether the agent behind {@code CONSUL_HTTP_ADDR} has instances of this install, as agent mode leaves them. */
    boolean hasLeftovers() throws ConsulFailure;

    /** The mark of the entries that the operator registers with this token. */
    String markOf(Token token) throws ConsulFailure;

    void watch(Registry.Watcher watcher);
}
