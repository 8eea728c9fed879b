package dev.allocsync.cli.check;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.model.Feature;
import dev.allocsync.source.Namespaces;
import io.fabric8.kubernetes.api.model.authorization.v1.ResourceAttributes;
import io.fabric8.kubernetes.api.model.authorization.v1.ResourceAttributesBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * One verb on one kind in Kubernetes.
 *
 * @param resource as kubectl writes it, such as {@code consulworkloads.allocsync.dev/status}
 * @param namespace empty for the whole cluster
 * @param name empty for every object
 */
record Right(String verb, String resource, String namespace, String name) {
    static final List<Right> TO_NODES = in("", "list watch", "nodes").toList();

    private static final String WORKLOADS = "consulworkloads.allocsync.dev";
    private static final String SLICES = "endpointslices.discovery.k8s.io";

    /**
     * Those that the chart grants for these settings. A test holds the two equal.
     *
     * @param identityNamespaces those in which a workload has an identity
     */
    static List<Right> neededBy(Settings settings, String home, Set<String> identityNamespaces) {
        List<Stream<Right>> rights = new ArrayList<>();
        Namespaces namespaces = settings.namespaces();
        for (String watched : namespaces.isAll() ? Set.of("") : new TreeSet<>(namespaces.listed())) {
            rights.add(whereWatched(watched));
            settings.features().stream().sorted().forEach(feature -> rights.add(of(feature, watched)));
        }
        if (namespaces.isAll()) {
            rights.add(TO_NODES.stream());
        }
        if (settings.clusterId().isEmpty()) {
            rights.add(Stream.of(new Right("get", "namespaces", "", "kube-system")));
        }
        if (settings.isOn(Setting.LEADER_ELECTION)) {
            rights.add(in(home, "get create update patch", "leases.coordination.k8s.io"));
        }
        if (settings.authMethod().isPresent() || settings.loginMethod().isPresent()) {
            rights.add(in(home, "list create delete", "secrets"));
        }
        if (settings.authMethod().isPresent()) {
            for (String team : identityNamespaces) {
                rights.add(
                        Stream.concat(in(team, "get", "serviceaccounts"), in(team, "create", "serviceaccounts/token")));
            }
        }
        return rights.stream().flatMap(some -> some).distinct().toList();
    }

    private static Stream<Right> whereWatched(String namespace) {
        return Streams.concat(
                in(namespace, "get list watch patch update", WORKLOADS),
                in(namespace, "patch", WORKLOADS + "/status", "pods/status"),
                in(namespace, "update", WORKLOADS + "/finalizers"),
                in(namespace, "create patch", "events"),
                in(namespace, "list watch", "pods", "services", SLICES));
    }

    private static Stream<Right> of(Feature feature, String namespace) {
        return switch (feature) {
            case EXEC -> in(namespace, "get create", "pods/exec");
            case RESTART -> in(namespace, "create", "pods/eviction");
            case UPSTREAMS ->
                Stream.concat(
                        in(namespace, "create update delete", "services", SLICES),
                        in(namespace, "create", SLICES + "/restricted"));
            case ANNOTATIONS ->
                Stream.concat(
                        in(namespace, "create delete", WORKLOADS), in(namespace, "update", "services/finalizers"));
            case SECRETS -> in(namespace, "get", "secrets");
            case INGRESS -> in(namespace, "list watch", "ingresses.networking.k8s.io");
            case GATEWAY ->
                Stream.of("gateways", "listenersets", "httproutes", "grpcroutes")
                        .flatMap(kind -> in(namespace, "list watch", kind + ".gateway.networking.k8s.io"));
        };
    }

    private static Stream<Right> in(String namespace, String verbs, String... resources) {
        return Stream.of(resources)
                .flatMap(resource ->
                        Splitter.on(' ').splitToStream(verbs).map(verb -> new Right(verb, resource, namespace, "")));
    }

    ResourceAttributes attributes() {
        List<String> parts = Splitter.on('/').splitToList(resource);
        List<String> kind = Splitter.on('.').limit(2).splitToList(parts.get(0));
        return new ResourceAttributesBuilder()
                .withVerb(verb)
                .withResource(kind.get(0))
                .withGroup(Iterables.get(kind, 1, ""))
                .withSubresource(Iterables.get(parts, 1, ""))
                .withNamespace(namespace)
                .withName(name)
                .build();
    }

    /** All but the verb, in words. */
    String object() {
        return resource + (name.isEmpty() ? "" : " named " + name) + " in "
                + (namespace.isEmpty() ? "the cluster" : namespace);
    }
}
