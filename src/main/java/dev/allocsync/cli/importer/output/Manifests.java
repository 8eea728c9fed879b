package dev.allocsync.cli.importer.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The workloads of one import, each under a name of its own. */
public final class Manifests {
    /** Text that a workload would take for a variable or an escape. */
    private static final Pattern NEEDS_ESCAPE = Pattern.compile("(?<=\\$)\\$\\(|\\$\\((?=[a-z]+\\.)");

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Set<String> names = new HashSet<>();
    private final Map<String, WorkloadSpec> specs = new LinkedHashMap<>();
    private final SecretHeaders secretHeaders = new SecretHeaders();

    /** The text as it must be written in a field that has variables. */
    public static String literal(String text) {
        return NEEDS_ESCAPE.matcher(text).replaceAll(Matcher.quoteReplacement("$$("));
    }

    /** As the API server stores it, in bytes of JSON. */
    public static int sizeOf(WorkloadSpec spec) {
        return JSON.valueToTree(spec).toString().getBytes(UTF_8).length;
    }

    /** A legal name like this one, that no other workload has. */
    public String claim(String name) {
        return Names.claim(name, Names.LABEL_LENGTH, names);
    }

    /** @param name from {@link #claim} */
    public void add(String name, WorkloadSpec spec) {
        specs.put(name, spec);
    }

    public SecretHeaders secretHeaders() {
        return secretHeaders;
    }

    public int size() {
        return specs.size();
    }

    /** @param namespace null to leave it to kubectl */
    public List<JsonNode> trees(@Nullable String namespace) {
        List<JsonNode> manifests = new ArrayList<>();
        specs.forEach((name, spec) -> {
            ObjectNode manifest = JSON.createObjectNode()
                    .put("apiVersion", HasMetadata.getApiVersion(ConsulWorkload.class))
                    .put("kind", HasMetadata.getKind(ConsulWorkload.class));
            ObjectNode metadata = manifest.putObject("metadata").put("name", name);
            if (namespace != null) {
                metadata.put("namespace", namespace);
            }
            manifests.add(manifest.set("spec", JSON.valueToTree(spec)));
        });
        return manifests;
    }
}
