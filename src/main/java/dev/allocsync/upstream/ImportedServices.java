package dev.allocsync.upstream;

import com.google.common.base.Strings;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedService;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.PrunedCache;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.ServicePortBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Reads and writes the Services of upstreams. */
final class ImportedServices {
    /** Keeps a consul-k8s beside us from exporting the Service to Consul, where a dead address would keep itself alive. */
    private static final Map<String, String> NO_SYNC =
            Map.of(CachedService.ANNOTATION_PREFIX + "service-sync", "false");

    private final KubernetesClient client;
    private final PrunedCache<Service, View> services;

    /** @param port 0 unless the Service has the shape that an upstream's should have */
    private record View(OwningWorkload owner, String name, String version, int port) {
        static View of(Service service) {
            List<ServicePort> ports = service.getSpec().getPorts();
            boolean inShape = service.getMetadata().getAnnotations().entrySet().containsAll(NO_SYNC.entrySet())
                    && service.getSpec().getSelector().isEmpty()
                    && ports.size() == 1
                    && Strings.isNullOrEmpty(ports.get(0).getName())
                    && "TCP".equals(ports.get(0).getProtocol());
            ObjectMeta metadata = service.getMetadata();
            return new View(
                    OwningWorkload.owning(service),
                    metadata.getName(),
                    metadata.getResourceVersion(),
                    inShape ? ports.get(0).getPort() : 0);
        }
    }

    /** @param onChange must not block */
    ImportedServices(KubernetesClient client, Consumer<WorkloadKey> onChange, Runnable onAccessChange) {
        this.client = client;
        services = new PrunedCache<>(
                Service::new,
                View::of,
                (namespace, before, after) -> Stream.of(before, after)
                        .filter(Objects::nonNull)
                        .forEach(view -> onChange.accept(view.owner().key())),
                onAccessChange);
    }

    CompletableFuture<Void> start(Namespaces namespaces) {
        return services.start(
                namespaces, scope -> Namespaces.select(client.services(), scope).withLabel(OwningWorkload.LABEL));
    }

    Optional<Problem> problemIn(String namespace) {
        return services.problemIn(namespace, "upstreams");
    }

    boolean hasAnyOf(OwningWorkload owner) {
        return ownedBy(owner).findAny().isPresent();
    }

    /** False if the name is taken by a Service that is not the workload's. */
    boolean ensure(OwningWorkload owner, Upstream upstream) {
        String namespace = owner.key().namespace();
        if (services.get(namespace, upstream.name())
                .filter(view -> view.owner().equals(owner) && view.port() == upstream.port())
                .isPresent()) {
            return true;
        }
        // The cache has no Service without the label.
        List<Service> found = client.services()
                .inNamespace(namespace)
                .withField("metadata.name", upstream.name())
                .list()
                .getItems();
        ServicePort port = new ServicePortBuilder()
                .withPort(upstream.port())
                .withProtocol("TCP")
                .build();
        if (found.isEmpty()) {
            client.resource(new ServiceBuilder()
                            .withMetadata(owner.metadata(upstream.name(), upstream.name())
                                    .withAnnotations(NO_SYNC)
                                    .build())
                            .withNewSpec()
                            .withPorts(port)
                            .withIpFamilyPolicy("PreferDualStack")
                            .endSpec()
                            .build())
                    .create();
            return true;
        }
        Service service = found.get(0);
        View view = View.of(service);
        if (view.owner().equals(owner)
                && (view.port() != upstream.port()
                        || !service.getMetadata().getLabels().containsKey(OwningWorkload.LABEL))) {
            service.getMetadata().getLabels().put(OwningWorkload.LABEL, upstream.name());
            service.getMetadata().getAnnotations().putAll(NO_SYNC);
            service.getSpec().setSelector(Map.of());
            service.getSpec().setPorts(List.of(port));
            client.resource(service).update();
        }
        return view.owner().equals(owner);
    }

    void retain(OwningWorkload owner, Set<String> names) {
        ownedBy(owner).filter(view -> !names.contains(view.name())).toList().forEach(this::delete);
    }

    /** Asks the API server, since the cache may lack what was just created. */
    void removeAll(OwningWorkload owner) {
        client
                .services()
                .inNamespace(owner.key().namespace())
                .withLabel(OwningWorkload.LABEL)
                .list()
                .getItems()
                .stream()
                .map(View::of)
                .filter(view -> view.owner().equals(owner))
                .forEach(this::delete);
    }

    private Stream<View> ownedBy(OwningWorkload owner) {
        return services.in(owner.key().namespace()).stream()
                .filter(view -> view.owner().equals(owner));
    }

    private void delete(View view) {
        client.services()
                .inNamespace(view.owner().key().namespace())
                .withName(view.name())
                .lockResourceVersion(view.version())
                .delete();
    }
}
