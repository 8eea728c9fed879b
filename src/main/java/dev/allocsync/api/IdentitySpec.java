package dev.allocsync.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;

@JsonIgnoreProperties(ignoreUnknown = true)
public record IdentitySpec(
        @JsonPropertyDescription("A ServiceAccount of the namespace, annotated with allocsync.dev/allow: identity.")
        @Required
        @Size(max = 253)
        @Pattern(Formats.DNS_SUBDOMAIN)
        String serviceAccountName) {

    /** The form of a ServiceAccount's name, with its length. */
    public static final String NAME = "(?=.{1,253}$)" + Formats.DNS_SUBDOMAIN;
}
