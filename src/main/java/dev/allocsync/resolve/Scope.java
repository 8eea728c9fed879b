package dev.allocsync.resolve;

import dev.allocsync.api.AddressMode;
import dev.allocsync.api.IpFamily;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Text;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What variables stand for in one instance. It counts the text, since variables can multiply a small spec. */
final class Scope {
    static final String NO_HOST = "is not an IP address or a DNS name";

    /** Small enough for one request to Consul, even if every character must be escaped. */
    private static final int MAX_TEXT = 64 * 1024;

    private final Allocation allocation;
    private final Network network;
    private final @Nullable IpFamily family;
    private int text;

    /** @param family null for each network's primary one */
    Scope(Allocation allocation, AddressMode mode, String modeField, @Nullable IpFamily family) {
        this.family = family;
        this.allocation = allocation;
        this.network = networkOf(allocation, mode, modeField);
    }

    Allocation allocation() {
        return allocation;
    }

    /** The network that the service advertises. */
    Network network() {
        return network;
    }

    /** Null unless the instance is in another IP family than its allocation's primary one. */
    @Nullable
    IpFamily otherFamily() {
        return family;
    }

    /** The network that a mode names. */
    static Network networkOf(Allocation allocation, AddressMode mode, String field) {
        if (mode == AddressMode.HOST || (mode == AddressMode.AUTO && !allocation.autoAdvertise())) {
            return allocation.host();
        }
        Network driver = allocation.driver();
        if (driver == null) {
            throw Mistake.on(allocation, field, "has no driverNetwork; add one, or use another addressMode");
        }
        return driver;
    }

    /** The allocation's address on one of its networks, checked. */
    String addressOn(Network chosen, String field) {
        String address = family == null ? chosen.address() : chosen.addressIn(family);
        if (address.isEmpty()) {
            throw Mistake.on(allocation, field, "has no address on the host network");
        }
        if (Hosts.isValid(address)) {
            return Hosts.canonical(address);
        }
        if (allocation.origin() instanceof Origin.Listed listed) {
            String own = chosen.equals(allocation.host()) ? "address" : "driverNetwork.address";
            throw new Mistake("allocations[" + listed.index() + "]." + own, Text.quote(address) + " " + NO_HOST);
        }
        throw Mistake.on(allocation, field, "has the unusable address " + Text.quote(address));
    }

    void requireContainer(Origin.Pod pod, String container, String field) {
        if (!pod.containers().containsKey(container)) {
            String known = String.join(", ", new TreeSet<>(pod.containers().keySet()));
            throw Mistake.on(
                    allocation,
                    field,
                    "has no container " + Text.quote(container) + " (it has: " + Text.cut(known, 200) + ")");
        }
    }

    int text() {
        return text;
    }

    String counted(String more, String field) {
        text += more.length() + 4;
        if (text > MAX_TEXT) {
            throw Mistake.on(
                    allocation, field, "gives an instance with over 64 KiB of text; shorten its tags, meta and checks");
        }
        return more;
    }
}
