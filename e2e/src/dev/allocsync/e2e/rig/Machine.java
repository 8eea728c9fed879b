package dev.allocsync.e2e.rig;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** A machine with a Consul client agent, on a loopback address of its own. The operator reaches the agent through the proxy. */
public record Machine(String name, String address, Consul agent, ConsulProxy proxy) {
    private static final AtomicInteger addresses = new AtomicInteger();

    /** One that no other machine of the run has. */
    public static String newAddress() {
        int n = addresses.getAndIncrement();
        return "127.40." + n / 250 + "." + (n % 250 + 1);
    }

    /** @param port the install's {@code ALLOCSYNC_AGENT_PORT} */
    public static Machine start(Rig rig, List<Consul> servers, String name, String address, int port) {
        Consul agent = rig.own(
                Consul.startClient(servers, options -> options.nodeName(name).address(address)));
        return new Machine(name, address, agent, rig.own(new ConsulProxy(agent, address, port)));
    }

    /** Starts them side by side. */
    public static List<Machine> start(Rig rig, List<Consul> servers, int port, String... names) {
        return Stream.of(names)
                .map(name -> CompletableFuture.supplyAsync(
                        () -> start(rig, servers, name, newAddress(), port), task -> new Thread(task).start()))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }

    /** The status of its node's own check, as that server has it; empty if the node is not in the catalog. */
    public String serfHealth(Consul server) {
        return server.get("/v1/health/node/" + name + "?consistent")
                .valueStream()
                .filter(check -> check.path("CheckID").asText().equals("serfHealth"))
                .map(check -> check.path("Status").asText())
                .findAny()
                .orElse("");
    }

    /** The IDs of the services that the agent itself has. */
    public List<String> services() {
        return agent.get("/v1/agent/services")
                .propertyStream()
                .map(Map.Entry::getKey)
                .toList();
    }
}
