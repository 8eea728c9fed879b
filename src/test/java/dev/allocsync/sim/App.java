package dev.allocsync.sim;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Maps;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Install;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.sync.Declaration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A workload with its Pods or its listed allocations, as its user keeps changing it. */
final class App {
    static final CheckTargets TARGETS = CheckTargets.parse("127.0.0.0/9");
    static final List<Integer> PORTS = List.of(1, 2);

    /** The key of the meta that has the lives of the Pod and of the service. */
    static final String LIVES = "lives";

    private static final ObjectMapper JSON = new ObjectMapper();

    final WorkloadKey key;
    final boolean isListed;
    final Map<String, Pod> pods = new TreeMap<>();

    /** Also those that it no longer has. */
    final List<String> everyAddress = new ArrayList<>();

    /** By port, which a service keeps through its renames. */
    final Map<Integer, Service> services = new TreeMap<>();

    Declaration.Version version;
    boolean isBroken;
    boolean isDrained;
    int servicesAdded;

    /** Counts the edits that take an allocation out of its list, or move one, and name no successor. */
    int listLife;

    /** Null unless it has an identity. */
    @Nullable
    Token token;

    private final Install install;
    private @Nullable Resolver resolver;
    private List<Allocation> listed = List.of();
    private @Nullable Desired desired;

    /**
     * @param tag counts the edits of its tags
     * @param life tells it from an earlier service on that port
     */
    record Service(char name, int tag, int intervalSeconds, boolean overridesTags, int life) {
        List<String> tags() {
            return List.of("tag-" + tag % 2);
        }
    }

    App(String cluster, String name, String uid, boolean isListed) {
        key = new WorkloadKey("shop", name);
        this.isListed = isListed;
        version = new Declaration.Version(uid, 1, false);
        install = new Install(cluster, TARGETS, Set.of());
    }

    String nameOf(int port) {
        return key.name() + "-" + port + "-" + services.get(port).name();
    }

    String livesOf(Pod pod, int port) {
        return pod.life + "/" + services.get(port).life();
    }

    boolean isDrained(Pod pod) {
        return isDrained || pod.isDrained;
    }

    boolean shouldPass(Pod pod) {
        return pod.isReady && pod.answers() && !isDrained(pod);
    }

    /** One over TCP, one for a Pod's readiness, and one for a drain. */
    int checksOf(Pod pod) {
        return 1 + (isListed ? 0 : 1) + (isDrained(pod) ? 1 : 0);
    }

    /** Whether the entry shows that its writer knew of the Pod and the service as they are now. */
    boolean isCurrent(Entry entry, Pod pod) {
        Definition definition = entry.definition();
        Service service = services.get(definition.port());
        return entry.checks().size() == checksOf(pod)
                && livesOf(pod, definition.port()).equals(definition.meta().get(LIVES))
                && definition.name().equals(nameOf(definition.port()))
                && (service.overridesTags() || definition.tags().equals(service.tags()));
    }

    void podsChanged() {
        desired = null;
        if (isListed) {
            specChanged();
        }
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
        if (version.deleting()) {
            return Desired.NOTHING;
        }
        if (resolver == null) {
            WorkloadSpec spec = parse(json());
            resolver = new Resolver(install, key, spec);
            listed = Allocation.listedIn(spec);
        }
        if (desired == null) {
            desired = resolver.resolve(
                    isListed
                            ? listed
                            : List.copyOf(
                                    Maps.transformEntries(pods, App::allocation).values()));
        }
        return desired;
    }

    private String json() {
        String source = isListed
                ? Maps.transformEntries(pods, App::json).values().stream()
                        .collect(joining(", ", "'allocations': [", "]"))
                : "'podSelector': {}";
        return Maps.transformEntries(services, this::json).values().stream()
                .collect(joining(", ", "{" + source + maintenance(isDrained) + ", 'services': [", "]}"))
                .replace('\'', '"');
    }

    private String json(int port, Service service) {
        return "{'name': '$(workload.name)-" + port + "-" + service.name()
                + "', 'port': " + (isBroken ? "'typo'" : port)
                + ", 'tags': ['" + service.tags().get(0)
                + "'], 'enableTagOverride': " + service.overridesTags()
                + ", 'meta': {'" + LIVES + "': '$(label.life)/" + service.life()
                + "'}, 'checks': [{'type': 'tcp', 'timeout': '200ms', 'interval': '" + service.intervalSeconds()
                + "s'}]}";
    }

    private static String json(String name, Pod pod) {
        return "{'name': '" + name + "', 'address': '" + pod.address + "', 'labels': {'life': '" + pod.life + "'}"
                + maintenance(pod.isDrained) + "}";
    }

    private static String maintenance(boolean isDrained) {
        return isDrained ? ", 'maintenance': 'repair'" : "";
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
                new Origin.Pod(name, pod.isReady, Map.of("app", pod.isReady), "app", Set.of(), null, true, false);
        return Allocation.builder(name, new Network("", Map.of(), ""), origin)
                .driver(new Network(pod.address, Map.of(), ""))
                .autoAdvertise(true)
                .node(pod.node)
                .labels(Map.of("life", Integer.toString(pod.life)))
                .build()
                .drained(pod.isDrained ? "repair" : "");
    }
}
