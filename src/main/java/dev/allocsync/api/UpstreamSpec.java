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
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record UpstreamSpec(
        @JsonPropertyDescription("The service's name in Consul.")
        @Required
        @Size(max = 256)
        @Pattern(Formats.CONSUL_SERVICE)
        String service,

        @JsonPropertyDescription("Takes only the instances that have this tag.")
        @Size(max = 256)
        @Pattern(Formats.ONE_LINE)
        String tag,

        @JsonPropertyDescription("Where to look. Default: the datacenter of the operator's Consul.")
        @Size(max = 64)
        @Pattern(Formats.CONSUL_NAME)
        String datacenter,

        @JsonPropertyDescription("The name of the Service to create. Default: the name in Consul, in lower case.")
        @Size(max = 63)
        @Pattern(Formats.SERVICE_NAME)
        String name,

        @JsonPropertyDescription("The Service's port. Each instance keeps its own. Default: 80.")
        @Min(1)
        @Max(65535)
        @Nullable
        Integer port) {

    public UpstreamSpec {
        tag = orEmpty(tag);
        datacenter = orEmpty(datacenter);
        name = orEmpty(name);
    }
}
