package dev.allocsync.cli.plan;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.allocsync.api.Selector;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.model.Install;
import dev.allocsync.model.Source;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.CachedIngress;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The Pod templates, Services and Ingresses of the input, and what they show of a workload before it is applied. */
final class OtherKinds {
    private final PodTemplates templates = new PodTemplates();
    private final Map<WorkloadKey, ServiceManifest> services = new LinkedHashMap<>();
    private final ListMultimap<String, CachedIngress> ingresses = ArrayListMultimap.create();

    void add(String file, Document document, WorkloadKey key) {
        JsonNode tree = document.tree();
        if (ServiceManifest.isMeant(tree)) {
            services.put(key, new ServiceManifest(file, document, key));
        } else if (tree.path("kind").asText().equals("Ingress")) {
            Manifest.readAs(Ingress.class, tree, CachedIngress::of)
                    .ifPresent(ingress -> ingresses.put(key.namespace(), ingress));
        } else {
            templates.add(file, document, key);
        }
    }

    Collection<ServiceManifest> services() {
        return services.values();
    }

    List<CachedIngress> ingressesIn(String namespace) {
        return ingresses.get(namespace);
    }

    Optional<ServiceManifest> serviceOf(WorkloadKey key, WorkloadSpec spec) {
        return Source.of(spec) instanceof Source.Service service ? named(key, service.reference()) : Optional.empty();
    }

    /** The ports that the workload names, and its Pods or its Service lack. */
    List<Diagnostic> missingPorts(Install install, WorkloadKey key, WorkloadSpec spec) {
        return Source.of(spec)
                .match(new Source.ByKind<>(
                        listed -> List.of(),
                        pods -> templates.mistakesOf(install, key, spec, pods.selector()).stream()
                                .filter(mistake -> mistake.field().endsWith(".port"))
                                .toList(),
                        service -> named(key, service.reference())
                                .map(manifest -> manifest.missingPorts(spec))
                                .orElse(List.of()),
                        ingress -> List.of(),
                        route -> List.of()));
    }

    /** Why the workload would probably find nothing. What it refers to may well be in files that were not given. */
    Optional<Diagnostic> doubtAbout(WorkloadKey key, WorkloadSpec spec) {
        return Source.of(spec)
                .match(new Source.ByKind<>(
                        listed -> Optional.empty(),
                        pods -> templates
                                .doubtAbout(key.namespace(), pods.selector())
                                .map(doubt -> Diagnostic.at(pods.field(), doubt)),
                        service -> doubtAboutService(key, service.reference()),
                        ingress -> Optional.empty(),
                        route -> Optional.empty()));
    }

    /** The Pod templates with a readiness gate that none of these workloads would open. */
    List<Diagnostic> shutGates(List<Manifest> workloads, boolean followsAnnotations) {
        ListMultimap<String, Selector> selectors = ArrayListMultimap.create();
        Set<String> unknown = new HashSet<>();
        for (Manifest workload : workloads) {
            String namespace = workload.key().namespace();
            workload.spec()
                    .flatMap(spec -> selectorsOf(workload.key(), spec))
                    .ifPresentOrElse(found -> selectors.putAll(namespace, found), () -> unknown.add(namespace));
        }
        // The install may follow them, though plan was not told so.
        services.values().stream()
                .filter(service -> !followsAnnotations && service.isAnnotated())
                .forEach(service -> service.selector()
                        .ifPresent(pods -> selectors.put(service.key().namespace(), pods)));
        return templates.shutGates(selectors, unknown);
    }

    /** Empty if the input does not tell which Pods are behind the workload. */
    private Optional<List<Selector>> selectorsOf(WorkloadKey key, WorkloadSpec spec) {
        return Source.of(spec)
                .match(new Source.ByKind<>(
                        listed -> Optional.of(List.of()),
                        pods -> Optional.of(List.of(pods.selector())),
                        service -> named(key, service.reference())
                                .map(manifest -> manifest.selector().stream().toList()),
                        ingress -> Optional.empty(),
                        route -> Optional.empty()));
    }

    private Optional<ServiceManifest> named(WorkloadKey key, ServiceRef reference) {
        return Optional.ofNullable(services.get(new WorkloadKey(key.namespace(), reference.name())));
    }

    private Optional<Diagnostic> doubtAboutService(WorkloadKey key, ServiceRef reference) {
        if (services.isEmpty()) {
            return Optional.empty();
        }
        String name = "Service " + Text.quote(reference.name());
        Optional<ServiceManifest> service = named(key, reference);
        Optional<String> doubt = service.isEmpty()
                ? Optional.of("the input has no " + name + " in the namespace " + key.namespace())
                : service.flatMap(ServiceManifest::selector)
                        .flatMap(pods -> templates.doubtAbout(key.namespace(), pods))
                        .map(cause -> "the selector of " + name + " " + cause);
        return doubt.map(message -> Diagnostic.at("serviceRef.name", message));
    }
}
