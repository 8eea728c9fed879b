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
public record CheckSpec(
        @JsonPropertyDescription("Free text, unique in the service. Default: a name made from the type.")
        @Size(max = 512)
        String name,

        @JsonPropertyDescription("What kind of probe to run. script is for Pods only.") @Required
        Type type,

        @JsonPropertyDescription("Time between probes, as a Go duration of at least 100ms. Default: 10s.")
        @Size(max = 32)
        @Pattern(Formats.DURATION)
        String interval,

        @JsonPropertyDescription("How long a probe may take, at least 100ms. Default: 2s.")
        @Size(max = 32)
        @Pattern(Formats.DURATION)
        String timeout,

        @JsonPropertyDescription("A port label or a number. Default: the service's port.") @Nullable
        IntOrString port,

        @JsonPropertyDescription(
                "Which network to probe. Default: the service's address, else the host network if it has the port label, else the advertised one.")
        @Nullable
        AddressMode addressMode,

        @JsonPropertyDescription(
                "The status until the first result. Default: that of the check it replaces, else critical.")
        @Nullable
        Status initialStatus,

        @JsonPropertyDescription(
                "What the readiness gate and the Healthy condition accept of this check. Default: requireHealthy.")
        @Nullable
        OnUpdate onUpdate,

        @JsonPropertyDescription("Successes in a row before the check passes.") @Min(0) @Max(100000)
        int successBeforePassing,

        @JsonPropertyDescription("Failures in a row before the check warns. Default: no warning stage.")
        @Min(0)
        @Max(100000)
        int failuresBeforeWarning,

        @JsonPropertyDescription("Failures in a row before the check is critical.") @Min(0) @Max(100000)
        int failuresBeforeCritical,

        @JsonPropertyDescription("http: the scheme. Default: http.") @Nullable
        Protocol protocol,

        @JsonPropertyDescription("http: the path, with a query if need be. Default: /.")
        @Size(max = 2048)
        @Pattern(Formats.ONE_LINE)
        String path,

        @JsonPropertyDescription("http: the method. Default: GET.") @Size(max = 32) @Pattern("^[A-Za-z_-]*$")
        String method,

        @JsonPropertyDescription("http: request headers, Host included, each with a list of values.") @Size(max = 32)
        Map<String, List<String>> header,

        @JsonPropertyDescription("http: the request body.") @Size(max = 16384)
        String body,

        @JsonPropertyDescription("https and grpc: accept any certificate.")
        boolean tlsSkipVerify,

        @JsonPropertyDescription("https and grpc: the name to ask for and to verify.")
        @Size(max = 253)
        @Pattern("^[A-Za-z0-9_.-]*$")
        String tlsServerName,

        @JsonPropertyDescription("grpc: the service to ask about. Default: the whole server.")
        @Size(max = 512)
        @Pattern(Formats.ONE_LINE)
        String grpcService,

        @JsonPropertyDescription("grpc: connect with TLS.") boolean grpcUseTLS,

        @JsonPropertyDescription(
                "script: the program to run in the container. Exit 0 passes, 1 warns, the rest is critical.")
        @Size(max = 2048)
        String command,

        @JsonPropertyDescription("script: the program's arguments.") @Size(max = 64)
        List<@Size(max = 8192) String> args,

        @JsonPropertyDescription("script: where to run. Default: the service's container, else the Pod's default one.")
        @Size(max = 63)
        @Pattern(Formats.DNS_LABEL)
        String container,

        @JsonPropertyDescription("Evict the Pod when this check keeps failing.") @Nullable
        CheckRestart checkRestart,

        @JsonPropertyDescription("http: follow no redirect, so that one is critical.")
        boolean disableRedirects,

        @JsonPropertyDescription("Text for people, which Consul shows beside the check.") @Size(max = 2048)
        String notes,

        @JsonPropertyDescription(
                "http: request headers whose values come from Secrets. Needs the feature secrets, and follows no redirect.")
        @Size(max = 8)
        Map<String, SecretKeyRef> headerFrom,

        @JsonPropertyDescription(
                "The instance has this tag while the check passes. The check then never affects health.")
        @Size(max = 255)
        String setsTag) {

    public CheckSpec {
        name = orEmpty(name);
        interval = orEmpty(interval);
        timeout = orEmpty(timeout);
        path = orEmpty(path);
        method = orEmpty(method);
        header = orEmpty(header);
        body = orEmpty(body);
        tlsServerName = orEmpty(tlsServerName);
        grpcService = orEmpty(grpcService);
        command = orEmpty(command);
        args = orEmpty(args);
        container = orEmpty(container);
        notes = orEmpty(notes);
        headerFrom = orEmpty(headerFrom);
        setsTag = orEmpty(setsTag);
    }

    public enum Type {
        @JsonProperty("http")
        HTTP,
        @JsonProperty("tcp")
        TCP,
        @JsonProperty("grpc")
        GRPC,
        @JsonProperty("script")
        SCRIPT;

        /** Whether it runs a command in the Pod. Any other check probes a port. */
        public boolean runsInPod() {
            return switch (this) {
                case HTTP, TCP, GRPC -> false;
                case SCRIPT -> true;
            };
        }
    }

    public enum Status {
        @JsonProperty("passing")
        PASSING,
        @JsonProperty("warning")
        WARNING,
        @JsonProperty("critical")
        CRITICAL
    }

    public enum Protocol {
        @JsonProperty("http")
        HTTP,
        @JsonProperty("https")
        HTTPS
    }

    public static Builder builder(Type type) {
        return new Builder(type);
    }

    public Builder toBuilder() {
        return builder(type)
                .name(name)
                .interval(interval)
                .timeout(timeout)
                .port(port)
                .addressMode(addressMode)
                .initialStatus(initialStatus)
                .onUpdate(onUpdate)
                .successBeforePassing(successBeforePassing)
                .failuresBeforeWarning(failuresBeforeWarning)
                .failuresBeforeCritical(failuresBeforeCritical)
                .protocol(protocol)
                .path(path)
                .method(method)
                .header(header)
                .body(body)
                .tlsSkipVerify(tlsSkipVerify)
                .tlsServerName(tlsServerName)
                .grpcService(grpcService)
                .grpcUseTLS(grpcUseTLS)
                .command(command)
                .args(args)
                .container(container)
                .checkRestart(checkRestart)
                .disableRedirects(disableRedirects)
                .notes(notes)
                .headerFrom(headerFrom)
                .setsTag(setsTag);
    }

    /** What is not set is absent. */
    public static final class Builder {
        private String name = "";
        private final Type type;
        private String interval = "";
        private String timeout = "";
        private @Nullable IntOrString port;
        private @Nullable AddressMode addressMode;
        private @Nullable Status initialStatus;
        private @Nullable OnUpdate onUpdate;
        private int successBeforePassing;
        private int failuresBeforeWarning;
        private int failuresBeforeCritical;
        private @Nullable Protocol protocol;
        private String path = "";
        private String method = "";
        private Map<String, List<String>> header = Map.of();
        private String body = "";
        private boolean tlsSkipVerify;
        private String tlsServerName = "";
        private String grpcService = "";
        private boolean grpcUseTLS;
        private String command = "";
        private List<String> args = List.of();
        private String container = "";
        private @Nullable CheckRestart checkRestart;
        private boolean disableRedirects;
        private String notes = "";
        private Map<String, SecretKeyRef> headerFrom = Map.of();
        private String setsTag = "";

        private Builder(Type type) {
            this.type = type;
        }

        public Builder name(String value) {
            name = value;
            return this;
        }

        public Builder interval(String value) {
            interval = value;
            return this;
        }

        public Builder timeout(String value) {
            timeout = value;
            return this;
        }

        public Builder port(@Nullable IntOrString value) {
            port = value;
            return this;
        }

        public Builder addressMode(@Nullable AddressMode value) {
            addressMode = value;
            return this;
        }

        public Builder initialStatus(@Nullable Status value) {
            initialStatus = value;
            return this;
        }

        public Builder onUpdate(@Nullable OnUpdate value) {
            onUpdate = value;
            return this;
        }

        public Builder successBeforePassing(int value) {
            successBeforePassing = value;
            return this;
        }

        public Builder failuresBeforeWarning(int value) {
            failuresBeforeWarning = value;
            return this;
        }

        public Builder failuresBeforeCritical(int value) {
            failuresBeforeCritical = value;
            return this;
        }

        public Builder protocol(@Nullable Protocol value) {
            protocol = value;
            return this;
        }

        public Builder path(String value) {
            path = value;
            return this;
        }

        public Builder method(String value) {
            method = value;
            return this;
        }

        public Builder header(Map<String, List<String>> value) {
            header = value;
            return this;
        }

        public Builder body(String value) {
            body = value;
            return this;
        }

        public Builder tlsSkipVerify(boolean value) {
            tlsSkipVerify = value;
            return this;
        }

        public Builder tlsServerName(String value) {
            tlsServerName = value;
            return this;
        }

        public Builder grpcService(String value) {
            grpcService = value;
            return this;
        }

        public Builder grpcUseTLS(boolean value) {
            grpcUseTLS = value;
            return this;
        }

        public Builder command(String value) {
            command = value;
            return this;
        }

        public Builder args(List<String> value) {
            args = value;
            return this;
        }

        public Builder container(String value) {
            container = value;
            return this;
        }

        public Builder checkRestart(@Nullable CheckRestart value) {
            checkRestart = value;
            return this;
        }

        public Builder disableRedirects(boolean value) {
            disableRedirects = value;
            return this;
        }

        public Builder notes(String value) {
            notes = value;
            return this;
        }

        public Builder headerFrom(Map<String, SecretKeyRef> value) {
            headerFrom = value;
            return this;
        }

        public Builder setsTag(String value) {
            setsTag = value;
            return this;
        }

        public CheckSpec build() {
            return new CheckSpec(
                    name,
                    type,
                    interval,
                    timeout,
                    port,
                    addressMode,
                    initialStatus,
                    onUpdate,
                    successBeforePassing,
                    failuresBeforeWarning,
                    failuresBeforeCritical,
                    protocol,
                    path,
                    method,
                    header,
                    body,
                    tlsSkipVerify,
                    tlsServerName,
                    grpcService,
                    grpcUseTLS,
                    command,
                    args,
                    container,
                    checkRestart,
                    disableRedirects,
                    notes,
                    headerFrom,
                    setsTag);
        }
    }
}
