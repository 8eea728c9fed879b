package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Probe;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.resolve.Specs;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.GRPCRoute;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.Gateway;
import io.fabric8.kubernetes.api.model.gatewayapi.v1.HTTPRoute;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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

    /** What is to run once five minutes have passed. */
    private final List<Runnable> timers = new ArrayList<>();

    public final Sources sources = new Sources(
            CLIENT, new Namespaces(Set.of()), Set.of(Feature.INGRESS, Feature.GATEWAY), woken::add, timers::add);

    public Caches() {
        Services services = sources.services();
        List.of(
                        sources.pods().cache,
                        services.services,
                        services.slices,
                        sources.nodes.cache,
                        services.ingresses().cache,
                        sources.routes.gateways.cache,
                        sources.routes.listenerSets.cache,
                        sources.routes.loadBalancers.cache,
                        sources.routes.http.cache,
                        sources.routes.grpc.cache)
                .forEach(cache -> cache.noteListed(Namespaces.CLUSTER));
    }

    /** @param metadata fields of it, in YAML's flow style */
    public void pod(String name, String metadata, String ip, boolean ready, boolean awaitsGate) {
        apply("""
                apiVersion: v1
                kind: Pod
                metadata: {name: %s, uid: u, %s}
                spec: {nodeName: n0, containers: [{name: app}], readinessGates: [%s]}
                status: {podIP: "%s", conditions: [{type: ContainersReady, status: "%s"}]}
                """.formatted(
                        name,
                        metadata,
                        awaitsGate ? "{conditionType: " + CachedPod.GATE + "}" : "",
                        ip,
                        ready ? "True" : "False"));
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
        sources.nodes.cache.change(
                "/" + name, new CachedNode(name, Map.of(), List.of(address), List.of(), false, false, ""));
    }

    /** Puts each document into the cache of its kind. */
    public void apply(String yaml) {
        for (String document : Splitter.on("---\n").split(yaml)) {
            HasMetadata object = document.contains("\nkind: ListenerSet")
                    ? YAML.unmarshal(document, ListenerSet.class)
                    : YAML.unmarshal(document);
            String namespace = object instanceof Node
                    ? ""
                    : requireNonNullElse(object.getMetadata().getNamespace(), Specs.KEY.namespace());
            object.getMetadata().setNamespace(namespace);
            String key = namespace + "/" + object.getMetadata().getName();
            if (object instanceof Pod pod) {
                sources.pods().cache.change(key, CachedPod.of(pod, Annotations.ALL));
            } else if (object instanceof Node node) {
                sources.nodes.cache.change(key, CachedNode.of(node));
            } else if (object instanceof Service service) {
                sources.services().services.change(key, CachedService.of(service));
                sources.routes.loadBalancers.cache.change(key, CachedLoadBalancer.of(service));
            } else if (object instanceof Ingress ingress) {
                sources.services().ingresses().cache.change(key, CachedIngress.of(ingress));
            } else if (object instanceof Gateway gateway) {
                sources.routes.gateways.cache.change(key, CachedGateway.of(gateway));
            } else if (object instanceof ListenerSet set) {
                sources.routes.listenerSets.cache.change(key, CachedListenerSet.of(set));
            } else if (object instanceof HTTPRoute route) {
                sources.routes.http.cache.change(key, CachedRoute.of(route, Annotations.ALL));
            } else if (object instanceof GRPCRoute route) {
                sources.routes.grpc.cache.change(key, CachedRoute.of(route, Annotations.ALL));
            } else {
                sources.services().slices.change(key, SliceEndpoint.in((EndpointSlice) object));
            }
        }
    }

    void passFiveMinutes() {
        timers.forEach(Runnable::run);
        timers.clear();
    }

    /** What a workload with this spec asks now. */
    public Desired resolve(String yaml) {
        // Without the marker, text that starts with a brace is read as JSON.
        WorkloadSpec spec = YAML.unmarshal("---\n" + yaml, WorkloadSpec.class);
        Resolver resolver = new Resolver(Specs.INSTALL, Specs.KEY, spec);
        try (AllocationSource source = sources.open(Specs.KEY, spec, resolver.variables())) {
            return source.read(true).resolveWith(resolver);
        }
    }

    /** Each instance as its allocation, address, port and readiness. */
    public static List<String> instancesOf(Desired desired) {
        return desired.allocations().stream()
                .flatMap(resolved -> resolved.instances().stream()
                        .map(instance -> resolved.allocation().name() + " "
                                + HostAndPort.fromParts(
                                        instance.definition().address(),
                                        instance.definition().port())
                                + instance.checks().stream()
                                        .map(check ->
                                                check.probe() instanceof Probe.Fixed fixed ? " " + fixed.output() : "")
                                        .collect(joining())))
                .toList();
    }
}
