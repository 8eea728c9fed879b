package dev.allocsync.e2e.rig;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerPortBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The Pods of a namespace. There is no kubelet, so tests write the status that one would. */
public record Pods(Namespace namespace) {
    public static final String NODE = "node-1";

    private static final AtomicInteger addresses = new AtomicInteger();

    /** A loopback address that no other Pod of the run has. */
    public static String newIp() {
        int n = addresses.getAndIncrement();
        return "127.1." + n / 250 + "." + (n % 250 + 1);
    }

    /** A Pod on {@link #NODE} with one container, {@code app}. Adjust it, and give it to {@link #create}. */
    public static PodBuilder pod(String name, Map<String, String> labels, Map<String, Integer> ports) {
        List<ContainerPort> named = ports.entrySet().stream()
                .map(port -> new ContainerPortBuilder()
                        .withName(port.getKey())
                        .withContainerPort(port.getValue())
                        .build())
                .toList();
        return new PodBuilder()
                .withNewMetadata()
                .withName(name)
                .withLabels(labels)
                .endMetadata()
                .withNewSpec()
                .withNodeName(NODE)
                .addNewContainer()
                .withName("app")
                .withImage("app")
                .withPorts(named)
                .endContainer()
                .endSpec();
    }

    /** Creates it Pending, without an IP. */
    public Pod create(PodBuilder pod) {
        return namespace
                .cluster()
                .client()
                .pods()
                .inNamespace(namespace.name())
                .resource(pod.build())
                .create();
    }

    /** Creates it running and ready. */
    public Pod run(PodBuilder pod, String ip) {
        String name = create(pod).getMetadata().getName();
        start(name, ip);
        return setReady(name, true);
    }

    /** Gives it an IP, and starts its containers unready. */
    public Pod start(String name, String ip) {
        return editStatus(name, pod -> {
            PodStatus status = pod.getStatus();
            status.setPhase("Running");
            status.setStartTime(now());
            status.setHostIP("127.0.0.1");
            status.setHostIPs(List.of(new HostIP("127.0.0.1")));
            status.setPodIP(ip);
            status.setPodIPs(List.of(new PodIP(ip)));
            status.setContainerStatuses(
                    pod.getSpec().getContainers().stream().map(Pods::running).toList());
            status.setInitContainerStatuses(pod.getSpec().getInitContainers().stream()
                    .filter(init -> "Always".equals(init.getRestartPolicy()))
                    .map(Pods::running)
                    .toList());
        });
    }

    public Pod setReady(String name, boolean ready) {
        return editStatus(name, pod -> containers(pod).forEach(container -> container.setReady(ready)));
    }

    public Pod setReady(String name, String container, boolean ready) {
        return editStatus(
                name,
                pod -> containers(pod)
                        .filter(one -> one.getName().equals(container))
                        .findFirst()
                        .orElseThrow()
                        .setReady(ready));
    }

    /** @param phase {@code Succeeded} or {@code Failed} */
    public Pod finish(String name, String phase) {
        return editStatus(name, pod -> {
            pod.getStatus().setPhase(phase);
            containers(pod).forEach(container -> container.setReady(false));
        });
    }

    /** All that the node controller does to a Pod of a silent node. */
    public void clearReady(String name) {
        resource(name).editStatus(pod -> {
            setCondition(pod, "Ready", false);
            return pod;
        });
    }

    /** Changes the status, then derives {@code ContainersReady} and, with the readiness gates, {@code Ready}. */
    public Pod editStatus(String name, Consumer<Pod> change) {
        while (true) {
            Pod pod = get(name);
            change.accept(pod);
            boolean containersReady =
                    containers(pod).findAny().isPresent() && containers(pod).allMatch(ContainerStatus::getReady);
            setCondition(pod, "ContainersReady", containersReady);
            setCondition(
                    pod,
                    "Ready",
                    containersReady
                            && pod.getSpec().getReadinessGates().stream()
                                    .allMatch(gate -> isTrue(pod, gate.getConditionType())));
            try {
                return namespace.cluster().client().resource(pod).updateStatus();
            } catch (KubernetesClientException e) {
                if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                    throw e;
                }
            }
        }
    }

    /** Sets a label, or with null removes it. */
    public Pod label(String name, String key, @Nullable String value) {
        return patchMetadata(name, "labels", key, value);
    }

    /** Sets an annotation, or with null removes it. */
    public Pod annotate(String name, String key, @Nullable String value) {
        return patchMetadata(name, "annotations", key, value);
    }

    private Pod patchMetadata(String name, String field, String key, @Nullable String value) {
        ObjectNode patch = Json.object();
        patch.putObject("metadata").putObject(field).put(key, value);
        return resource(name).patch(PatchContext.of(PatchType.JSON_MERGE), patch.toString());
    }

    /** Deletes it gracefully. If it is on a node, it stays terminating until {@link #remove}. */
    public void terminate(String name) {
        resource(name).delete();
    }

    public void remove(String name) {
        resource(name).withGracePeriod(0).delete();
    }

    public Pod get(String name) {
        return Optional.ofNullable(resource(name).get())
                .orElseThrow(() -> new NoSuchElementException("No Pod " + name));
    }

    public List<Pod> list() {
        return namespace
                .cluster()
                .client()
                .pods()
                .inNamespace(namespace.name())
                .list()
                .getItems();
    }

    public static boolean isTrue(Pod pod, String condition) {
        return pod.getStatus().getConditions().stream()
                .anyMatch(one ->
                        one.getType().equals(condition) && one.getStatus().equals("True"));
    }

    private PodResource resource(String name) {
        return namespace.cluster().client().pods().inNamespace(namespace.name()).withName(name);
    }

    private static Stream<ContainerStatus> containers(Pod pod) {
        return Stream.concat(
                pod.getStatus().getContainerStatuses().stream(), pod.getStatus().getInitContainerStatuses().stream());
    }

    private static void setCondition(Pod pod, String type, boolean value) {
        List<PodCondition> conditions = pod.getStatus().getConditions();
        String status = value ? "True" : "False";
        conditions.removeIf(
                one -> one.getType().equals(type) && !one.getStatus().equals(status));
        if (conditions.stream().noneMatch(one -> one.getType().equals(type))) {
            conditions.add(new PodConditionBuilder()
                    .withType(type)
                    .withStatus(status)
                    .withLastTransitionTime(now())
                    .build());
        }
    }

    private static ContainerStatus running(Container container) {
        return new ContainerStatusBuilder()
                .withName(container.getName())
                .withImage(container.getImage())
                .withImageID("")
                .withRestartCount(0)
                .withStarted(true)
                .withReady(false)
                .withNewState()
                .withNewRunning(now())
                .endState()
                .build();
    }

    private static String now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
