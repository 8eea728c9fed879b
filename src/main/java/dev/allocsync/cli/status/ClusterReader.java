package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;

import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.Selector;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.controller.election.Election;
import dev.allocsync.model.Source;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.CachedService;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.PrunedCache;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Listable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lists each kind at most once, when it is first needed. Only the workloads must be readable. */
final class ClusterReader {
    private static final long PAGE = 500;

    private final KubernetesClient client;
    private final String scope;
    private final Consumer<String> warn;
    private final Supplier<ListMultimap<String, CachedPod>> pods = Suppliers.memoize(this::listPods);
    private final Supplier<Map<WorkloadKey, Service>> services = Suppliers.memoize(this::listServices);
    private final Supplier<List<Event>> warnings = Suppliers.memoize(this::listWarnings);
    private final Map<String, Boolean> ownIds = new HashMap<>();

    /** @param selector null if it selects no Pods */
    record Service(CachedService view, @Nullable Selector selector) {}

    /** @param scope a namespace, or empty for all */
    ClusterReader(KubernetesClient client, String scope, Consumer<String> warn) {
        this.client = client;
        this.scope = scope;
        this.warn = warn;
    }

    /** @param name null for all */
    List<ConsulWorkload> workloads(@Nullable String name) {
        var all = Namespaces.select(client.resources(ConsulWorkload.class), scope);
        List<ConsulWorkload> workloads = new ArrayList<>();
        forEach(name == null ? all : all.withField("metadata.name", name), workloads::add);
        return workloads;
    }

    /** Those of its selector, or of the selector of the Service whose endpoints it registers. */
    List<CachedPod> podsOf(ConsulWorkload workload) {
        String namespace = workload.getMetadata().getNamespace();
        Optional<Selector> selecting = Source.of(workload.getSpec())
                .match(new Source.ByKind<>(
                        listed -> Optional.empty(),
                        selected -> Optional.of(selected.selector()),
                        service -> selectorOfEndpoints(namespace, service.reference()),
                        ingress -> Optional.empty(),
                        route -> Optional.empty()));
        return selecting
                .map(selector -> pods.get().get(namespace).stream()
                        .filter(pod -> pod.matches(selector))
                        .toList())
                .orElse(List.of());
    }

    private Optional<Selector> selectorOfEndpoints(String namespace, ServiceRef reference) {
        return reference.expose() == null || reference.expose() == ServiceRef.Expose.ENDPOINTS
                ? Optional.ofNullable(services().get(new WorkloadKey(namespace, reference.name())))
                        .map(Service::selector)
                : Optional.empty();
    }

    Map<WorkloadKey, Service> services() {
        return services.get();
    }

    /** The operator's latest warning about the Service, unless Kubernetes has let it expire. */
    Optional<Event> lastWarningAbout(CachedService service) {
        return warnings.get().stream()
                .filter(event -> service.uid().equals(event.getInvolvedObject().getUid()))
                .max(comparing(event -> Strings.nullToEmpty(event.getLastTimestamp())));
    }

    /** Whether the id is this cluster's default one, or has a Lease here, as far as the user may know. */
    boolean runs(String clusterId) {
        return ownIds.computeIfAbsent(
                clusterId,
                id -> isKnownThat(() -> Kubernetes.clusterIdOf(client).equals(id))
                        || isKnownThat(() -> !client.leases()
                                .inAnyNamespace()
                                .withField("metadata.name", Election.nameOf(id))
                                .list()
                                .getItems()
                                .isEmpty()));
    }

    private ListMultimap<String, CachedPod> listPods() {
        ImmutableListMultimap.Builder<String, CachedPod> all = ImmutableListMultimap.builder();
        ifAllowed(
                "Pods, so those that are not registered are not shown",
                () -> forEach(
                        Namespaces.select(client.pods(), scope),
                        pod -> all.put(pod.getMetadata().getNamespace(), CachedPod.of(pod))));
        return all.build();
    }

    private Map<WorkloadKey, Service> listServices() {
        Map<WorkloadKey, Service> all = new LinkedHashMap<>();
        ifAllowed(
                "Services, so those that are refused are not shown",
                () -> forEach(Namespaces.select(client.services(), scope), service -> {
                    Map<String, String> labels = service.getSpec().getSelector();
                    all.put(
                            new WorkloadKey(
                                    service.getMetadata().getNamespace(),
                                    service.getMetadata().getName()),
                            new Service(
                                    CachedService.of(service),
                                    labels.isEmpty() ? null : new Selector(labels, List.of())));
                }));
        return all;
    }

    private List<Event> listWarnings() {
        List<Event> all = new ArrayList<>();
        ifAllowed(
                "Events, so a refused Service may be missing",
                () -> forEach(
                        Namespaces.select(client.v1().events(), scope)
                                .withFields(Map.of(
                                        "involvedObject.kind", "Service", "type", "Warning", "source", "allocsync")),
                        all::add));
        return all;
    }

    private void ifAllowed(String kindAndLoss, Runnable listing) {
        try {
            listing.run();
        } catch (KubernetesClientException failure) {
            if (!PrunedCache.isForbidden(failure)) {
                throw failure;
            }
            warn.accept("you may not list " + kindAndLoss);
        }
    }

    private static boolean isKnownThat(BooleanSupplier question) {
        try {
            return question.getAsBoolean();
        } catch (KubernetesClientException forbidden) {
            return false;
        }
    }

    private static <R extends HasMetadata> void forEach(
            Listable<? extends KubernetesResourceList<R>> kind, Consumer<R> action) {
        String next = null;
        do {
            KubernetesResourceList<R> page = kind.list(
                    new ListOptionsBuilder().withLimit(PAGE).withContinue(next).build());
            page.getItems().forEach(action);
            next = page.getMetadata().getContinue();
        } while (!Strings.isNullOrEmpty(next));
    }
}
