package dev.allocsync.controller.gate;

import static java.util.Comparator.comparing;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.controller.Events;
import dev.allocsync.controller.Refusals;
import dev.allocsync.controller.Workloads;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Source;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.Claim;
import dev.allocsync.source.Sources;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.sync.Declaration;
import dev.allocsync.sync.SyncStatus;
import dev.allocsync.sync.run.SyncStatuses;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens a Pod's gate once every workload that registers the Pod has it in the catalog and healthy. */
public final class ReadinessGate {
    private static final Logger LOG = LoggerFactory.getLogger(ReadinessGate.class);

    /** Another workload may let go of the Pod without this one hearing of it. */
    private static final Duration LOOK_AGAIN = Duration.ofSeconds(2);

    private static final Obstacle NO_WORKLOAD = new Obstacle(
            "NoWorkload",
            "no ConsulWorkload of this namespace selects the Pod, itself or through a Service, so nothing opens its readiness gate; create one, or remove the gate");

    private final KubernetesClient client;
    private final Workloads workloads;
    private final Sources sources;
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

    /** Each is decoded once, and not for each Pod. */
    private final LoadingCache<WorkloadStatus.Applied, Optional<Source>> appliedSources = CacheBuilder.newBuilder()
            .weakKeys()
            .build(CacheLoader.from(applied -> StoredSpec.decode(applied.spec()).map(Source::of)));

    /** Why a gate stays shut, for its condition. */
    record Obstacle(String reason, String message) {}

    public ReadinessGate(
            KubernetesClient client,
            Workloads workloads,
            Sources sources,
            SyncStatuses syncStatuses,
            Events events,
            BooleanSupplier mayWrite) {
        this.client = client;
        this.workloads = workloads;
        this.sources = sources;
        this.syncStatuses = syncStatuses;
        this.events = events;
        this.mayWrite = mayWrite;
    }

    /** Returns when to ask again, if any Pod still waits. */
    public Optional<Duration> open(ConsulWorkload workload, SyncStatus status) {
        String namespace = workload.getMetadata().getNamespace();
        Map<String, String> waiting = status.gatesToOpen();
        waiting.forEach((name, uid) -> sources.pods()
                .get(namespace, name)
                .filter(pod -> pod.uid().equals(uid) && pod.awaitsGate())
                .filter(pod -> claiming(namespace, pod, Claim.REGISTERS).allMatch(other -> admits(other, name, uid)))
                .ifPresent(pod -> write(workload, name, uid)));
        return waiting.isEmpty() ? Optional.empty() : Optional.of(LOOK_AGAIN);
    }

    /** Opens the gate of a Pod that has no instance to wait for. Empty if nothing is in its way. */
    Optional<Obstacle> openOrSayWhyNot(String namespace, CachedPod pod) {
        List<ConsulWorkload> registering =
                claiming(namespace, pod, Claim.REGISTERS).toList();
        if (!registering.isEmpty()) {
            return registering.stream()
                    .filter(workload -> !admits(workload, pod.name(), pod.uid()))
                    .min(comparing(workload -> workload.getMetadata().getName()))
                    .map(workload -> obstacleIn(workload, pod.name()));
        }
        Optional<ConsulWorkload> inFront =
                claiming(namespace, pod, Claim.IN_FRONT).findFirst();
        inFront.ifPresent(workload -> write(workload, pod.name(), pod.uid()));
        return inFront.isPresent() ? Optional.empty() : Optional.of(NO_WORKLOAD);
    }

    /** Puts the obstacle into the gate's condition, and returns whether it is there now. */
    boolean explain(String namespace, CachedPod cached, Obstacle obstacle) {
        try {
            // The cache may not show yet that the gate has opened, and it must never close again.
            List<Pod> found = client.pods()
                    .inNamespace(namespace)
                    .withField("metadata.name", cached.name())
                    .list()
                    .getItems();
            if (found.isEmpty()
                    || !found.get(0).getMetadata().getUid().equals(cached.uid())
                    || !mayWrite.getAsBoolean()) {
                return false;
            }
            Pod pod = found.get(0);
            Optional<PodCondition> before = pod.getStatus().getConditions().stream()
                    .filter(condition -> CachedPod.GATE.equals(condition.getType()))
                    .findFirst();
            if (before.filter(old ->
                            "True".equals(old.getStatus()) || obstacle.message().equals(old.getMessage()))
                    .isPresent()) {
                return true;
            }
            patch(
                    identityOf(namespace, cached.name(), cached.uid())
                            .withResourceVersion(pod.getMetadata().getResourceVersion()),
                    conditionOf("False", obstacle.reason(), obstacle.message())
                            .withLastTransitionTime(before.map(PodCondition::getLastTransitionTime)
                                    .orElse(now())));
            if (obstacle.equals(NO_WORKLOAD)) {
                events.warning(pod, obstacle.reason(), obstacle.message());
            }
            return true;
        } catch (KubernetesClientException failure) {
            LOG.debug("Cannot say why Pod {}/{} waits: {}", namespace, cached.name(), Refusals.causeOf(failure));
            return false;
        }
    }

