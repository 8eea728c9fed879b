package dev.allocsync.cli.status;

import static java.util.Comparator.comparing;

import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.Selector;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.kubernetes.DrainedNodes;
import dev.allocsync.cli.kubernetes.Kubernetes;
import dev.allocsync.cli.kubernetes.Pages;
import dev.allocsync.controller.election.Election;
import dev.allocsync.model.Source;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedPod;
import dev.allocsync.source.CachedService;
import dev.allocsync.source.Namespaces;
import dev.allocsync.source.PrunedCache;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lists each kind at most once, when it is first needed. Only the workloads must be readable. */
final class ClusterReader {
    private final KubernetesClient client;
    private final String scope;
    private final Consumer<String> warn;
    private final Supplier<Optional<ListMultimap<String, CachedPod>>> pods = Suppliers.memoize(this::listPods);
    private final Supplier<Map<WorkloadKey, Service>> services = Suppliers.memoize(this::listServices);
    private final Supplier<List<Event>> warnings = Suppliers.memoize(this::listWarnings);
    private final Supplier<Map<String, String>> drainedNodes;
    private final Map<String, Boolean> ownIds = new HashMap<>();

    /** @param selector null if it selects no Pods */
    record Service(CachedService view, @Nullable Selector selector, boolean publishesUnready) {}

    /** @param scope a namespace, or empty for all */
    ClusterReader(KubernetesClient client, String scope, Consumer<String> warn) {
        this.client = client;
        this.scope = scope;
        this.warn = warn;
        drainedNodes = Suppliers.memoize(() -> DrainedNodes.in(client));
    }

    /** @param name null for all */
    List<ConsulWorkload> workloads(@Nullable String name) {
        var all = Namespaces.select(client.resources(ConsulWorkload.class), scope);
        List<ConsulWorkload> workloads = new ArrayList<>();
        Pages.forEach(name == null ? all : all.withField("metadata.name", name), workloads::add);
        return workloads;
    }

    /** The API server reads the selector, so it means what it does to kubectl. */
    Set<WorkloadKey> workloadsLabelled(String selector) {
        Set<WorkloadKey> keys = new HashSet<>();
        Pages.forEach(
                Namespaces.select(client.resources(ConsulWorkload.class), scope).withLabelSelector(selector),
                workload -> keys.add(WorkloadKey.of(workload)));
        return keys;
    }

    Set<WorkloadKey> servicesLabelled(String selector) {
        Set<WorkloadKey> keys = new HashSet<>();
        ifAllowed(
                "Services, so their labels select nothing",
                () -> Pages.forEach(
                        Namespaces.select(client.services(), scope).withLabelSelector(selector),
                        service -> keys.add(new WorkloadKey(
                                service.getMetadata().getNamespace(),
                                service.getMetadata().getName()))));
        return keys;
    }

    /** Those of its selector, or of the selector of the Service whose endpoints it registers. */
    SelectedPods podsOf(String namespace, WorkloadSpec spec) {
        return Source.of(spec)
                .match(new Source.ByKind<>(
                        listed -> SelectedPods.UNKNOWN,
                        selected -> select(namespace, selected.selector(), false),
                        service -> podsOfEndpoints(namespace, service.reference()),
                        ingress -> SelectedPods.UNKNOWN,
                        route -> SelectedPods.UNKNOWN));
    }

    private SelectedPods podsOfEndpoints(String namespace, ServiceRef reference) {
        Service service = reference.expose() == null || reference.expose() == ServiceRef.Expose.ENDPOINTS
                ? services().get(new WorkloadKey(namespace, reference.name()))
                : null;
        return service == null || service.selector() == null
                ? SelectedPods.UNKNOWN
                : select(namespace, service.selector(), service.publishesUnready());
    }

    private SelectedPods select(String namespace, Selector selector, boolean countUnready) {
        return pods.get()
                .map(all -> new SelectedPods(
                        all.get(namespace).stream()
                                .filter(pod -> pod.matches(selector))
                                .toList(),
                        true,
                        countUnready))
                .orElse(SelectedPods.UNKNOWN);
    }

    /** Why the Node is drained; empty if it is not, or the user may not list Nodes. */
    String drainOf(String node) {
        return drainedNodes.get().getOrDefault(node, "");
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

    private Optional<ListMultimap<String, CachedPod>> listPods() {
        ImmutableListMultimap.Builder<String, CachedPod> all = ImmutableListMultimap.builder();
        boolean isAllowed = ifAllowed(
                "Pods, so those that are unregistered or gone are not shown",
                () -> Pages.forEach(
                        Namespaces.select(client.pods(), scope),
                        pod -> all.put(pod.getMetadata().getNamespace(), CachedPod.of(pod))));
        return isAllowed ? Optional.of(all.build()) : Optional.empty();
    }

    private Map<WorkloadKey, Service> listServices() {
        Map<WorkloadKey, Service> all = new LinkedHashMap<>();
        ifAllowed(
                "Services, so those that are refused are not shown",
                () -> Pages.forEach(Namespaces.select(client.services(), scope), service -> {
                    Map<String, String> labels = service.getSpec().getSelector();
                    all.put(
                            new WorkloadKey(
                                    service.getMetadata().getNamespace(),
                                    service.getMetadata().getName()),
                            new Service(
                                    CachedService.of(service),
                                    labels.isEmpty() ? null : new Selector(labels, List.of()),
                                    Boolean.TRUE.equals(service.getSpec().getPublishNotReadyAddresses())));
                }));
        return all;
    }

    private List<Event> listWarnings() {
        List<Event> all = new ArrayList<>();
        ifAllowed(
                "Events, so a refused Service may be missing",
                () -> Pages.forEach(
                        Namespaces.select(client.v1().events(), scope)
                                .withFields(Map.of(
                                        "involvedObject.kind", "Service", "type", "Warning", "source", "allocsync")),
                        all::add));
        return all;
    }

    private boolean ifAllowed(String kindAndLoss, Runnable listing) {
        try {
            listing.run();
            return true;
        } catch (KubernetesClientException failure) {
            if (!PrunedCache.isForbidden(failure)) {
                throw failure;
            }
            warn.accept("you may not list " + kindAndLoss);
            return false;
        }
    }

    private static boolean isKnownThat(BooleanSupplier question) {
        try {
            return question.getAsBoolean();
        } catch (KubernetesClientException forbidden) {
            return false;
        }
    }
}
