package dev.allocsync.controller.annotations;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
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
import java.util.ArrayList;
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
    private final AnnotationParser parser;
    private final Events events;

    /** The last warning about each Service, which is not repeated. */
    private final Map<WorkloadKey, String> warned = new HashMap<>();

    OwnedWorkloads(KubernetesClient client, AnnotationParser parser, Events events) {
        this.client = client;
        this.parser = parser;
        this.events = events;
    }

    /** The owner's UID is left out, so that a Service that is created again takes its workload over without a gap. */
    private static boolean isOwned(ConsulWorkload workload) {
        ObjectMeta metadata = workload.getMetadata();
        return metadata.getLabels().entrySet().containsAll(LABELS.entrySet())
                && metadata.getOwnerReferences().stream().anyMatch(owner -> isService(owner, metadata.getName()));
    }

    private static boolean isService(OwnerReference owner, String name) {
        return owner.getApiVersion().equals("v1")
                && owner.getKind().equals("Service")
                && owner.getName().equals(name);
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
        Optional<WorkloadSpec> spec;
        try {
            spec = parser.of(key.namespace(), service);
        } catch (IllegalArgumentException bad) {
            warnOfAnnotation(key, service, requireNonNull(bad.getMessage()));
            return;
        }
        try {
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
                .withOwnerReferences(ownerOf(service, true))
                .build());
        workload.setSpec(spec);
        client.resource(workload).create();
        LOG.info("Created the workload from its Service");
    }

    /** Other owners stay. Kubernetes allows one controller, so the Service is that only if none of them is. */
    private void update(CachedService service, ConsulWorkload existing, WorkloadSpec spec) {
        List<OwnerReference> before = existing.getMetadata().getOwnerReferences();
        List<OwnerReference> owners = new ArrayList<>(before);
        owners.removeIf(owner -> isService(owner, service.name()));
        owners.add(ownerOf(service, owners.stream().noneMatch(owner -> Boolean.TRUE.equals(owner.getController()))));
        if (existing.isMarkedForDeletion() || (spec.equals(existing.getSpec()) && before.containsAll(owners))) {
            return;
        }
        ArrayNode patch = JsonNodeFactory.instance.arrayNode();
        step(patch, "test", "/metadata/uid", existing.getMetadata().getUid());
        step(patch, "test", "/metadata/ownerReferences", before);
        step(patch, "add", "/metadata/ownerReferences", owners);
        step(patch, "add", "/spec", spec);
        client.resource(existing)
                .patch(
                        PatchContext.of(PatchType.JSON),
                        client.getKubernetesSerialization().asJson(patch));
    }

    private static void step(ArrayNode patch, String op, String path, Object value) {
        patch.addObject().put("op", op).put("path", path).putPOJO("value", value);
    }

    private void remove(@Nullable ConsulWorkload existing) {
        if (existing != null && isOwned(existing) && !existing.isMarkedForDeletion()) {
            client.resource(existing)
                    .lockResourceVersion(existing.getMetadata().getResourceVersion())
                    .delete();
            LOG.info("Deleted the workload, since its Service is gone or no longer synced");
        }
    }

    private static OwnerReference ownerOf(CachedService service, boolean controller) {
        return new OwnerReferenceBuilder()
                .withApiVersion("v1")
                .withKind("Service")
                .withName(service.name())
                .withUid(service.uid())
                .withController(controller)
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
