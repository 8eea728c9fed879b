package dev.allocsync.consul;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One of the {@code Ports} that a service can have from Consul 1.22 on, in place of its {@code Port}. */
public record PortJson(int port, @JsonProperty("Default") boolean isDefault) {
    /** The port of a service, for a consumer that names none. */
    static int defaultOf(int port, @Nullable List<PortJson> ports) {
        return ports == null
                ? port
                : ports.stream()
                        .filter(PortJson::isDefault)
                        .map(PortJson::port)
                        .findFirst()
                        .orElse(port);
    }
}
