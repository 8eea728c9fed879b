package dev.allocsync.api;

import static dev.allocsync.api.Absent.orEmpty;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_DEFAULT)
@JsonIgnoreProperties(ignoreUnknown = true)
public record AllocationSpec(
        @JsonPropertyDescription("Unique in the workload. It is part of each instance's ID.")
        @Required
        @Size(min = 1, max = 253)
        @Pattern(Formats.ONE_LINE)
        String name,

        @JsonPropertyDescription("The address on the host network: an IP address or a DNS name.")
        @Size(max = 253)
        @Pattern(Formats.HOST)
        String address,

        @JsonPropertyDescription("Ports on the host network, by label.") @Size(max = 128)
        Map<String, @Min(0) @Max(65535) Integer> ports,

        @JsonPropertyDescription("A second network, such as a container's own.") @Nullable
        DriverNetwork driverNetwork,

        @JsonPropertyDescription("A canary gets its services' canaryTags, canaryMeta and canaryWeights.")
        boolean canary,

        @JsonPropertyDescription("The value of $(allocation.node).") @Size(max = 253)
        String node,

        @JsonPropertyDescription("The values of $(label.KEY).") @Size(max = 64)
        Map<String, @Size(max = 512) String> labels,

        @JsonPropertyDescription(
                "Drains this allocation: its instances get a critical check with this reason as its output.")
        @Size(max = 512)
        String maintenance,

        @JsonPropertyDescription("Replaces weights.passing in this allocation's instances.")
        @Min(1)
        @Max(65535)
        @Nullable
        Integer weight) {

    public AllocationSpec {
        name = orEmpty(name);
        address = orEmpty(address);
        ports = orEmpty(ports);
        node = orEmpty(node);
        labels = orEmpty(labels);
        maintenance = orEmpty(maintenance);
    }

    public AllocationSpec withMaintenance(String reason) {
        return new AllocationSpec(name, address, ports, driverNetwork, canary, node, labels, reason, weight);
    }

    public static Builder builder(String name) {
        return new Builder(name);
    }

    /** What is not set is absent. */
    public static final class Builder {
        private final String name;
        private String address = "";
        private Map<String, Integer> ports = Map.of();
        private @Nullable DriverNetwork driverNetwork;
        private boolean canary;
        private String node = "";
        private Map<String, String> labels = Map.of();
        private String maintenance = "";
        private @Nullable Integer weight;

        private Builder(String name) {
            this.name = name;
        }

        public Builder address(String value) {
            address = value;
            return this;
        }

        public Builder ports(Map<String, Integer> value) {
            ports = value;
            return this;
        }

        public Builder driverNetwork(@Nullable DriverNetwork value) {
            driverNetwork = value;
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

        public Builder maintenance(String value) {
            maintenance = value;
            return this;
        }

        public Builder weight(@Nullable Integer value) {
            weight = value;
            return this;
        }

        public AllocationSpec build() {
            return new AllocationSpec(name, address, ports, driverNetwork, canary, node, labels, maintenance, weight);
        }
    }
}
