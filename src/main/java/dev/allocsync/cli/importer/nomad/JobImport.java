package dev.allocsync.cli.importer.nomad;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The workloads that register what a Nomad job did.
 *
 * @param manifests ConsulWorkloads, ready to be written
 * @param notes what could not be carried over or changes its meaning
 */
public record JobImport(List<JsonNode> manifests, List<String> notes) {
    private static final Pattern HCL = Pattern.compile("(?m)^[ \\t]*+(job|variables?|locals)\\b[^\\n:={]{0,200}\\{");
    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * @param text one job's JSON, or several
     * @param address where to list one allocation of each group; null to select Pods
     * @param namespace null to leave it to kubectl
     */
    public static JobImport of(String text, @Nullable String address, @Nullable String namespace)
            throws UnreadableFile {
        List<JsonNode> manifests = new ArrayList<>();
        Set<String> lines = new LinkedHashSet<>();
        Set<String> names = new HashSet<>();
        for (Job job : jobsIn(text)) {
            Notes notes = new Notes("", lines).in("job", job.id());
            int before = manifests.size();
            for (Job.Group group : job.taskGroups()) {
                new GroupImport(job, group, address, notes.in("group", group.name()), names)
                        .workloads()
                        .forEach((name, spec) -> manifests.add(manifest(name, namespace, spec)));
            }
            notes.add(
                    manifests.size() == before
                            ? "has no service to carry over"
                            : "instances and checks get new IDs, and the meta external-source becomes \"kubernetes\"");
        }
        return new JobImport(manifests, List.copyOf(lines));
    }

    private static List<Job> jobsIn(String text) throws UnreadableFile {
        if (HCL.matcher(text).find()) {
            throw new UnreadableFile("is HCL, and only Nomad can tell what that means; " + Job.HOW_TO_GET_JSON);
        }
        List<Job> jobs = new ArrayList<>();
        for (Document document : Document.parse(text)) {
            jobs.add(Job.of(document));
        }
        if (jobs.isEmpty()) {
            throw new UnreadableFile("is empty; " + Job.HOW_TO_GET_JSON);
        }
        return jobs;
    }

    private static JsonNode manifest(String name, @Nullable String namespace, WorkloadSpec spec) {
        ObjectNode manifest = JSON.createObjectNode()
                .put("apiVersion", HasMetadata.getApiVersion(ConsulWorkload.class))
                .put("kind", HasMetadata.getKind(ConsulWorkload.class));
        ObjectNode metadata = manifest.putObject("metadata").put("name", name);
        if (namespace != null) {
            metadata.put("namespace", namespace);
        }
        return manifest.set("spec", JSON.valueToTree(spec));
    }
}
