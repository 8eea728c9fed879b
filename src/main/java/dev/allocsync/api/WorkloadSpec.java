package dev.allocsync.api;

import static dev.allocsync.api.Absent.orEmpty;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@ValidationRule(
        value =
                "[has(self.allocations) && size(self.allocations) > 0, has(self.podSelector), has(self.serviceRef), has(self.ingressRef), has(self.routeRef)].filter(x, x).size() <= 1",
        message = "set at most one of allocations, podSelector, serviceRef, ingressRef and routeRef")
@ValidationRule(
        value = "!has(self.canarySelector) || has(self.podSelector)",
        message = "canarySelector needs podSelector")
public record WorkloadSpec(
        @JsonPropertyDescription("Allocations at fixed addresses.") @Size(max = 1000)
        List<AllocationSpec> allocations,

        @JsonPropertyDescription("Makes each matching Pod of the namespace an allocation.") @Nullable
        Selector podSelector,

        @JsonPropertyDescription("Which of the selected Pods are canaries.") @Nullable
        Selector canarySelector,

        @JsonPropertyDescription("Takes the allocations from a Service of the namespace.") @Nullable
        ServiceRef serviceRef,

        @JsonPropertyDescription("What each allocation offers. The pair of name and port must be unique.")
        @Size(max = 100)
        List<ServiceSpec> services,

        @JsonPropertyDescription(
                "Registers and reads with a Consul token of the workload's own, instead of the operator's.")
        @Nullable
        IdentitySpec identity,

        @JsonPropertyDescription("Consul services to offer as Services of the namespace.") @Size(max = 20)
        List<UpstreamSpec> upstreams,

        @JsonPropertyDescription("Takes the allocations from an Ingress of the namespace.") @Nullable
        IngressRef ingressRef,

        @JsonPropertyDescription("Takes the allocations from a Gateway API route of the namespace.") @Nullable
        RouteRef routeRef,

        @JsonPropertyDescription(
                "Drains the workload: every instance gets a critical check with this reason as its output.")
        @Size(max = 512)
        String maintenance,

        @JsonPropertyDescription(
                "Whether an edit is tried before it takes over. Default: safe. With immediate, none is held.")
        @Nullable
        UpdateStrategy updateStrategy) {

    static final WorkloadSpec EMPTY = builder().build();

    public WorkloadSpec {
        allocations = orEmpty(allocations);
        services = orEmpty(services);
        upstreams = orEmpty(upstreams);
        maintenance = orEmpty(maintenance);
    }

    public static Builder builder() {
        return new Builder();
    }

    public Builder toBuilder() {
        return builder()
                .allocations(allocations)
                .podSelector(podSelector)
                .canarySelector(canarySelector)
                .serviceRef(serviceRef)
                .services(services)
                .identity(identity)
                .upstreams(upstreams)
                .ingressRef(ingressRef)
                .routeRef(routeRef)
                .maintenance(maintenance)
                .updateStrategy(updateStrategy);
    }

    /** What is not set is absent. */
    public static final class Builder {
        private List<AllocationSpec> allocations = List.of();
        private @Nullable Selector podSelector;
        private @Nullable Selector canarySelector;
        private @Nullable ServiceRef serviceRef;
        private List<ServiceSpec> services = List.of();
        private @Nullable IdentitySpec identity;
        private List<UpstreamSpec> upstreams = List.of();
        private @Nullable IngressRef ingressRef;
        private @Nullable RouteRef routeRef;
        private String maintenance = "";
        private @Nullable UpdateStrategy updateStrategy;

        private Builder() {}

        public Builder allocations(List<AllocationSpec> value) {
            allocations = value;
            return this;
        }

        public Builder podSelector(@Nullable Selector value) {
            podSelector = value;
            return this;
        }

        public Builder canarySelector(@Nullable Selector value) {
            canarySelector = value;
            return this;
        }

        public Builder serviceRef(@Nullable ServiceRef value) {
            serviceRef = value;
            return this;
        }

        public Builder services(List<ServiceSpec> value) {
            services = value;
            return this;
        }

        public Builder identity(@Nullable IdentitySpec value) {
            identity = value;
            return this;
        }

        public Builder upstreams(List<UpstreamSpec> value) {
            upstreams = value;
            return this;
        }

        public Builder ingressRef(@Nullable IngressRef value) {
            ingressRef = value;
            return this;
        }

        public Builder routeRef(@Nullable RouteRef value) {
            routeRef = value;
            return this;
        }

        public Builder maintenance(String value) {
            maintenance = value;
            return this;
        }

        public Builder updateStrategy(@Nullable UpdateStrategy value) {
            updateStrategy = value;
            return this;
        }

        public WorkloadSpec build() {
            return new WorkloadSpec(
                    allocations,
                    podSelector,
                    canarySelector,
                    serviceRef,
                    services,
                    identity,
                    upstreams,
                    ingressRef,
                    routeRef,
                    maintenance,
                    updateStrategy);
        }
    }
}
