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
public record ServiceRef(
        @JsonPropertyDescription("The Service's name.") @Required @Size(max = 63) @Pattern(Formats.DNS_LABEL)
        String name,

        @JsonPropertyDescription("Which of its addresses to register. Default: endpoints.") @Nullable
        Expose expose,

        @JsonPropertyDescription("With expose: nodePort, which address of a node to register. Default: externalFirst.")
        @Nullable
        NodeAddress nodeAddress) {

    public enum NodeAddress {
        @JsonProperty("externalFirst")
        EXTERNAL_FIRST,
        @JsonProperty("external")
        EXTERNAL,
        @JsonProperty("internal")
        INTERNAL
    }

    public enum Expose {
        @JsonProperty("endpoints")
        ENDPOINTS,
        @JsonProperty("nodePort")
        NODE_PORT,
        @JsonProperty("loadBalancer")
        LOAD_BALANCER,
        @JsonProperty("clusterIP")
        CLUSTER_IP
    }
}
