package dev.allocsync.sim;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Install;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.sync.Declaration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A workload with its Pods, as its user keeps changing it. */
final class App {
    static final CheckTargets TARGETS = CheckTargets.parse("127.0.0.0/8");

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, WorkloadSpec> SPECS = new ConcurrentHashMap<>();

    final WorkloadKey key;
    final Map<String, Pod> pods = new TreeMap<>();

    /** By port, which a service keeps through its renames. */
    final Map<Integer, Service> services = new TreeMap<>();

    Declaration.Version version;
    boolean isBroken;
    int servicesAdded;

    /** Null unless it has an identity. */
    @Nullable
    Token token;

    private final Install install;
    private @Nullable Resolver resolver;
    private @Nullable Desired desired;

    /** @param life counts its moves and recoveries, and is a tag, so that the oracle can tell news from what is stale */
    record Pod(String address, String node, boolean isReady, boolean isListening, int life) {
        boolean isHealthy() {
            return isReady && isListening;
        }
    }

    /** @param life tells it from an earlier service on that port */
    record Service(char name, int tag, int intervalSeconds, int life) {}

    App(String cluster, String name, String uid) {
        key = new WorkloadKey("shop", name);
        version = new Declaration.Version(uid, 1, false);
        install = new Install(cluster, TARGETS, Set.of());
    }

    String nameOf(int port) {
        return key.name() + "-" + port + "-" + services.get(port).name();
    }

    List<String> tagsOf(Pod pod, int port) {
        return List.of(
                "pod-" + pod.life(),
                "service-" + services.get(port).life() % 8,
                "tag-" + services.get(port).tag());
    }

    void podsChanged() {
        desired = null;
    }

    void specChanged() {
        version = new Declaration.Version(version.uid(), version.generation() + 1, version.deleting());
        resolver = null;
        desired = null;
    }

    void delete() {
        version = new Declaration.Version(version.uid(), version.generation(), true);
        specChanged();
    }

    Access access() {
        return token == null ? Access.OPERATOR : new Access.Granted(token);
    }

    /** By the operator's own resolver. */
    Desired desired() {
        if (desired == null) {
            resolver =
                    resolver != null ? resolver : new Resolver(install, key, SPECS.computeIfAbsent(json(), App::parse));
            desired = version.deleting()
                    ? Desired.NOTHING
                    : resolver.resolve(pods.entrySet().stream()
                            .map(pod -> allocation(pod.getKey(), pod.getValue()))
                            .toList());
        }
        return desired;
    }

    private String json() {
        return services.entrySet().stream()
                .map(one -> "{\"name\": \"$(workload.name)-" + one.getKey() + "-"
                        + one.getValue().name()
                        + "\", \"port\": " + (isBroken ? "\"typo\"" : one.getKey())
                        + ", \"tags\": [\"pod-$(label.life)\", \"service-"
                        + one.getValue().life() % 8 + "\", \"tag-"
                        + one.getValue().tag()
                        + "\"], \"checks\": [{\"type\": \"tcp\", \"interval\": \""
                        + one.getValue().intervalSeconds() + "s\"}]}")
                .collect(joining(", ", "{\"podSelector\": {}, \"services\": [", "]}"));
    }

    private static WorkloadSpec parse(String json) {
        try {
            return JSON.readValue(json, WorkloadSpec.class);
        } catch (JsonProcessingException malformed) {
            throw new AssertionError(malformed);
        }
    }

    private static Allocation allocation(String name, Pod pod) {
        Origin origin =
                new Origin.Pod(name, pod.isReady(), Map.of("app", pod.isReady()), "app", Set.of(), null, true, false);
        return Allocation.builder(name, new Network("", Map.of(), ""), origin)
                .driver(new Network(pod.address(), Map.of(), ""))
                .autoAdvertise(true)
                .node(pod.node())
                .labels(Map.of("life", Integer.toString(pod.life())))
                .build();
    }
}
