package dev.allocsync.api;

import static dev.allocsync.api.Absent.orEmpty;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_DEFAULT)
@JsonIgnoreProperties(ignoreUnknown = true)
public record ServiceSpec(
        @JsonPropertyDescription(
                "The name in Consul: after variables, 1 to 255 letters, digits, underscores, and inner characters of -.:/@+=~.")
        @Required
        @Size(min = 1, max = 512)
        String name,

        @JsonPropertyDescription(
                "A port label or a number. None registers port 0; with serviceRef, ingressRef or routeRef, their default port.")
        @Nullable
        IntOrString port,

        @JsonPropertyDescription(
                "Which network to advertise. Default: auto, the driver network if it has autoAdvertise, else the host network.")
        @Nullable
        AddressMode addressMode,

        @JsonPropertyDescription("Advertise this address instead. Only with addressMode auto.") @Size(max = 512)
        String address,

        @JsonPropertyDescription("The instance's tags. One that is empty after variables is dropped.") @Size(max = 256)
        List<@Size(max = 2048) String> tags,

        @JsonPropertyDescription("The instance's meta. Keys must not start with consul- or allocsync-.")
        @Size(max = ServiceSpec.MAX_META)
        Map<String, @Size(max = 2048) String> meta,

        @JsonPropertyDescription("Replaces tags on a canary, unless empty.") @Size(max = 256)
        List<@Size(max = 2048) String> canaryTags,

        @JsonPropertyDescription("Replaces meta on a canary, unless empty.") @Size(max = ServiceSpec.MAX_META)
        Map<String, @Size(max = 2048) String> canaryMeta,

        @JsonPropertyDescription("Keep tags that others set in Consul, until the spec gives the instance other tags.")
        boolean enableTagOverride,

        @JsonPropertyDescription("The instance's weight in DNS SRV answers.") @Nullable
        Weights weights,

        @JsonPropertyDescription("More addresses by name, such as wan: host or host:port.") @Size(max = 16)
        Map<String, @Size(max = 512) String> taggedAddresses,

        @JsonPropertyDescription("What the readiness check of a Pod or endpoint follows. Default: pod.") @Nullable
        Readiness readiness,

        @JsonPropertyDescription("The instance's health checks.") @Size(max = 16)
        List<CheckSpec> checks,

        @JsonPropertyDescription("The default of each check's checkRestart, field by field.") @Nullable
        CheckRestart checkRestart,

        @JsonPropertyDescription("The default of each check's onUpdate.") @Nullable
        OnUpdate onUpdate,

        @JsonPropertyDescription("The container for readiness: container, and the default for script checks.")
        @Size(max = 63)
        @Pattern(Formats.DNS_LABEL)
        String container,

        @JsonPropertyDescription("Replaces weights on a canary, field by field.") @Nullable
        Weights canaryWeights,

        @JsonPropertyDescription(
                "Gives an instance for each of these families that the allocation has. Default: its primary one.")
        @Size(max = 2)
        List<IpFamily> ipFamilies,

        @JsonPropertyDescription(
                "Share the name with other namespaces that say so too. Default: it is the first one's.")
        boolean shared) {

    /** Consul takes 64 pairs, and the rest are for the marks. */
    public static final int MAX_META = 56;

    public ServiceSpec {
        name = orEmpty(name);
        address = orEmpty(address);
        tags = orEmpty(tags);
        meta = orEmpty(meta);
        canaryTags = orEmpty(canaryTags);
        canaryMeta = orEmpty(canaryMeta);
        taggedAddresses = orEmpty(taggedAddresses);
        checks = orEmpty(checks);
        container = orEmpty(container);
        ipFamilies = orEmpty(ipFamilies);
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Weights(
            @JsonPropertyDescription("While every check passes. Default: 1.") @Min(1) @Max(65535) @Nullable
            Integer passing,

            @JsonPropertyDescription("While a check warns. Default: 1.") @Min(0) @Max(65535) @Nullable
            Integer warning) {}

    public enum Readiness {
        @JsonProperty("pod")
        POD,
        @JsonProperty("container")
        CONTAINER,
        @JsonProperty("none")
        NONE
    }

    public static Builder builder(String name) {
        return new Builder(name);
    }

    /** What is not set is absent. */
    public static final class Builder {
        private final String name;
        private @Nullable IntOrString port;
        private @Nullable AddressMode addressMode;
        private String address = "";
        private List<String> tags = List.of();
        private Map<String, String> meta = Map.of();
        private List<String> canaryTags = List.of();
        private Map<String, String> canaryMeta = Map.of();
        private boolean enableTagOverride;
        private boolean shared;
        private @Nullable Weights weights;
        private Map<String, String> taggedAddresses = Map.of();
        private @Nullable Readiness readiness;
        private List<CheckSpec> checks = List.of();
        private @Nullable CheckRestart checkRestart;
        private @Nullable OnUpdate onUpdate;
        private String container = "";
        private @Nullable Weights canaryWeights;
        private List<IpFamily> ipFamilies = List.of();

        private Builder(String name) {
            this.name = name;
        }

        public Builder port(@Nullable IntOrString value) {
            port = value;
            return this;
        }

        public Builder addressMode(@Nullable AddressMode value) {
            addressMode = value;
            return this;
        }

        public Builder address(String value) {
            address = value;
            return this;
        }

        public Builder tags(List<String> value) {
            tags = value;
            return this;
        }

        public Builder meta(Map<String, String> value) {
            meta = value;
            return this;
        }

        public Builder canaryTags(List<String> value) {
            canaryTags = value;
            return this;
        }

        public Builder canaryMeta(Map<String, String> value) {
            canaryMeta = value;
            return this;
        }

        public Builder enableTagOverride(boolean value) {
            enableTagOverride = value;
            return this;
        }

        public Builder weights(@Nullable Weights value) {
            weights = value;
            return this;
        }

        public Builder taggedAddresses(Map<String, String> value) {
            taggedAddresses = value;
            return this;
        }

        public Builder readiness(@Nullable Readiness value) {
            readiness = value;
            return this;
        }

        public Builder checks(List<CheckSpec> value) {
            checks = value;
            return this;
        }

        public Builder checkRestart(@Nullable CheckRestart value) {
            checkRestart = value;
            return this;
        }

        public Builder onUpdate(@Nullable OnUpdate value) {
            onUpdate = value;
            return this;
        }

        public Builder container(String value) {
            container = value;
            return this;
        }

        public Builder canaryWeights(@Nullable Weights value) {
            canaryWeights = value;
            return this;
        }

        public Builder ipFamilies(List<IpFamily> value) {
            ipFamilies = value;
            return this;
        }

        public Builder shared(boolean value) {
            shared = value;
            return this;
        }

        public ServiceSpec build() {
            return new ServiceSpec(
                    name,
                    port,
                    addressMode,
                    address,
                    tags,
                    meta,
                    canaryTags,
                    canaryMeta,
                    enableTagOverride,
                    weights,
                    taggedAddresses,
                    readiness,
                    checks,
                    checkRestart,
                    onUpdate,
                    container,
                    canaryWeights,
                    ipFamilies,
                    shared);
        }
    }
}
