package dev.allocsync.model;

import dev.allocsync.api.AllocationSpec;
import dev.allocsync.api.DriverNetwork;
import dev.allocsync.api.WorkloadSpec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One running copy of a workload. The host network's address is empty if it has none.
 *
 * @param nodeAddresses the canonical IPs of the Kubernetes node that it is on, as far as they are known
 * @param variables the values of the {@link Variables} that it has, its labels aside
 */
public record Allocation(
        String name,
        Network host,
        @Nullable Network driver,
        boolean autoAdvertise,
        boolean canary,
        String node,
        Map<String, String> labels,
        Origin origin,
        List<String> nodeAddresses,
        Traffic traffic,
        Map<String, String> variables) {

    public Allocation(
            String name,
            Network host,
            @Nullable Network driver,
            boolean autoAdvertise,
            boolean canary,
            String node,
            Map<String, String> labels,
            Origin origin) {
        this(name, host, driver, autoAdvertise, canary, node, labels, origin, List.of());
    }

    public Allocation(
            String name,
            Network host,
            @Nullable Network driver,
            boolean autoAdvertise,
            boolean canary,
            String node,
            Map<String, String> labels,
            Origin origin,
            List<String> nodeAddresses) {
        this(name, host, driver, autoAdvertise, canary, node, labels, origin, nodeAddresses, Traffic.USUAL, Map.of());
    }

    public static List<Allocation> listedIn(WorkloadSpec spec) {
        return IntStream.range(0, spec.allocations().size())
                .mapToObj(index -> listed(spec.allocations().get(index), index))
                .toList();
    }

    private static Allocation listed(AllocationSpec spec, int index) {
        DriverNetwork driver = spec.driverNetwork();
        String zone = spec.labels().get(Variables.ZONE_LABEL);
        return new Allocation(
                spec.name(),
                new Network(spec.address(), spec.ports()),
                driver == null ? null : new Network(driver.address(), driver.ports()),
                driver != null && driver.autoAdvertise(),
                spec.canary(),
                spec.node(),
                spec.labels(),
                new Origin.Listed(index),
                List.of(),
                Traffic.of(spec.maintenance(), Objects.toString(spec.weight(), "")),
                zone == null ? Map.of() : Map.of(Variables.ZONE, zone));
    }

    public Allocation asCanary() {
        return new Allocation(
                name, host, driver, autoAdvertise, true, node, labels, origin, nodeAddresses, traffic, variables);
    }

    public Allocation withVariables(Map<String, String> values) {
        return values.equals(variables)
                ? this
                : new Allocation(
                        name,
                        host,
                        driver,
                        autoAdvertise,
                        canary,
                        node,
                        labels,
                        origin,
                        nodeAddresses,
                        traffic,
                        values);
    }

    /** In maintenance for that reason, unless it has one of its own or the reason is empty. */
    public Allocation drained(String reason) {
        return reason.isBlank() || !traffic.maintenance().isEmpty()
                ? this
                : new Allocation(
                        name,
                        host,
                        driver,
                        autoAdvertise,
                        canary,
                        node,
                        labels,
                        origin,
                        nodeAddresses,
                        Traffic.of(reason, traffic.weight()),
                        variables);
    }

    /** Whether it may still be running there. A missing or mistyped address is no proof that it has moved. */
    public boolean mayBeAt(String address) {
        List<String> own = Stream.of(host, driver)
                .filter(Objects::nonNull)
                .flatMap(Network::addresses)
                .toList();
        return own.isEmpty()
                || address.equals(Marks.NO_ORIGIN)
                || own.stream()
                        .anyMatch(one ->
                                !Hosts.isValid(one) || Hosts.canonical(one).equals(address));
    }
}