    private Stream<ConsulWorkload> claiming(String namespace, CachedPod pod, Claim claim) {
        return workloads
                .in(namespace)
                .filter(workload -> !workload.isMarkedForDeletion()
                        && sourcesOf(workload).anyMatch(source -> sources.claimOf(source, namespace, pod) == claim));
    }

    /** Until an edit has taken over, the applied spec goes on registering its own Pods. */
    private Stream<Source> sourcesOf(ConsulWorkload workload) {
        WorkloadStatus.Applied applied = workload.getStatus().applied();
        boolean isInForce = workload.getStatus().conditions().stream()
                .anyMatch(one -> one.type().equals("Ready")
                        && one.status().equals("True")
                        && one.observedGeneration() == workload.getMetadata().getGeneration());
        return Stream.concat(
                Stream.of(Source.of(workload.getSpec())),
                applied == null || isInForce ? Stream.empty() : appliedSources.getUnchecked(applied).stream());
    }

    private Obstacle obstacleIn(ConsulWorkload workload, String pod) {
        Optional<SyncStatus> status = syncStatuses.of(WorkloadKey.of(workload));
        String cause = status.flatMap(known -> Stream.concat(
                                Stream.ofNullable(known.checks().failing())
                                        .flatMap(List::stream)
                                        .filter(failing -> failing.allocation().equals(pod))
                                        .map(failing -> "its check " + Text.quote(failing.check()) + " of "
                                                + failing.service() + " is "
                                                + failing.status().word()
                                                + (failing.cause().isEmpty() ? "" : " (" + failing.cause() + ")")),
                                known.problems().stream().map(Problem::message))
                        .findFirst())
                .orElse("Consul does not list it as healthy yet");
        return new Obstacle(
                "NotRegistered",
                Text.cut(
                        Text.oneLine("it waits for the ConsulWorkload "
                                + workload.getMetadata().getName() + ": " + cause),
                        1024));
    }

    private boolean admits(ConsulWorkload workload, String pod, String uid) {
        return syncStatuses
                .of(WorkloadKey.of(workload))
                .filter(status -> status.version().equals(Declaration.Version.of(workload)))
                .filter(status -> uid.equals(status.gatesToOpen().get(pod)))
                .isPresent();
    }

    private void write(ConsulWorkload workload, String name, String uid) {
        if (!mayWrite.getAsBoolean() || tried.putIfAbsent(uid, true) != null) {
            return;
        }
        try {
            patch(
                    identityOf(workload.getMetadata().getNamespace(), name, uid),
                    conditionOf("True", "Registered", "").withLastTransitionTime(now()));
            refusals.remove(workload.getMetadata().getUid());
        } catch (KubernetesClientException failure) {
            boolean podIsGone = failure.getCode() == 404 || failure.getCode() == 409;
            if (!podIsGone) {
                tellRefusal(workload, name, failure);
            }
        }
    }

    private void patch(ObjectMetaBuilder pod, PodConditionBuilder condition) {
        Pod patch = new PodBuilder()
                .withMetadata(pod.build())
                .withNewStatus()
                .withConditions(condition.build())
                .endStatus()
                .build();
        client.resource(patch)
                .subresource("status")
                .patch(
                        PatchContext.of(PatchType.STRATEGIC_MERGE),
                        client.getKubernetesSerialization().asJson(patch));
    }

    /** A UID cannot be changed, so a patch fails on a new Pod of the same name. */
    private static ObjectMetaBuilder identityOf(String namespace, String name, String uid) {
        return new ObjectMetaBuilder().withNamespace(namespace).withName(name).withUid(uid);
    }

    private static PodConditionBuilder conditionOf(String status, String reason, String message) {
        return new PodConditionBuilder()
                .withType(CachedPod.GATE)
                .withStatus(status)
                .withReason(reason)
                .withMessage(message);
    }

    private static String now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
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
