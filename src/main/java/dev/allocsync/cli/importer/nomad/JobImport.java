package dev.allocsync.cli.importer.nomad;

import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Notes;
import org.jspecify.annotations.Nullable;

/** Turns Nomad's jobs into the workloads that register the same services. */
public final class JobImport {
    public static final String HOW_TO_GET_JSON =
            "run `nomad job run -output FILE > job.json` or `nomad job inspect JOB > job.json`, and import that";

    private final @Nullable String address;
    private final Manifests manifests;
    private final Notes notes;

    /** @param address where to list one allocation of each group; null to select Pods */
    public JobImport(@Nullable String address, Manifests manifests, Notes notes) {
        this.address = address;
        this.manifests = manifests;
        this.notes = notes;
    }

    /** Returns false if the document is not meant to be a job. */
    public boolean read(Document document) throws UnreadableFile {
        if (!Job.isMeant(document.tree())) {
            return false;
        }
        Job job = Job.of(document);
        Notes ofJob = notes.in("job", job.id());
        int before = manifests.size();
        for (Job.Group group : job.taskGroups()) {
            new GroupImport(job, group, address, ofJob.in("group", group.name()), manifests).addWorkloads();
        }
        ofJob.add(
                manifests.size() == before
                        ? "has no service to carry over"
                        : "instances and checks get new IDs, and the meta external-source becomes \"kubernetes\"");
        return true;
    }
}
