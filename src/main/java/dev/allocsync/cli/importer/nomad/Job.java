package dev.allocsync.cli.importer.nomad;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The parts of Nomad's job JSON that bear on Consul. An absent text, list or map is empty; durations are nanoseconds. */
record Job(
        String id,
        String name,
        String namespace,
        String parentId,
        String region,
        List<String> datacenters,
        String nodePool,
        List<Constraint> constraints,
        Map<String, String> meta,
        String consulNamespace,
        List<Group> taskGroups) {

    private static final ObjectMapper READER = reader();

    record Group(
            String name,
            @Nullable Integer count,
            List<Constraint> constraints,
            Map<String, String> meta,
            List<Network> networks,
            List<Service> services,
            List<Task> tasks,
            long shutdownDelay,
            @Nullable Consul consul) {}

    record Task(
            String name,
            String driver,
            Map<String, JsonNode> config,
            List<Constraint> constraints,
            Map<String, String> meta,
            Map<String, String> env,
            List<Template> templates,
            @Nullable Resources resources,
            List<Service> services,
            long shutdownDelay,
            @Nullable Consul consul) {}

    record Consul(String namespace, String partition) {}

    record Constraint(
            @JsonProperty("LTarget") String attribute,
            String operand,
            @JsonProperty("RTarget") String value) {}

    /** @param envvars whether what it renders becomes part of the task's environment */
    record Template(String embeddedTmpl, String leftDelim, boolean envvars) {}

    record Resources(
            @Nullable Integer cpu,
            @Nullable Integer cores,
            @Nullable Integer memoryMb,
            @Nullable Integer memoryMaxMb,
            List<Network> networks) {
        static final Resources UNSET = new Resources(null, null, null, null, List.of());
    }

    record Network(List<Port> reservedPorts, List<Port> dynamicPorts) {}

    record Port(String label, int value, int to, String hostNetwork) {}

    /** @param others whatever a later Nomad adds, so that it can be named */
    record Service(
            String name,
            String portLabel,
            String addressMode,
            String address,
            List<String> tags,
            List<String> canaryTags,
            Map<String, String> meta,
            Map<String, String> canaryMeta,
            Map<String, String> taggedAddresses,
            boolean enableTagOverride,
            ServiceSpec.@Nullable Weights weights,
            List<Check> checks,
            @Nullable Restart checkRestart,
            @Nullable Connect connect,
            String taskName,
            String onUpdate,
            String provider,
            @JsonAnySetter Map<String, JsonNode> others) {}

    record Connect(@Nullable JsonNode gateway, @Nullable Sidecar sidecarService) {}

    record Sidecar(@Nullable Proxy proxy) {}

    record Proxy(List<Upstream> upstreams) {}

    record Upstream(String destinationName, int localBindPort) {}

    record Check(
            String name,
            String type,
            long interval,
            long timeout,
            String portLabel,
            String addressMode,
            String initialStatus,
            String notes,
            String onUpdate,
            int successBeforePassing,
            int failuresBeforeWarning,
            int failuresBeforeCritical,
            String protocol,
            String path,
            String method,
            Map<String, List<String>> header,
            String body,
            boolean tlsSkipVerify,
            String tlsServerName,
            String grpcService,
            boolean grpcUseTls,
            String command,
            List<String> args,
            String taskName,
            @Nullable Restart checkRestart,
            @JsonAnySetter Map<String, JsonNode> others) {}

    record Restart(int limit, @Nullable Long grace, boolean ignoreWarnings) {}

    Job {
        id = id.isEmpty() ? name : id;
        name = name.isEmpty() ? id : name;
    }

    /** One of Consul's services may have the ID {@code job}. */
    static boolean isMeant(JsonNode tree) {
        return tree.propertyStream()
                .anyMatch(pair -> pair.getKey().equalsIgnoreCase("TaskGroups")
                        || (pair.getKey().equalsIgnoreCase("Job")
                                && !pair.getValue().has("Service")));
    }

    /** The CLI wraps a job in {@code Job}; the HTTP API does not. */
    static Job of(Document document) throws UnreadableFile {
        JsonNode tree = document.tree()
                .propertyStream()
                .filter(pair -> pair.getKey().equalsIgnoreCase("Job"))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(document.tree());
        try {
            Job job = tree.isObject() ? READER.treeToValue(tree, Job.class) : null;
            if (job == null || job.name().isEmpty() || job.taskGroups().isEmpty()) {
                throw new UnreadableFile(
                        document.line(), "is not a Nomad job with an ID and TaskGroups; " + JobImport.HOW_TO_GET_JSON);
            }
            return job;
        } catch (JsonProcessingException e) {
            throw new UnreadableFile(document.line(), misfit(e));
        }
    }

    private static String misfit(JsonProcessingException failure) {
        if (!(failure instanceof JsonMappingException mapping)) {
            return failure.getOriginalMessage();
        }
        String field = mapping.getPath().stream()
                .map(step -> step.getFieldName() == null ? "[" + step.getIndex() + "]" : "." + step.getFieldName())
                .collect(joining());
        Class<?> wanted = failure instanceof MismatchedInputException mismatch ? mismatch.getTargetType() : null;
        boolean duration = wanted == long.class || wanted == Long.class;
        return "Job" + field
                + (duration ? ": must be a whole number of nanoseconds; " : ": is not what Nomad writes there; ")
                + JobImport.HOW_TO_GET_JSON;
    }

    private static ObjectMapper reader() {
        JsonMapper.Builder reader = JsonMapper.builder()
                .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_PROPERTIES)
                .propertyNamingStrategy(PropertyNamingStrategies.UPPER_CAMEL_CASE)
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
        for (Class<?> type : List.of(String.class, List.class, Map.class)) {
            reader.withConfigOverride(
                    type,
                    override -> override.setSetterInfo(JsonSetter.Value.forValueNulls(Nulls.AS_EMPTY, Nulls.SKIP)));
        }
        return reader.build();
    }
}
