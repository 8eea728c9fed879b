package dev.allocsync.controller.annotations;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.google.common.base.Strings;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.controller.Events;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedIngress;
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
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the workload that a Service owns equal to what its annotations ask. For one thread. */
public final class OwnedWorkloads {
    private static final Logger LOG = LoggerFactory.getLogger(OwnedWorkloads.class);
    private static final Map<String, String> LABELS = Map.of("app.kubernetes.io/managed-by", "allocsync");

    private final KubernetesClient client;
    private final AnnotationParser parser;
    private final Events events;

    /** The last warning about each Service that is refused, which is not repeated. Any thread may count them. */
    private final Map<WorkloadKey, String> refused = new ConcurrentHashMap<>();

    OwnedWorkloads(KubernetesClient client, AnnotationParser parser, Events events) {
        this.client = client;
        this.parser = parser;
        this.events = events;
    }

    /** The owner's UID is left out, so that a Service that is created again takes its workload over without a gap. */
    public static boolean isOwned(ConsulWorkload workload) {
        ObjectMeta metadata = workload.getMetadata();
        return metadata.getLabels().entrySet().containsAll(LABELS.entrySet())
                && metadata.getOwnerReferences().stream().anyMatch(owner -> isService(owner, metadata.getName()));
    }

    private static boolean isService(OwnerReference owner, String name) {
        return owner.getApiVersion().equals("v1")
                && owner.getKind().equals("Service")
                && owner.getName().equals(name);
    }

    int refusedCount() {
        return refused.size();
    }

    /** @throws KubernetesClientException if it is worth trying again */
    void reconcile(
            WorkloadKey key,
            @Nullable CachedService service,
            Collection<CachedIngress> ingresses,
            @Nullable ConsulWorkload existing) {
        if (service != null && service.deleting()) {
            // The garbage collector knows whether the deletion orphans the workload or waits for it.
            refused.remove(key);
            return;
        }
        Judgement judgement = service == null
                ? new Judgement.NotSynced()
                : parser.judge(key.namespace(), service, ingresses, existing);
        if (service != null && judgement instanceof Judgement.Synced synced) {
            judgement = write(key, service, existing, synced);
        }
        if (service != null && judgement instanceof Judgement.Refused refusal) {
            warn(key, service, refusal);
            return;
        }
        refused.remove(key);
        if (judgement instanceof Judgement.NotSynced) {
            remove(existing);
        }
    }

    /** The API server has the last word on the spec. */
    private Judgement write(
            WorkloadKey key, CachedService service, @Nullable ConsulWorkload existing, Judgement.Synced synced) {
        try {
            if (existing == null) {
                create(key, service, synced.spec());
            } else {
                update(service, existing, synced.spec());
            }
            return synced;
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 422
                    || failure.getStatus().getDetails() == null
                    || failure.getStatus().getDetails().getCauses().isEmpty()) {
                throw failure;
            }
            StatusCause cause = failure.getStatus().getDetails().getCauses().get(0);
            return AnnotationParser.refusal(
                    service, Strings.nullToEmpty(cause.getField()), Text.cut(cause.getMessage(), 300), existing);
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

    private void warn(WorkloadKey key, CachedService service, Judgement.Refused refusal) {
        String warning = service.uid() + refusal.message();
        if (!warning.equals(refused.put(key, warning))) {
            LOG.warn("{}: {}", refusal.reason(), refusal.message());
            events.warning(
                    new ServiceBuilder()
                            .withNewMetadata()
                            .withNamespace(key.namespace())
                            .withName(key.name())
                            .withUid(service.uid())
                            .endMetadata()
                            .build(),
                    refusal.reason(),
                    refusal.message());
        }
    }
}
