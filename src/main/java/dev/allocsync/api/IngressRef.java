package dev.allocsync.api;

import static dev.allocsync.api.Absent.orEmpty;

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
public record IngressRef(
        @JsonPropertyDescription("The Ingress's name.") @Required @Size(max = 253) @Pattern(Formats.DNS_SUBDOMAIN)
        String name,

        @JsonPropertyDescription("Register the addresses in its status, or its rules' hosts. Default: loadBalancer.")
        @Nullable
        Expose expose,

        @JsonPropertyDescription("Count only the rules that send the path / to this Service. Default: all rules.")
        @Size(max = 63)
        @Pattern(Formats.DNS_LABEL)
        String service) {

    public IngressRef {
        service = orEmpty(service);
    }

    public enum Expose {
        @JsonProperty("loadBalancer")
        LOAD_BALANCER,
        @JsonProperty("host")
        HOST
    }
}
