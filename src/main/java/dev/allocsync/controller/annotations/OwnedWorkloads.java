package dev.allocsync.controller.annotations;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.controller.Events;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedService;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.StatusCause;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the workload that a Service owns equal to what its annotations ask. For one thread. */
final class OwnedWorkloads {
    private static final Logger LOG = LoggerFactory.getLogger(OwnedWorkloads.class);
    private static final Map<String, String> LABELS = Map.of("app.kubernetes.io/managed-by", "allocsync");

    private final KubernetesClient client;
    private final Translation translation;
    private final Events events;

    /** The last warning about each Service, which is not repeated. */
    private final Map<WorkloadKey, String> warned = new HashMap<>();

    private record Step<T>(String op, String path, T value) {}

    OwnedWorkloads(KubernetesClient client, Translation translation, Events events) {
        this.client = client;
        this.translation = translation;
        this.events = events;
    }

    /** The owner's UID is left out, so that a Service that is created again takes its workload over without a gap. */
    private static boolean isOwned(ConsulWorkload workload) {
        ObjectMeta metadata = workload.getMetadata();
        return metadata.getLabels().entrySet().containsAll(LABELS.entrySet())
                && metadata.getOwnerReferences().stream()
                        .anyMatch(owner -> owner.getKind().equals("Service")
                                && owner.getName().equals(metadata.getName()));
    }

    /** @throws KubernetesClientException if it is worth trying again */
    void reconcile(WorkloadKey key, @Nullable CachedService service, @Nullable ConsulWorkload existing) {
        if (service == null) {
            warned.remove(key);
            remove(existing);
            return;
        }
        if (service.deleting()) {
            // The garbage collector knows whether the deletion orphans the workload or waits for it.
            return;
        }
        try {
            Optional<WorkloadSpec> spec = translation.of(key.namespace(), service);
            if (spec.isEmpty()) {
                remove(existing);
            } else if (existing == null) {
                create(key, service, spec.get());
            } else if (!isOwned(existing)) {
                warn(
                        key,
                        service,
                        "Conflict",
                        "the Service does not own the ConsulWorkload of its name, so its annotations are not followed; "
                                + "delete that workload, or set " + CachedService.ANNOTATION_PREFIX
                                + "service-sync to false");
                return;
            } else {
                update(service, existing, spec.get());
            }
            warned.remove(key);
        } catch (BadAnnotation bad) {
            warnOfAnnotation(key, service, bad.getMessage());
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 422
                    || failure.getStatus().getDetails() == null
                    || failure.getStatus().getDetails().getCauses().isEmpty()) {
                throw failure;
            }
            StatusCause cause = failure.getStatus().getDetails().getCauses().get(0);
            warnOfAnnotation(
                    key,
                    service,
                    "the annotations give a workload that is refused: " + cause.getField() + ": "
                            + Text.cut(cause.getMessage(), 300));
        }
    }

    private void create(WorkloadKey key, CachedService service, WorkloadSpec spec) {
        ConsulWorkload workload = new ConsulWorkload();
        workload.setMetadata(new ObjectMetaBuilder()
                .withNamespace(key.namespace())
                .withName(key.name())
                .withLabels(LABELS)
                .withOwnerReferences(ownerOf(service))
                .build());
        workload.setSpec(spec);
        client.resource(workload).create();
        LOG.info("Created the workload from its Service");
    }

    private void update(CachedService service, ConsulWorkload existing, WorkloadSpec spec) {
        List<OwnerReference> owners = List.of(ownerOf(service));
        if (existing.isMarkedForDeletion()
                || (spec.equals(existing.getSpec())
                        && existing.getMetadata().getOwnerReferences().containsAll(owners))) {
            return;
        }
        client.resource(existing)
                .patch(
                        PatchContext.of(PatchType.JSON),
                        client.getKubernetesSerialization()
                                .asJson(List.of(
                                        new Step<>(
                                                "test",
                                                "/metadata/uid",
                                                existing.getMetadata().getUid()),
                                        new Step<>(
                                                "test",
                                                "/metadata/ownerReferences",
                                                existing.getMetadata().getOwnerReferences()),
                                        new Step<>("add", "/metadata/ownerReferences", owners),
                                        new Step<>("add", "/spec", spec))));
    }

    private void remove(@Nullable ConsulWorkload existing) {
        if (existing != null && isOwned(existing) && !existing.isMarkedForDeletion()) {
            client.resource(existing)
                    .lockResourceVersion(existing.getMetadata().getResourceVersion())
                    .delete();
            LOG.info("Deleted the workload, since its Service is gone or no longer synced");
        }
    }

    private static OwnerReference ownerOf(CachedService service) {
        return new OwnerReferenceBuilder()
                .withApiVersion("v1")
                .withKind("Service")
                .withName(service.name())
                .withUid(service.uid())
                .withController(true)
                .withBlockOwnerDeletion(true)
                .build();
    }

    private void warnOfAnnotation(WorkloadKey key, CachedService service, String flaw) {
        warn(key, service, "InvalidAnnotation", flaw + "; the last valid annotations stay in force");
    }

    private void warn(WorkloadKey key, CachedService service, String reason, String message) {
        if (!(service.uid() + message).equals(warned.put(key, service.uid() + message))) {
            LOG.warn("{}: {}", reason, message);
            events.warning(
                    new ServiceBuilder()
                            .withNewMetadata()
                            .withNamespace(key.namespace())
                            .withName(key.name())
                            .withUid(service.uid())
                            .endMetadata()
                            .build(),
                    reason,
                    message);
        }
    }
}
