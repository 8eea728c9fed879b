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
import io.fabric8.kubernetes.api.model.ServiceSpec;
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

    private static final String SINGLE_STACK = "SingleStack";
    private static final String EVERY_FAMILY = "PreferDualStack";

    private final KubernetesClient client;
    private final PrunedCache<Service, View> services;

    /**
     * @param port 0 unless the Service has the shape that an upstream's should have
     * @param families those in which it has a cluster IP, the primary one first
     * @param isSingleStack false if it has every family that the cluster has
     */
    record View(
            OwningWorkload owner, String name, String version, int port, List<String> families, boolean isSingleStack) {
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
                    inShape ? ports.get(0).getPort() : 0,
                    List.copyOf(service.getSpec().getIpFamilies()),
                    SINGLE_STACK.equals(service.getSpec().getIpFamilyPolicy()));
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

    /** Empty if the name is taken by a Service that is not the workload's. */
    Optional<View> ensure(OwningWorkload owner, Upstream upstream) {
        Optional<View> cached = services.get(owner.key().namespace(), upstream.name())
                .filter(view -> view.owner().equals(owner) && view.port() == upstream.port());
        if (cached.isPresent()) {
            return cached;
        }
        // The cache has no Service without the label.
        Service service = fetch(owner, upstream.name()).orElse(null);
        if (service == null) {
            return Optional.of(create(owner, upstream, List.of()));
        }
        View view = View.of(service);
        if (!view.owner().equals(owner)) {
            return Optional.empty();
        }
        if (view.port() == upstream.port() && service.getMetadata().getLabels().containsKey(OwningWorkload.LABEL)) {
            return Optional.of(view);
        }
        service.getMetadata().getLabels().put(OwningWorkload.LABEL, upstream.name());
        service.getMetadata().getAnnotations().putAll(NO_SYNC);
        service.getSpec().setSelector(Map.of());
        service.getSpec().setPorts(List.of(portOf(upstream)));
        return Optional.of(View.of(client.resource(service).update()));
    }

    /**
     * A Service cannot give up its primary family, so this makes it anew if all endpoints are in its other one. That
     * changes its cluster IP: call it only while the Service has no endpoint yet.
     */
    View fitPrimaryFamily(View service, Upstream upstream, Set<String> wanted) {
        if (service.families().size() < 2
                || !wanted.equals(Set.of(service.families().get(1)))) {
            return service;
        }
        delete(service);
        return create(service.owner(), upstream, List.copyOf(wanted));
    }

    /** A cluster IP puts its family in DNS, so the Service has a second one only while it has endpoints for it. */
    void fitSecondFamily(View service, Set<String> wanted) {
        boolean lacksOne = service.isSingleStack() && !service.families().containsAll(wanted);
        boolean hasSpare = service.families().size() == 2
                && wanted.equals(Set.of(service.families().get(0)));
        if (!lacksOne && !hasSpare) {
            return;
        }
        fetch(service.owner(), service.name()).ifPresent(stored -> {
            stored.getMetadata().setResourceVersion(service.version());
            ServiceSpec spec = stored.getSpec();
            spec.setIpFamilyPolicy(lacksOne ? EVERY_FAMILY : SINGLE_STACK);
            spec.setIpFamilies(service.families().stream().limit(1).toList());
            spec.setClusterIPs(spec.getClusterIPs().stream().limit(1).toList());
            client.resource(stored).update();
        });
    }

    /** The operator may list Services, but not get one. */
    private Optional<Service> fetch(OwningWorkload owner, String name) {
        return client
                .services()
                .inNamespace(owner.key().namespace())
                .withField("metadata.name", name)
                .list()
                .getItems()
                .stream()
                .findFirst();
    }

    /** @param family none for every family that the cluster has */
    private View create(OwningWorkload owner, Upstream upstream, List<String> family) {
        return View.of(client.resource(new ServiceBuilder()
                        .withMetadata(owner.metadata(upstream.name(), upstream.name())
                                .withAnnotations(NO_SYNC)
                                .build())
                        .withNewSpec()
                        .withPorts(portOf(upstream))
                        .withIpFamilyPolicy(family.isEmpty() ? EVERY_FAMILY : SINGLE_STACK)
                        .withIpFamilies(family)
                        .endSpec()
                        .build())
                .create());
    }

    private static ServicePort portOf(Upstream upstream) {
        return new ServicePortBuilder()
                .withPort(upstream.port())
                .withProtocol("TCP")
                .build();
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
