package dev.allocsync.api;

import static dev.allocsync.api.Absent.orEmpty;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;

@JsonIgnoreProperties(ignoreUnknown = true)
public record SecretKeyRef(
        @JsonPropertyDescription("A Secret of the namespace, annotated with allocsync.dev/allow: checks.")
        @Required
        @Size(max = 253)
        @Pattern(Formats.DNS_SUBDOMAIN)
        String secret,

        @JsonPropertyDescription("The key that holds the header's whole value.")
        @Required
        @Size(max = 253)
        @Pattern("^[A-Za-z0-9_.-]+$")
        String key) {

    public SecretKeyRef {
        secret = orEmpty(secret);
        key = orEmpty(key);
    }
}
