package dev.allocsync.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record RouteRef(
        @JsonPropertyDescription("The route's name.") @Required @Size(max = 253) @Pattern(Formats.DNS_SUBDOMAIN)
        String name,

        @JsonPropertyDescription("The route's kind. Default: HTTPRoute.") @Nullable
        Kind kind,

        @JsonPropertyDescription("Register its Gateways' addresses, or its host names. Default: loadBalancer.")
        IngressRef.@Nullable Expose expose) {

    public enum Kind {
        @JsonProperty("HTTPRoute")
        HTTP_ROUTE,
        @JsonProperty("GRPCRoute")
        GRPC_ROUTE
    }
}
