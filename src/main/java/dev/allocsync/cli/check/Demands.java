package dev.allocsync.cli.check;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.cli.kubernetes.Pages;
import dev.allocsync.model.Reason;
import dev.allocsync.source.Namespaces;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.Set;
import java.util.TreeSet;

/**
 * What the install's workloads ask for.
 *
 * @param refusedPrefixes how the names start that Consul has refused, and that differ between allocations
 */
record Demands(
        Set<String> services, Set<String> refusedPrefixes, Set<String> upstreams, Set<String> identityNamespaces) {
    static final Demands NONE = new Demands(Set.of(), Set.of(), Set.of(), Set.of());

    /** It leaves out a namespace that may not be read. */
    static Demands of(KubernetesClient client, Namespaces namespaces, String clusterId) {
        Demands all = new Demands(new TreeSet<>(), new TreeSet<>(), new TreeSet<>(), new TreeSet<>());
        for (var scope : namespaces.scopesOf(client.resources(ConsulWorkload.class))) {
            try {
                Pages.forEach(scope, workload -> all.add(workload, clusterId));
            } catch (KubernetesClientException failure) {
                // The findings on the CRD and on the rights tell of these two.
                if (failure.getCode() != 403 && failure.getCode() != 404) {
                    throw failure;
                }
            }
        }
        return all;
    }

    private void add(ConsulWorkload workload, String clusterId) {
        services.addAll(workload.serviceNames());
        boolean isRefused = workload.getStatus().conditions().stream()
                .anyMatch(condition -> Reason.PERMISSION_DENIED.word().equals(condition.reason()));
        for (ServiceSpec service : workload.getSpec().services()) {
            String name = service.name()
                    .replace("$(workload.name)", workload.getMetadata().getName())
                    .replace("$(workload.namespace)", workload.getMetadata().getNamespace())
                    .replace("$(cluster.id)", clusterId);
            if (!name.contains("$(")) {
                services.add(name);
            } else if (isRefused) {
                refusedPrefixes.add(name.substring(0, name.indexOf("$(")));
            }
        }
        workload.getSpec().upstreams().stream()
                .filter(upstream -> upstream.datacenter().isEmpty())
                .forEach(upstream -> upstreams.add(upstream.service()));
        if (workload.getSpec().identity() != null) {
            identityNamespaces.add(workload.getMetadata().getNamespace());
        }
    }
}
