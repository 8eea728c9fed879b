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
 * @param unconfirmed null unless there is second-hand news against it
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
        Map<String, String> variables,
        @Nullable Unconfirmed unconfirmed) {

    public static List<Allocation> listedIn(WorkloadSpec spec) {
        return IntStream.range(0, spec.allocations().size())
                .mapToObj(index -> listed(spec.allocations().get(index), index))
                .toList();
    }

    private static Allocation listed(AllocationSpec spec, int index) {
        DriverNetwork driver = spec.driverNetwork();
        String zone = spec.labels().get(Variables.ZONE_LABEL);
        return builder(spec.name(), new Network(spec.address(), spec.ports(), ""), new Origin.Listed(index))
                .driver(driver == null ? null : new Network(driver.address(), driver.ports(), ""))
                .autoAdvertise(driver != null && driver.autoAdvertise())
                .canary(spec.canary())
                .node(spec.node())
                .labels(spec.labels())
                .traffic(Traffic.of(spec.maintenance(), Objects.toString(spec.weight(), "")))
                .variables(zone == null ? Map.of() : Map.of(Variables.ZONE, zone))
                .build();
    }

    public Allocation asCanary() {
        return toBuilder().canary(true).build();
    }

    public Allocation withVariables(Map<String, String> values) {
        return values.equals(variables) ? this : toBuilder().variables(values).build();
    }

    /** In maintenance for that reason, unless it has one of its own or the reason is empty. */
    public Allocation drained(String reason) {
        return reason.isBlank() || !traffic.maintenance().isEmpty()
                ? this
                : toBuilder().traffic(Traffic.of(reason, traffic.weight())).build();
    }

    public Allocation with(@Nullable Unconfirmed news) {
        return Objects.equals(news, unconfirmed)
                ? this
                : toBuilder().unconfirmed(news).build();
    }

    public boolean isUnconfirmed(Unconfirmed.Kind kind) {
        return unconfirmed != null && unconfirmed.kind() == kind;
    }

    /** Whether it is a selected Pod, and this is its own IP. */
    public boolean isPodAt(String address) {
        return origin instanceof Origin.Pod
                && driver != null
                && driver.addresses().map(Hosts::canonical).anyMatch(address::equals);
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

    public static Builder builder(String name, Network host, Origin origin) {
        return new Builder(name, host, origin);
    }

    public Builder toBuilder() {
        return builder(name, host, origin)
                .driver(driver)
                .autoAdvertise(autoAdvertise)
                .canary(canary)
                .node(node)
                .labels(labels)
                .nodeAddresses(nodeAddresses)
                .traffic(traffic)
                .variables(variables)
                .unconfirmed(unconfirmed);
    }

    /** What is not set is empty. */
    public static final class Builder {
        private final String name;
        private final Network host;
        private @Nullable Network driver;
        private boolean autoAdvertise;
        private boolean canary;
        private String node = "";
        private Map<String, String> labels = Map.of();
        private final Origin origin;
        private List<String> nodeAddresses = List.of();
        private Traffic traffic = Traffic.USUAL;
        private Map<String, String> variables = Map.of();
        private @Nullable Unconfirmed unconfirmed;

        private Builder(String name, Network host, Origin origin) {
            this.name = name;
            this.host = host;
            this.origin = origin;
        }

        public Builder driver(@Nullable Network value) {
            driver = value;
            return this;
        }

        public Builder autoAdvertise(boolean value) {
            autoAdvertise = value;
            return this;
        }

        public Builder canary(boolean value) {
            canary = value;
            return this;
        }

        public Builder node(String value) {
            node = value;
            return this;
        }

        public Builder labels(Map<String, String> value) {
            labels = value;
            return this;
        }

        public Builder nodeAddresses(List<String> value) {
            nodeAddresses = value;
            return this;
        }

        public Builder traffic(Traffic value) {
            traffic = value;
            return this;
        }

        public Builder variables(Map<String, String> value) {
            variables = value;
            return this;
        }

        public Builder unconfirmed(@Nullable Unconfirmed value) {
            unconfirmed = value;
            return this;
        }

        public Allocation build() {
            return new Allocation(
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
                    variables,
                    unconfirmed);
        }
    }
}
