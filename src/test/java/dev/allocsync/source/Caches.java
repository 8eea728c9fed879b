package dev.allocsync.source;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Sources whose caches a test fills in the informers' place, in the namespace of {@link Specs#KEY}. */
public final class Caches {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();
    private static final String PREFIX = Specs.KEY.namespace() + "/";

    /** It is never called, since every scope counts as listed. */
    private static final KubernetesClient CLIENT = new KubernetesClientBuilder()
            .withConfig(new ConfigBuilder(Config.empty())
                    .withMasterUrl("http://127.0.0.1:1")
                    .build())
            .build();

    public final List<WorkloadKey> woken = new ArrayList<>();
    public final Sources sources = new Sources(CLIENT, new Namespaces(Set.of()), Set.of(), woken::add);

    public Caches() {
        Services services = sources.services();
        List.of(sources.pods().cache, services.services, services.slices, services.nodeAddresses)
                .forEach(cache -> cache.noteListed(Namespaces.CLUSTER));
    }

    /** @param metadata fields of it, in YAML's flow style */
    public void pod(String name, String metadata, String ip, boolean ready, boolean awaitsGate) {
        Pod pod = YAML.unmarshal(
                """
                metadata: {name: %s, uid: u, %s}
                spec: {containers: [{name: app}], readinessGates: [%s]}
                status: {podIP: "%s", conditions: [{type: ContainersReady, status: "%s"}]}
                """.formatted(
                                name,
                                metadata,
                                awaitsGate ? "{conditionType: " + CachedPod.GATE + "}" : "",
                                ip,
                                ready ? "True" : "False"),
                Pod.class);
        sources.pods().cache.change(PREFIX + name, CachedPod.of(pod));
    }

    public void removePod(String name) {
        sources.pods().cache.change(PREFIX + name, null);
    }

    /** The Service {@code web}. */
    public void service(String spec) {
        Service service = YAML.unmarshal("metadata: {name: web, uid: u}\nspec: " + spec, Service.class);
        sources.services().services.change(PREFIX + "web", CachedService.of(service));
    }

    public void removeService() {
        sources.services().services.change(PREFIX + "web", null);
    }

    public void slice(String name, String service, String fields) {
        EndpointSlice slice = YAML.unmarshal(
                "metadata: {name: %s, labels: {kubernetes.io/service-name: %s}}\n%s".formatted(name, service, fields),
                EndpointSlice.class);
        sources.services().slices.change(PREFIX + name, SliceEndpoint.in(slice));
    }

    public void removeSlice(String name) {
        sources.services().slices.change(PREFIX + name, null);
    }

    public void node(String name, String address) {
        sources.services().nodeAddresses.change("/" + name, address);
    }
}
