package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import org.jspecify.annotations.Nullable;

/** Counts a document while it is read, and gives up on a workload as soon as no API server would take it. */
final class DocumentSize {
    /** The API server's limit on a request. Below it, the workload is judged like any other. */
    private static final int MAX_REQUEST = 3 * 1024 * 1024;

    private final int line;
    private @Nullable JsonNode first;
    private long bytes;

    DocumentSize(int line) {
        this.line = line;
    }

    /** Call it before the mapping is filled. The first one is the manifest. */
    void noteMapping(JsonNode mapping) {
        first = first == null ? mapping : first;
    }

    /** Counts a key or a value. */
    void add(int characters) throws UnreadableFile {
        bytes += characters + 1;
        if (bytes > MAX_REQUEST && first != null && first.path("kind").asText().equals("ConsulWorkload")) {
            throw new UnreadableFile(
                    line,
                    "holds a workload that is larger than the 1.5 MiB that Kubernetes stores; split the workload");
        }
    }
}
