package dev.allocsync.upstream;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.model.Text;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Tells once of each upstream of one workload that becomes empty. It belongs to the workload's importer. */
final class EmptyUpstreams {
    private final Consumer<String> tell;

    /** By the name of the Service. */
    private final Map<String, Upstream.Query> empty = new HashMap<>();

    /** What the status has as empty, a former leader has told. */
    EmptyUpstreams(ConsulWorkload workload, BiConsumer<WorkloadKey, String> onEmpty) {
        WorkloadKey key = WorkloadKey.of(workload);
        tell = why -> onEmpty.accept(key, why);
        WorkloadStatus status = workload.getStatus();
        if (status.observedGeneration() == workload.getMetadata().getGeneration()) {
            Upstream.listedIn(workload.getSpec()).valid().stream()
                    .filter(upstream -> status.upstreams().stream()
                            .anyMatch(counts -> counts.name().equals(upstream.name()) && counts.endpoints() == 0))
                    .forEach(upstream -> empty.put(upstream.name(), upstream.query()));
        }
    }

    void note(Upstream upstream, Endpoints endpoints) {
        if (!endpoints.byGroup().isEmpty()) {
            empty.remove(upstream.name());
        } else if (!upstream.query().equals(empty.put(upstream.name(), upstream.query()))) {
            tell.accept(upstream.field() + ": the Service " + Text.quote(upstream.name()) + " has no endpoint: "
                    + upstream.whyEmpty(endpoints.skipped()));
        }
    }

    void retain(Set<String> names) {
        empty.keySet().retainAll(names);
    }
}
