package dev.allocsync.controller.gate;

import com.google.common.cache.CacheBuilder;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.controller.Events;
import dev.allocsync.controller.Refusals;
import dev.allocsync.controller.Workloads;
import dev.allocsync.model.Source;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.Pods;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.run.SyncStatuses;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a Pod the gate's condition once every workload that selects it has it in the catalog and healthy. */
public final class ReadinessGate {
    private static final Logger LOG = LoggerFactory.getLogger(ReadinessGate.class);

    /** Another workload may let go of the Pod without this one hearing of it. */
    private static final Duration LOOK_AGAIN = Duration.ofSeconds(2);

    private final KubernetesClient client;
    private final Workloads workloads;
    private final Pods pods;
    private final SyncStatuses syncStatuses;
    private final Events events;
    private final BooleanSupplier mayWrite;

    /** The status code with which each workload's writes keep failing, by its UID. Only a new one is told. */
    private final Map<String, Integer> refusals = CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofMinutes(5))
            .<String, Integer>build()
            .asMap();

    /** The UIDs of Pods that were just written, or that just refused a write. */
    private final Map<String, Boolean> tried = CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofSeconds(5))
            .<String, Boolean>build()
            .asMap();

    public ReadinessGate(
            KubernetesClient client,
            Workloads workloads,
            Pods pods,
            SyncStatuses syncStatuses,
            Events events,
            BooleanSupplier mayWrite) {
        this.client = client;
        this.workloads = workloads;
        this.pods = pods;
        this.syncStatuses = syncStatuses;
        this.events = events;
        this.mayWrite = mayWrite;
    }

    /** Returns when to ask again, if any Pod still waits. */
    public Optional<Duration> open(ConsulWorkload workload, SyncStatus status) {
        String namespace = workload.getMetadata().getNamespace();
        Map<String, String> waiting = status.gatesToOpen();
        waiting.forEach((name, uid) -> {
            boolean admitted = pods.get(namespace, name)
                    .filter(pod -> pod.uid().equals(uid) && pod.awaitsGate())
                    .filter(pod -> workloads
                            .in(namespace)
                            .filter(other -> !other.isMarkedForDeletion()
                                    && Source.of(other.getSpec())
                                            .podSelector()
                                            .filter(pod::matches)
                                            .isPresent())
                            .allMatch(other -> admits(other, name, uid)))
                    .isPresent();
            if (admitted && mayWrite.getAsBoolean() && tried.putIfAbsent(uid, true) == null) {
                write(workload, name, uid);
            }
        });
        return waiting.isEmpty() ? Optional.empty() : Optional.of(LOOK_AGAIN);
    }

    private boolean admits(ConsulWorkload workload, String pod, String uid) {
        return syncStatuses
                .of(WorkloadKey.of(workload))
                .filter(status -> status.version().equals(Declaration.Version.of(workload)))
                .filter(status -> uid.equals(status.gatesToOpen().get(pod)))
                .isPresent();
    }

    private void write(ConsulWorkload workload, String name, String uid) {
        // A UID cannot be changed, so the patch fails on a new Pod of the same name.
        Pod patch = new PodBuilder()
                .withNewMetadata()
                .withNamespace(workload.getMetadata().getNamespace())
                .withName(name)
                .withUid(uid)
                .endMetadata()
                .withNewStatus()
                .addNewCondition()
                .withType(CachedPod.GATE)
                .withStatus("True")
                .withReason("Registered")
                .withLastTransitionTime(
                        Instant.now().truncatedTo(ChronoUnit.SECONDS).toString())
                .endCondition()
                .endStatus()
                .build();
        try {
            client.resource(patch)
                    .subresource("status")
                    .patch(
                            PatchContext.of(PatchType.STRATEGIC_MERGE),
                            client.getKubernetesSerialization().asJson(patch));
            refusals.remove(workload.getMetadata().getUid());
        } catch (KubernetesClientException failure) {
            boolean podIsGone = failure.getCode() == 404 || failure.getCode() == 409;
            if (!podIsGone) {
                tellRefusal(workload, name, failure);
            }
        }
    }

    private void tellRefusal(ConsulWorkload workload, String pod, KubernetesClientException failure) {
        Integer before = refusals.put(workload.getMetadata().getUid(), failure.getCode());
        if (before == null || before != failure.getCode()) {
            String message = "the readiness gate of Pod " + Text.quote(pod)
                    + " stays shut, as its status cannot be patched: " + Refusals.causeOf(failure);
            LOG.warn("GateRefused: {}", message);
            events.warning(workload, "GateRefused", message);
        }
    }
}
