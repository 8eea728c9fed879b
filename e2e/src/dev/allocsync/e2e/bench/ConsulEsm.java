package dev.allocsync.e2e.bench;

import com.google.common.base.Preconditions;
import com.google.common.net.InetAddresses;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Programs;
import dev.allocsync.e2e.rig.Scratch;

/** consul-esm, which probes the checks that others register on external nodes. With its defaults it has no listener. */
final class ConsulEsm {
    private static final String PROGRAM = "consul-esm";

    private ConsulEsm() {}

    static boolean isInstalled() {
        return Programs.onPath(PROGRAM).isPresent();
    }

    /** Starts it and does not wait. */
    static Child start(Consul consul) {
        return Command.of(PROGRAM).env("CONSUL_HTTP_ADDR", consul.url()).start(Scratch.file("consul-esm.log", ""));
    }

    /** The operation that makes a node. Without the meta {@code external-probe}, the node itself is not pinged. */
    static String node(String node) {
        return """
                {"Node": {"Verb": "set", "Node": {"Node": "%s", "Address": "127.0.0.1", "Meta": {"external-node": "true"}}}}""".formatted(node);
    }

    /**
     * The operations that register an instance with a TCP check, which is critical until it is probed.
     *
     * @param seconds the check's interval; with 0, consul-esm takes its default of 30
     */
    static String instance(String node, String service, String id, String address, int port, int seconds) {
        Preconditions.checkArgument(
                InetAddresses.forString(address).isLoopbackAddress(), "%s is not loopback", address);
        return """
                {"Service": {"Verb": "set", "Node": "%1$s", "Service": {"ID": "%3$s", "Service": "%2$s", "Address": "%4$s", "Port": %5$d}}},
                {"Check": {"Verb": "set", "Check": {"Node": "%1$s", "CheckID": "%3$s", "Name": "tcp check", "Status": "critical",
                  "ServiceID": "%3$s", "ServiceName": "%2$s", "Definition": {"TCP": "%4$s:%5$d", "Interval": "%6$ds"}}}}""".formatted(node, service, id, address, port, seconds);
    }
}
