package dev.allocsync.model;

import dev.allocsync.api.AddressMode;
import dev.allocsync.api.AllocationSpec;
import dev.allocsync.api.DriverNetwork;
import dev.allocsync.api.WorkloadSpec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One running copy of a workload. The host network's address is empty if it has none. */
public record Allocation(
        String name,
        Network host,
        @Nullable Network driver,
        boolean autoAdvertise,
        boolean canary,
        String node,
        Map<String, String> labels,
        Origin origin) {

    public static List<Allocation> listedIn(WorkloadSpec spec) {
        return IntStream.range(0, spec.allocations().size())
                .mapToObj(index -> listed(spec.allocations().get(index), index))
                .toList();
    }

    private static Allocation listed(AllocationSpec spec, int index) {
        DriverNetwork driver = spec.driverNetwork();
        return new Allocation(
                spec.name(),
                new Network(spec.address(), spec.ports()),
                driver == null ? null : new Network(driver.address(), driver.ports()),
                driver != null && driver.autoAdvertise(),
                spec.canary(),
                spec.node(),
                spec.labels(),
                new Origin.Listed(index));
    }

    public Allocation asCanary() {
        return new Allocation(name, host, driver, autoAdvertise, true, node, labels, origin);
    }

    /** The network that a mode names. */
    public Network network(AddressMode mode, String field) {
        if (mode == AddressMode.HOST || (mode == AddressMode.AUTO && !autoAdvertise)) {
            return host;
        }
        if (driver == null) {
            throw Mistake.on(this, field, "has no driverNetwork; add one, or use another addressMode");
        }
        return driver;
    }

    /** That network's address, checked. */
    public String addressOn(Network network, String field) {
        if (network.address().isEmpty()) {
            throw Mistake.on(this, field, "has no address on the host network");
        }
        if (origin instanceof Origin.Listed listed) {
            String own =
                    "allocations[" + listed.index() + (network.equals(host) ? "].address" : "].driverNetwork.address");
            return Hosts.require(own, network.address());
        }
        if (!Hosts.isValid(network.address())) {
            throw Mistake.on(this, field, "has the unusable address " + Text.quote(network.address()));
        }
        return Hosts.canonical(network.address());
    }

    /** Whether it may still be running there. A missing or mistyped address is no proof that it has moved. */
    public boolean mayBeAt(String address) {
        List<String> own = Stream.of(host, driver)
                .filter(Objects::nonNull)
                .map(Network::address)
                .filter(one -> !one.isEmpty())
                .toList();
        return own.isEmpty()
                || address.equals(Marks.NO_ORIGIN)
                || own.stream()
                        .anyMatch(one ->
                                !Hosts.isValid(one) || Hosts.canonical(one).equals(address));
    }
}
