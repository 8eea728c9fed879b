package dev.allocsync.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.allocsync.api.Selector;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import dev.allocsync.model.Traffic;
import dev.allocsync.model.Unconfirmed;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodReadinessGate;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of a Pod.
 *
 * @param annotations those that a workload which selects it has named
 * @param allocation null unless it has an IP and is neither terminating nor finished
 */
public record CachedPod(
        String name,
        String uid,
        Map<String, String> labels,
        Map<String, String> annotations,
        Traffic traffic,
        List<String> nodeAddresses,
        Phase phase,
        Gates gates,
        @Nullable Allocation allocation) {
    public static final String GATE = "allocsync.dev/registered";

    /** The Pods of one Deployment have equal labels, ports and containers, and may as well share them. */
    private static final Interner<Map<String, String>> LABELS = Interners.newWeakInterner();

    private static final Interner<Map<String, Integer>> PORTS = Interners.newWeakInterner();
    private static final Interner<Map<String, Boolean>> CONTAINERS = Interners.newWeakInterner();
    private static final Interner<Network> HOSTS = Interners.newWeakInterner();
    private static final Interner<List<String>> NODE_ADDRESSES = Interners.newWeakInterner();

    public enum Phase {
        LIVE,
        TERMINATING,
        /** Terminating, through the Eviction API. */
        EVICTED,
        FINISHED
    }

    /** The readiness gates that it lists. */
    public record Gates(boolean hasOurs, boolean isAnotherShut) {
        private static final Gates NONE = new Gates(false, false);

        private static Gates of(Pod pod) {
            List<PodReadinessGate> listed = pod.getSpec().getReadinessGates();
            return listed.isEmpty()
                    ? NONE
                    : new Gates(
                            hasGate(pod),
                            listed.stream()
                                    .map(PodReadinessGate::getConditionType)
                                    .anyMatch(type -> !GATE.equals(type) && !has(pod, type, "True")));
        }
    }

    /** As its kubelet last said. */
    public boolean areContainersReady() {
        return allocation != null && allocation.origin().isReady("");
    }

    public boolean awaitsGate() {
        return allocation != null && allocation.origin() instanceof Origin.Pod pod && pod.awaitsGate();
    }

    /** An absent selector matches nothing. */
    public boolean matches(@Nullable Selector selector) {
        return selector != null
                && labels.entrySet().containsAll(selector.matchLabels().entrySet())
                && selector.matchExpressions().stream()
                        .allMatch(requirement -> meets(requirement, labels.get(requirement.key())));
    }

    private static boolean meets(Selector.Requirement requirement, @Nullable String value) {
        return switch (requirement.operator()) {
            case IN -> value != null && requirement.values().contains(value);
            case NOT_IN -> value == null || !requirement.values().contains(value);
            case EXISTS -> value != null;
            case DOES_NOT_EXIST -> value == null;
        };
    }

    public static CachedPod of(Pod pod) {
        return of(pod, annotation -> false);
    }

    static CachedPod of(Pod pod, Predicate<String> named) {
        ObjectMeta metadata = pod.getMetadata();
        Map<String, String> labels = LABELS.intern(Map.copyOf(metadata.getLabels()));
        Traffic traffic = Traffic.annotatedIn(metadata.getAnnotations());
        List<String> nodeAddresses = nodeAddressesOf(pod);
        Phase phase = phaseOf(pod);
        boolean running =
                phase == Phase.LIVE && !Strings.isNullOrEmpty(pod.getStatus().getPodIP());
        return new CachedPod(
                metadata.getName(),
                metadata.getUid(),
                labels,
                Annotations.of(pod, named),
                traffic,
                nodeAddresses,
                phase,
                Gates.of(pod),
                running ? allocationOf(pod, labels, traffic, nodeAddresses) : null);
    }

    private static List<String> nodeAddressesOf(Pod pod) {
        return NODE_ADDRESSES.intern(Stream.concat(
                        Stream.ofNullable(pod.getStatus().getHostIP()),
                        pod.getStatus().getHostIPs().stream().map(HostIP::getIp))
                .filter(Hosts::isIp)
                .map(Hosts::canonical)
                .distinct()
                .toList());
    }

    private static Allocation allocationOf(
            Pod pod, Map<String, String> labels, Traffic traffic, List<String> nodeAddresses) {
        boolean hostNetwork = Boolean.TRUE.equals(pod.getSpec().getHostNetwork());
        List<Container> containers = Stream.concat(
                        pod.getSpec().getContainers().stream(),
                        pod.getSpec().getInitContainers().stream()
                                .filter(init -> "Always".equals(init.getRestartPolicy())))
                .toList();
        Map<String, Integer> ports = new HashMap<>();
        Map<String, Integer> hostPorts = new HashMap<>();
        containers.stream()
                .flatMap(container -> container.getPorts().stream())
                .filter(port -> port.getName() != null)
                .forEach(port -> {
                    int hostPort = hostNetwork ? port.getContainerPort() : requireNonNullElse(port.getHostPort(), 0);
                    if (ports.putIfAbsent(port.getName(), port.getContainerPort()) == null && hostPort != 0) {
                        hostPorts.put(port.getName(), hostPort);
                    }
                });
        String ip = pod.getStatus().getPodIP();
        String hostIp = requireNonNullElse(pod.getStatus().getHostIP(), hostNetwork ? ip : "");
        String otherIp =
                Hosts.inOtherFamily(ip, pod.getStatus().getPodIPs().stream().map(PodIP::getIp));
        return Allocation.builder(
                        pod.getMetadata().getName(),
                        HOSTS.intern(new Network(
                                hostIp, Map.copyOf(hostPorts), Hosts.inOtherFamily(hostIp, nodeAddresses.stream()))),
                        originOf(pod, containers))
                .driver(new Network(ip, PORTS.intern(Map.copyOf(ports)), otherIp))
                .autoAdvertise(true)
                .node(Strings.nullToEmpty(pod.getSpec().getNodeName()).intern())
                .labels(labels)
                .nodeAddresses(nodeAddresses)
                .traffic(traffic)
                .unconfirmed(isNodeLost(pod) ? Unconfirmed.NODE_LOST : null)
                .build();
    }

    private static Origin.Pod originOf(Pod pod, List<Container> containers) {
        Map<String, Boolean> ready =
                new HashMap<>(Maps.toMap(Lists.transform(containers, Container::getName), name -> false));
        List<ContainerStatus> statuses = Stream.concat(
                        pod.getStatus().getContainerStatuses().stream(),
                        pod.getStatus().getInitContainerStatuses().stream())
                .filter(status -> ready.containsKey(status.getName()))
                .toList();
        statuses.forEach(status -> ready.put(status.getName(), Boolean.TRUE.equals(status.getReady())));
        Map<String, String> annotations = pod.getMetadata().getAnnotations();
        String preferred = annotations.getOrDefault("kubectl.kubernetes.io/default-container", "");
        List<String> allowed =
                Splitter.on(',').trimResults().splitToList(annotations.getOrDefault(Feature.CONSENT, ""));
        return new Origin.Pod(
                pod.getMetadata().getUid(),
                has(pod, "ContainersReady", "True"),
                CONTAINERS.intern(Map.copyOf(ready)),
                (ready.containsKey(preferred) ? preferred : containers.get(0).getName()).intern(),
                Set.copyOf(Arrays.stream(Feature.values())
                        .filter(feature -> allowed.contains(feature.word()))
                        .toList()),
                startedAt(statuses, containers.size()),
                pod.getMetadata().getOwnerReferences().stream()
                        .anyMatch(
                                owner -> Boolean.TRUE.equals(owner.getController()) && !"Node".equals(owner.getKind())),
                hasGate(pod) && !has(pod, GATE, "True"));
    }

    /**
     * When a node stops reporting, the control plane clears {@code Ready} and leaves the rest stale. A kubelet clears it
     * under ready containers only for a gate, and gives that as the reason. The gates of others tell nothing, since a
     * load balancer's controller closes its own when the node dies. Ours never closes, so it must have opened before.
     */
    private static boolean isNodeLost(Pod pod) {
        PodCondition ready = condition(pod, "Ready", "False").orElse(null);
        return ready != null
                && !"ReadinessGatesNotReady".equals(ready.getReason())
                && has(pod, "ContainersReady", "True")
                && (!hasGate(pod)
                        || condition(pod, GATE, "True")
                                .filter(opened -> timeOf(opened).compareTo(timeOf(ready)) < 0)
                                .isPresent());
    }

    private static boolean hasGate(Pod pod) {
        return pod.getSpec().getReadinessGates().stream().anyMatch(gate -> GATE.equals(gate.getConditionType()));
    }

    private static String timeOf(PodCondition condition) {
        return Strings.nullToEmpty(condition.getLastTransitionTime());
    }

    private static Phase phaseOf(Pod pod) {
        if (pod.getMetadata().getDeletionTimestamp() != null) {
            return condition(pod, "DisruptionTarget", "True")
                            .filter(target -> "EvictionByEvictionAPI".equals(target.getReason()))
                            .isPresent()
                    ? Phase.EVICTED
                    : Phase.TERMINATING;
        }
        String phase = pod.getStatus().getPhase();
        return "Succeeded".equals(phase) || "Failed".equals(phase) ? Phase.FINISHED : Phase.LIVE;
    }

    private static @Nullable Instant startedAt(List<ContainerStatus> statuses, int containers) {
        List<Instant> starts = statuses.stream()
                .map(ContainerStatus::getState)
                .filter(state -> state != null
                        && state.getRunning() != null
                        && state.getRunning().getStartedAt() != null)
                .map(state -> Instant.parse(state.getRunning().getStartedAt()))
                .toList();
        return starts.size() < containers ? null : Collections.max(starts);
    }

    private static boolean has(Pod pod, String type, String status) {
        return condition(pod, type, status).isPresent();
    }

    private static Optional<PodCondition> condition(Pod pod, String type, String status) {
        return pod.getStatus().getConditions().stream()
                .filter(condition -> type.equals(condition.getType()) && status.equals(condition.getStatus()))
                .findFirst();
    }
}
