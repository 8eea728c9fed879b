package dev.allocsync.cli.status;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.controller.annotations.AnnotationParser;
import dev.allocsync.controller.annotations.Judgement;
import dev.allocsync.controller.annotations.OwnedWorkloads;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.Event;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the annotated Services that the operator refuses. They have no workload to say so, and their Events expire, so
 * it judges them again with the operator's own code.
 */
final class RefusedServices {
    private static final String CHECKS_UNUSED =
            "allocsync.dev/checks: is not in force; see whether the operator runs, and has an explicit ALLOCSYNC_CHECK_TARGETS";

    private final ClusterReader cluster;
    private final AnnotationParser parser;
    private final Consumer<String> warn;

    RefusedServices(ClusterReader cluster, AnnotationParser parser, Consumer<String> warn) {
        this.cluster = cluster;
        this.parser = parser;
        this.warn = warn;
    }

    /**
     * @param name null for all
     * @param isKnownToBeOn whether the user has said that the install follows annotations
     */
    List<StatusReport.RefusedService> find(
            @Nullable String name, List<ConsulWorkload> workloads, boolean isKnownToBeOn) {
        Map<WorkloadKey, ConsulWorkload> byKey = Maps.uniqueIndex(workloads, WorkloadKey::of);
        List<StatusReport.RefusedService> refused = new ArrayList<>();
        boolean isOn = isKnownToBeOn || workloads.stream().anyMatch(OwnedWorkloads::isOwned);
        for (Map.Entry<WorkloadKey, ClusterReader.Service> pair :
                cluster.services().entrySet()) {
            WorkloadKey key = pair.getKey();
            if (name != null && !name.equals(key.name())) {
                continue;
            }
            Judgement judgement = parser.judge(key.namespace(), pair.getValue().view(), List.of(), byKey.get(key));
            if (judgement instanceof Judgement.Refused refusal) {
                refused.add(row(key, refusal.reason(), refusal.message()));
                isOn = isOn || cluster.lastWarningAbout(pair.getValue().view()).isPresent();
            } else if (judgement instanceof Judgement.Synced && !byKey.containsKey(key)) {
                // The cause lies in a setting of the install, or in a rule of the API server.
                Optional<Event> warning =
                        cluster.lastWarningAbout(pair.getValue().view());
                warning.ifPresent(event -> refused.add(row(key, event.getReason(), event.getMessage())));
                isOn |= warning.isPresent();
            } else if (judgement instanceof Judgement.Synced synced
                    && !checksOf(synced.spec())
                            .equals(checksOf(requireNonNull(byKey.get(key)).getSpec()))) {
                refused.add(cluster.lastWarningAbout(pair.getValue().view())
                        .map(event -> row(key, event.getReason(), event.getMessage()))
                        .orElseGet(() -> row(key, "InvalidAnnotation", CHECKS_UNUSED)));
            }
        }
        if (isOn || refused.isEmpty()) {
            return refused;
        }
        // The annotations may be meant for consul-k8s.
        warn.accept("nothing shows whether the install follows annotations. If it does, it refuses the Service "
                + refused.get(0).namespace() + "/" + refused.get(0).name()
                + (refused.size() > 1 ? " and " + (refused.size() - 1) + " more" : "")
                + "; --features annotations shows why");
        return List.of();
    }

    /** The rest of a spec depends on settings that the user need not give. */
    private static List<CheckSpec> checksOf(WorkloadSpec spec) {
        return spec.services().stream()
                .flatMap(service -> service.checks().stream())
                .toList();
    }

    private static StatusReport.RefusedService row(WorkloadKey key, String reason, String message) {
        return new StatusReport.RefusedService(key.namespace(), key.name(), reason, Text.oneLine(message));
    }
}
