package dev.allocsync.sim;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Maps;
import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.api.WorkloadStatus;
import dev.allocsync.consul.Access;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.source.AllocationSource;
import dev.allocsync.source.StoredSpec;
import dev.allocsync.sync.Declaration;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A workload with its Pods or its listed allocations, as its user keeps changing it. */
final class App {
    static final CheckTargets TARGETS = CheckTargets.parse("127.0.0.0/9");
    static final List<Integer> PORTS = List.of(1, 2);
    static final int CLOSED_PORT = 9;

    /** The key of the meta that has the lives of the Pod and of the service. */
    static final String LIVES = "lives";

    private static final ObjectMapper JSON = new ObjectMapper();

    final WorkloadKey key;
    final boolean isListed;
    final Map<String, Pod> pods = new TreeMap<>();

    /** Also those that it no longer has. */
    final List<Pod> everyPod = new ArrayList<>();

    /** By port, which a service keeps through its renames. */
    final Map<Integer, Service> services = new TreeMap<>();

    Declaration.Version version;
    Mistake mistake = Mistake.NONE;

    /** Whether its spec says so. */
    boolean isImmediate;

    boolean isDrained;
    int servicesAdded;

    /** Counts the edits that take an allocation out of its list, or move one, and name no successor. */
    int listLife;

    /** Null unless it has an identity. */
    @Nullable
    Token token;

    /** What its status keeps. */
    WorkloadStatus.@Nullable Applied applied;

    private @Nullable WorkloadSpec spec;
    private int podChanges;

    enum Mistake {
        NONE,
        RESERVED_KEY,
        /** A list is invalid with it, and Pods do not fit it. */
        MISSING_LABEL,
        /** A list has none. */
        SELECTOR,
        CHECKED_PORT
    }

    /**
     * @param tag counts the edits of its tags
     * @param life tells it from an earlier service on that port
     */
    record Service(char name, int tag, int intervalSeconds, boolean overridesTags, int life) {
        List<String> tags() {
            return List.of("tag-" + tag % 2);
        }
    }

    App(String name, String uid, boolean isListed) {
        key = new WorkloadKey("shop", name);
        this.isListed = isListed;
        version = new Declaration.Version(uid, 1, false);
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

    /** Whether the operator may hold its spec back: that has a mistake, or fewer than half of its allocations are well. */
    boolean mayBeHeld() {
        return mistake != Mistake.NONE
                || 2
                                * pods.values().stream()
                                        .filter(pod -> pod.isReady && pod.answers())
                                        .count()
                        < Math.max(1, pods.size());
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

    /** Whether it must go on passing. A check of the closed port passes only by inheritance, until it is probed. */
    boolean isPromised(Entry entry, Pod pod) {
        return mistake != Mistake.CHECKED_PORT && isCurrent(entry, pod);
    }

    /** The entries that the applied spec in its status does not ask for. */
    Predicate<Entry> beyondAppliedSpec() {
        WorkloadSpec saved =
                applied == null ? null : StoredSpec.decode(applied.spec()).orElseThrow();
        return entry -> saved == null
                || saved.services().stream()
                        .noneMatch(service ->
                                service.port().getIntVal() == entry.definition().port())
                || (isListed
                        && saved.allocations().stream()
                                .noneMatch(one ->
                                        one.address().equals(entry.definition().address())));
    }

    void podsChanged() {
        podChanges++;
        if (isListed) {
            specChanged();
        }
    }

    void specChanged() {
        version = new Declaration.Version(version.uid(), version.generation() + 1, version.deleting());
        spec = null;
    }

    void delete() {
        version = new Declaration.Version(version.uid(), version.generation(), true);
        specChanged();
    }

    Access access() {
        return token == null ? Access.OPERATOR : new Access.Granted(token);
    }

    /** As the API server has it. */
    ConsulWorkload resource() {
        if (spec == null) {
            spec = parse(json());
        }
        ConsulWorkload resource = new ConsulWorkload();
        ObjectMeta metadata = resource.getMetadata();
        metadata.setNamespace(key.namespace());
        metadata.setName(key.name());
        metadata.setUid(version.uid());
        metadata.setGeneration(version.generation());
        metadata.setDeletionTimestamp(version.deleting() ? Instant.EPOCH.toString() : null);
        resource.setSpec(spec);
        resource.setStatus(new WorkloadStatus(-1, List.of(), "", 0, 0, 0, 0, List.of(), List.of(), List.of(), applied));
        return resource;
    }

    /** The allocations that one of its specs gives. */
    AllocationSource sourceOf(WorkloadSpec one) {
        return new AllocationSource() {
            private int seen;

            @Override
            public Found read(boolean all) {
                boolean isNews = all || (!isListed && seen != podChanges);
                seen = podChanges;
                if (!isNews) {
                    return Found.unchanged(null);
                }
                return Found.all(
                        isListed || !one.podSelector().matchLabels().isEmpty()
                                ? Allocation.listedIn(one)
                                : List.copyOf(Maps.transformEntries(pods, App::allocation)
                                        .values()),
                        null);
            }
        };
    }

    private String json() {
        String source = isListed
                ? Maps.transformEntries(pods, App::json).values().stream()
                        .collect(joining(", ", "'allocations': [", "]"))
                : "'podSelector': {" + (mistake == Mistake.SELECTOR ? "'matchLabels': {'app': 'typo'}}" : "}");
        return Maps.transformEntries(services, this::json).values().stream()
                .collect(joining(
                        ", ",
                        "{" + source + maintenance(isDrained) + (isImmediate ? ", 'updateStrategy': 'immediate'" : "")
                                + ", 'services': [",
                        "]}"))
                .replace('\'', '"');
    }

    private String json(int port, Service service) {
        return "{'name': '$(workload.name)-" + port + "-" + service.name()
                + "', 'port': " + port
                + ", 'tags': ['" + service.tags().get(0)
                + "'], 'enableTagOverride': " + service.overridesTags()
                + ", 'meta': {'" + LIVES + "': '$(label.life)/" + service.life()
                + "'" + mistypedMeta() + "}, 'checks': [{"
                + (mistake == Mistake.CHECKED_PORT ? "'port': " + CLOSED_PORT + ", " : "")
                + "'type': 'tcp', 'timeout': '200ms', 'interval': '" + service.intervalSeconds()
                + "s'}]}";
    }

    private String mistypedMeta() {
        return switch (mistake) {
            case RESERVED_KEY -> ", 'consul-typo': ''";
            case MISSING_LABEL -> ", 'typo': '$(label.typo)'";
            case NONE, SELECTOR, CHECKED_PORT -> "";
        };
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
