package dev.allocsync.upstream;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.model.WorkloadKey;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;

/** The workload that a Service or EndpointSlice belongs to. The UID tells it from an earlier one of its name. */
record OwningWorkload(WorkloadKey key, String uid) {
    /** Marks what is imported, so that it is never exported again. Its value is the Service's name. */
    static final String LABEL = "allocsync.dev/upstream";

    static OwningWorkload of(ConsulWorkload workload) {
        return new OwningWorkload(
                WorkloadKey.of(workload), workload.getMetadata().getUid());
    }

    /** A resource that no workload owns gets an owner that equals none. */
    static OwningWorkload owning(HasMetadata resource) {
        String namespace = resource.getMetadata().getNamespace();
        return resource.getMetadata().getOwnerReferences().stream()
                .filter(reference -> reference.getKind().equals(HasMetadata.getKind(ConsulWorkload.class)))
                .map(reference ->
                        new OwningWorkload(new WorkloadKey(namespace, reference.getName()), reference.getUid()))
                .findFirst()
                .orElse(new OwningWorkload(new WorkloadKey(namespace, ""), ""));
    }

    ObjectMetaBuilder metadata(String name, String service) {
        return new ObjectMetaBuilder()
                .withNamespace(key.namespace())
                .withName(name)
                .addToLabels(LABEL, service)
                .addNewOwnerReference()
                .withApiVersion(HasMetadata.getApiVersion(ConsulWorkload.class))
                .withKind(HasMetadata.getKind(ConsulWorkload.class))
                .withName(key.name())
                .withUid(uid)
                .withController(true)
                .endOwnerReference();
    }
}
