package dev.allocsync.cli.check;

import static java.util.stream.Collectors.toSet;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.cli.kubernetes.Pages;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.model.Reason;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * What the install's workloads ask for.
 *
 * @param refusedPrefixes how the names start that Consul has refused, and that differ between allocations
 */
record Demands(
        Set<String> services, Set<String> refusedPrefixes, Set<String> upstreams, Set<String> identityNamespaces) {
    static Demands none() {
        return new Demands(new TreeSet<>(), new TreeSet<>(), new TreeSet<>(), new TreeSet<>());
    }

    /** It leaves out a namespace that may not be read. */
    static Demands of(KubernetesClient client, Settings settings, String clusterId) {
        Demands all = none();
        boolean allHaveIdentities = settings.isOn(Setting.REQUIRE_IDENTITY)
                && settings.defaultIdentity().isPresent();
        for (var scope : settings.namespaces().scopesOf(client.resources(ConsulWorkload.class))) {
            try {
                Pages.forEach(scope, workload -> all.add(workload, clusterId, allHaveIdentities));
            } catch (KubernetesClientException failure) {
                // The findings on the CRD and on the rights tell of these two.
                if (failure.getCode() != 403 && failure.getCode() != 404) {
                    throw failure;
                }
            }
        }
        return all;
    }

    void add(ConsulWorkload workload, String clusterId, boolean allHaveIdentities) {
        workload.getStatus().services().stream()
                .filter(service -> service.instances() > 0)
                .forEach(service -> services.add(service.name()));
        Set<String> reasons = workload.getStatus().conditions().stream()
                .map(WorkloadStatus.Condition::reason)
                .collect(toSet());
        boolean isRefused = reasons.contains(Reason.PERMISSION_DENIED.word());
        // A cure must not invite anyone to grant a name that the operator keeps from this team.
        boolean isStalled =
                Stream.of(Reason.values()).anyMatch(reason -> reason.stalls() && reasons.contains(reason.word()));
        for (ServiceSpec service :
                isStalled ? List.<ServiceSpec>of() : workload.getSpec().services()) {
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
        if (allHaveIdentities || workload.getSpec().identity() != null) {
            identityNamespaces.add(workload.getMetadata().getNamespace());
        }
    }
}
