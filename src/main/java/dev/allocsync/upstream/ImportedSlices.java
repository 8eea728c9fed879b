package dev.allocsync.upstream;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.common.base.Strings;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.PrunedCache;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceList;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Reads and writes the EndpointSlices of upstreams. */
final class ImportedSlices {
    private static final String SERVICE_NAME = "kubernetes.io/service-name";
    private static final String MANAGED_BY = "endpointslice.kubernetes.io/managed-by";
    private static final String MANAGER = "allocsync.dev";

    private final KubernetesClient client;
    private final PrunedCache<EndpointSlice, Slice> slices;

    /** @param onChange must not block */
    ImportedSlices(KubernetesClient client, Consumer<WorkloadKey> onChange, Runnable onAccessChange) {
        this.client = client;
        slices = new PrunedCache<>(
                EndpointSlice::new,
                ImportedSlices::viewOf,
                (namespace, before, after) -> Stream.of(before, after)
                        .filter(Objects::nonNull)
                        .forEach(slice -> onChange.accept(slice.owner().key())),
                onAccessChange);
    }

    CompletableFuture<Void> start(Namespaces namespaces) {
        return slices.start(
                namespaces,
                scope -> Namespaces.select(client.discovery().v1().endpointSlices(), scope)
                        .withLabel(OwningWorkload.LABEL));
    }

    Optional<Problem> problemIn(String namespace) {
        return slices.problemIn(namespace, "upstreams");
    }

    boolean hasAnyOf(OwningWorkload owner) {
        return !ownedBy(owner).isEmpty();
    }

    boolean hasAnyOf(OwningWorkload owner, String service) {
        return ownedBy(owner).stream().anyMatch(slice -> slice.service().equals(service));
    }

    void ensure(OwningWorkload owner, String service, Endpoints wanted) {
        Set<String> foreign = new HashSet<>();
        while (true) {
            // A name that turns out to be taken ends the plan, and the next one avoids it.
            Optional<Slice> refused = applyUntilRefused(Slice.plan(owner, service, wanted, ownedBy(owner), foreign));
            if (refused.isEmpty()) {
                return;
            }
            foreign.add(refused.get().name());
        }
    }

    private Optional<Slice> applyUntilRefused(List<Slice> changes) {
        for (Slice slice : changes) {
            if (slice.addresses().isEmpty()) {
                delete(slice);
            } else if (!writeOrTakeOver(slice)) {
                return Optional.of(slice);
            }
        }
        return Optional.empty();
    }

    /** False if someone else's slice has the name. One of ours that lost its label or its owner is repaired. */
    private boolean writeOrTakeOver(Slice slice) {
        OwningWorkload owner = slice.owner();
        try {
            write(slice);
            return true;
        } catch (KubernetesClientException failure) {
            if (failure.getCode() != 409 || !slice.version().isEmpty()) {
                throw failure;
            }
            EndpointSlice found =
                    inNamespaceOf(owner).withField("metadata.name", slice.name()).list().getItems().stream()
                            .findFirst()
                            .orElseThrow(() -> failure);
            Map<String, String> labels = found.getMetadata().getLabels();
            if (OwningWorkload.owning(found).equals(owner) && labels.containsKey(OwningWorkload.LABEL)) {
                // It is whole, so the cache lags.
                throw failure;
            }
            if (!MANAGER.equals(labels.get(MANAGED_BY))) {
                return false;
            }
            String version = found.getMetadata().getResourceVersion();
            write(new Slice(owner, slice.name(), version, slice.service(), slice.group(), slice.addresses()));
            return true;
        }
    }

    /** Removes the workload's slices, but for those of these Services. */
    void retain(OwningWorkload owner, Set<String> services) {
        ownedBy(owner).stream()
                .filter(slice -> !services.contains(slice.service()))
                .forEach(this::delete);
    }

    /** Asks the API server, since the cache may lack what was just created. */
    void removeAll(OwningWorkload owner) {
        inNamespaceOf(owner).withLabel(OwningWorkload.LABEL).list().getItems().stream()
                .map(ImportedSlices::viewOf)
                .filter(slice -> slice.owner().equals(owner))
                .forEach(this::delete);
    }

    private List<Slice> ownedBy(OwningWorkload owner) {
        return slices.in(owner.key().namespace()).stream()
                .filter(slice -> slice.owner().equals(owner))
                .toList();
    }

    private void write(Slice slice) {
        EndpointSlice resource = new EndpointSliceBuilder()
                .withMetadata(slice.owner()
                        .metadata(slice.name(), slice.service())
                        .addToLabels(SERVICE_NAME, slice.service())
                        .addToLabels(MANAGED_BY, MANAGER)
                        .withResourceVersion(Strings.emptyToNull(slice.version()))
                        .build())
                .withAddressType(slice.group().family())
                .addNewPort()
                .withName("")
                .withPort(slice.group().port())
                .withProtocol("TCP")
                .endPort()
                .withEndpoints(slice.addresses().stream()
                        .sorted()
                        .map(address -> new EndpointBuilder()
                                .withAddresses(address)
                                .withNewConditions()
                                .withReady(true)
                                .endConditions()
                                .build())
                        .toList())
                .build();
        if (slice.version().isEmpty()) {
            client.resource(resource).create();
        } else {
            client.resource(resource).update();
        }
    }

    private void delete(Slice slice) {
        inNamespaceOf(slice.owner())
                .withName(slice.name())
                .lockResourceVersion(slice.version())
                .delete();
    }

    private NonNamespaceOperation<EndpointSlice, EndpointSliceList, Resource<EndpointSlice>> inNamespaceOf(
            OwningWorkload owner) {
        return client.discovery().v1().endpointSlices().inNamespace(owner.key().namespace());
    }

    private static Slice viewOf(EndpointSlice slice) {
        var ports = requireNonNullElse(slice.getPorts(), List.<EndpointPort>of());
        int port = ports.size() == 1 && Strings.isNullOrEmpty(ports.get(0).getName())
                ? requireNonNullElse(ports.get(0).getPort(), 0)
                : 0;
        Set<String> addresses = requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                .filter(endpoint -> endpoint.getConditions() == null
                        || !Boolean.FALSE.equals(endpoint.getConditions().getReady()))
                .flatMap(endpoint -> endpoint.getAddresses().stream())
                .collect(toUnmodifiableSet());
        ObjectMeta metadata = slice.getMetadata();
        return new Slice(
                OwningWorkload.owning(slice),
                metadata.getName(),
                metadata.getResourceVersion(),
                metadata.getLabels().getOrDefault(SERVICE_NAME, ""),
                new Endpoints.Group(slice.getAddressType(), port),
                addresses);
    }
}
