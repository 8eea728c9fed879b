package dev.allocsync.api;

import static dev.allocsync.api.Absent.orEmpty;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record WorkloadStatus(
        @JsonPropertyDescription(
                "The generation that this status describes; -1 until the operator has seen the workload.")
        @Default("-1")
        @Min(-1)
        @Max(9007199254740991L)
        long observedGeneration,

        @JsonPropertyDescription("Ready and Healthy, and while not Ready one of Reconciling and Stalled.")
        @Size(max = 8)
        List<Condition> conditions,

        @JsonPropertyDescription("The message of Ready, or that of Healthy while Ready is true and has nothing to add.")
        @Size(max = 1024)
        String message,

        @JsonPropertyDescription("How many allocations the workload has.") @Min(0) @Max(Integer.MAX_VALUE)
        int allocations,

        @JsonPropertyDescription("How many instances Consul holds.") @Min(0) @Max(Integer.MAX_VALUE)
        int instances,

        @JsonPropertyDescription("How many instances pass every check.") @Min(0) @Max(Integer.MAX_VALUE)
        int passing,

        @JsonPropertyDescription("How many checks the operator keeps on those instances.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        int checks,

        @JsonPropertyDescription("The counts by service name, for as many names as fit.") @Size(max = 100)
        List<ServiceCounts> services,

        @JsonPropertyDescription("The counts of each upstream that has been read.") @Size(max = 20)
        List<UpstreamCounts> upstreams,

        @JsonPropertyDescription("Checks that do not pass, the oldest first, for as many as fit.")
        @Size(max = WorkloadStatus.MAX_FAILING)
        List<Failing> failing,

        @JsonPropertyDescription(
                "The last spec that was put in force. It stays in force while a newer one is invalid or held.")
        @Nullable
        Applied applied) {

    public static final int MAX_FAILING = 20;

    static final WorkloadStatus UNSEEN =
            new WorkloadStatus(-1, List.of(), "", 0, 0, 0, 0, List.of(), List.of(), List.of(), null);

    public WorkloadStatus {
        conditions = orEmpty(conditions);
        message = orEmpty(message);
        services = orEmpty(services);
        upstreams = orEmpty(upstreams);
        failing = orEmpty(failing);
    }

    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Applied(
            @JsonPropertyDescription("The spec as JSON, compressed with gzip, in base64.") @Size(max = Applied.MAX_SPEC)
            String spec,

            @JsonPropertyDescription("The generation that is held, if one is.") @Min(0) @Max(9007199254740991L)
            long heldGeneration,

            @JsonPropertyDescription(
                    "For each service and setsTag of that generation, how many allocations passed when it came.")
            @Size(max = 1700)
            Map<String, @Min(0) @Max(Integer.MAX_VALUE) Integer> passedBefore,

            @JsonPropertyDescription(
                    "The held spec in the same form, once it serves. A further edit then starts from it.")
            @Size(max = Applied.MAX_SPEC)
            String servingSpec,

            @JsonPropertyDescription("The service names that the workload holds against other namespaces.")
            @Size(max = Applied.MAX_NAMES)
            @JsonInclude(JsonInclude.Include.NON_EMPTY)
            List<@Size(max = 255) String> names) {

        /** Those of two specs, while an edit is held. */
        public static final int MAX_NAMES = 200;

        public static final int MAX_SPEC = 128 * 1024;

        public Applied {
            spec = orEmpty(spec);
            passedBefore = orEmpty(passedBefore);
            servingSpec = orEmpty(servingSpec);
            names = orEmpty(names);
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Failing(
            @JsonPropertyDescription("The name of the allocation.") @Size(max = 512)
            String allocation,

            @JsonPropertyDescription("The service's name in Consul.") @Size(max = 255)
            String service,

            @JsonPropertyDescription("The name of the check.") @Size(max = 512)
            String check,

            @JsonPropertyDescription("warning or critical.") @Size(max = 16)
            String status,

            @JsonPropertyDescription("When the check took this status, in RFC 3339.") @Size(max = 40)
            String since,

            @JsonPropertyDescription("Why it does not pass. It holds no response body and no script output.")
            @Size(max = 256)
            String cause) {

        public Failing {
            allocation = orEmpty(allocation);
            service = orEmpty(service);
            check = orEmpty(check);
            status = orEmpty(status);
            since = orEmpty(since);
            cause = orEmpty(cause);
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record UpstreamCounts(
            @JsonPropertyDescription("The name of its Service.") @Required @Size(max = 63)
            String name,

            @JsonPropertyDescription("How many endpoints the Service has.") @Min(0) @Max(Integer.MAX_VALUE)
            int endpoints,

            @JsonPropertyDescription(
                    "How many passing instances cannot be endpoints: those with a host name, a loopback or link-local address, or no port.")
            @Min(0)
            @Max(Integer.MAX_VALUE)
            int skipped,

            @JsonPropertyDescription("Whether no instance passes, so that the endpoints are those in warning.")
            @JsonInclude(JsonInclude.Include.NON_DEFAULT)
            boolean warning) {

        /** In the words of the metric and of the command {@code status}. */
        public String state() {
            return endpoints == 0 ? "empty" : warning ? "warning" : "passing";
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record ServiceCounts(
            @JsonPropertyDescription("The name in Consul.") @Required @Size(max = 255)
            String name,

            @JsonPropertyDescription("How many allocations offer it.") @Min(0) @Max(Integer.MAX_VALUE)
            int allocations,

            @JsonPropertyDescription("How many instances Consul holds.") @Min(0) @Max(Integer.MAX_VALUE)
            int instances,

            @JsonPropertyDescription("How many instances pass every check.") @Min(0) @Max(Integer.MAX_VALUE)
            int passing,

            @JsonPropertyDescription("How many checks the operator keeps on them.") @Min(0) @Max(Integer.MAX_VALUE)
            int checks) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Condition(
            @JsonPropertyDescription("Ready, Healthy, Reconciling or Stalled.") @Required @Size(max = 64)
            String type,

            @JsonPropertyDescription("True, False or Unknown.")
            @Required
            @Size(max = 7)
            @Pattern("^(True|False|Unknown)$")
            String status,

            @JsonPropertyDescription("The cause, in one word for programs.") @Size(max = 64)
            String reason,

            @JsonPropertyDescription("The cause, and what to do about it.") @Size(max = 1024)
            String message,

            @JsonPropertyDescription("The generation that this condition describes.") @Min(-1) @Max(9007199254740991L)
            long observedGeneration,

            @JsonPropertyDescription("When the status last changed, in RFC 3339.") @Size(max = 40)
            String lastTransitionTime) {

        public Condition {
            reason = orEmpty(reason);
            message = orEmpty(message);
            lastTransitionTime = orEmpty(lastTransitionTime);
        }
    }
}
