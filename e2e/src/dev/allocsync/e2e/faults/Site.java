package dev.allocsync.e2e.faults;

import static dev.allocsync.e2e.rig.Waiting.eventually;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Machine;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Setup;
import dev.allocsync.e2e.rig.Stage;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** An install and all its servers. A run that passes leaves only the ballast for the next. */
final class Site {
    /** Only a run that is stuck reaches it. What must happen soon is counted in resyncs instead. */
    static final Duration PATIENCE = Duration.ofMinutes(4);

    static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(2);

    static final Duration PROBATION = Duration.ofSeconds(2);

    private final Datacenter datacenter;
    private final Targets targets;
    private final Duration lease;
    private final boolean isRecentConsul;
    private final KubernetesClient impatientClient;
    private final boolean spreads;
    private final Stage stage;
    private final Replicas replicas;
    private final List<Machine> machines;

    Site(Rig rig, Mode mode, Consul.Options consul, int replicaCount, Duration lease, boolean spreads) {
        this.spreads = spreads;
        this.lease = lease;
        CompletableFuture<Cluster> cluster =
                CompletableFuture.supplyAsync(rig::cluster, task -> new Thread(task).start());
        // On 127.0.0.1 a server would be the agent of every Pod's node.
        datacenter = new Datacenter(rig, mode == Mode.NODES ? consul.address(Machine.newAddress()) : consul);
        int agentPort = Ports.free();
        machines = mode == Mode.NODES
                ? Machine.start(rig, datacenter.servers(), agentPort, "node-0", "node-1")
                : List.of();
        targets = new Targets(rig);
        Consul agent = mode == Mode.AGENT
                ? rig.own(Consul.startClient(datacenter.servers()))
                : datacenter.servers().get(0);
        isRecentConsul = agent.send("GET", "/v1/status/leader", "")
                .headers()
                .firstValue(Consul.HEADER_OF_1_9)
                .isPresent();
        Namespace namespace = cluster.join().newNamespace();
        Setup setup = rig.stage(mode)
                .namespaces(namespace)
                .consul(agent)
                .set("ALLOCSYNC_LEADER_ELECTION", "true")
                .set("ALLOCSYNC_LEASE_DURATION", lease.toMillis() + "ms")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", REQUEST_TIMEOUT.toMillis() + "ms")
                .set("ALLOCSYNC_AGENT_PORT", Integer.toString(agentPort))
                .set("ALLOCSYNC_PROBATION", PROBATION.toMillis() + "ms");
        // Left to itself, the choice would depend on whether the strangers or the operator made the first node.
        if (mode != Mode.AGENT) {
            setup.set("ALLOCSYNC_SPREAD", Boolean.toString(spreads));
        }
        if (!agent.rootToken().isEmpty()) {
            Acls.arrange(setup, agent, namespace);
        }
        stage = setup.prepare();
        replicas = new Replicas(
                Stream.iterate(stage.operator(), first -> rig.own(first.replica()))
                        .limit(replicaCount)
                        .toList(),
                () -> rig.own(new ApiRelay(stage.cluster())));
        impatientClient = stage.cluster()
                .client()
                .newClient(new RequestConfigBuilder(
                                stage.cluster().client().getConfiguration().getRequestConfig())
                        .withRequestRetryBackoffLimit(0)
                        .build())
                .adapt(KubernetesClient.class);
    }

    /** Repeats the call until it gives a value. */
    static <T> T await(Supplier<T> call) {
        AtomicReference<T> value = new AtomicReference<>();
        eventually(PATIENCE, () -> value.set(call.get()));
        return value.get();
    }

    Mode mode() {
        return stage.mode();
    }

    boolean spreads() {
        return spreads;
    }

    boolean hasAcls() {
        return !stage.consul().rootToken().isEmpty();
    }

    boolean hasConditionalWrites() {
        return isRecentConsul && mode() == Mode.CATALOG;
    }

    /** Whether a leader goes on writing health when it cannot renew its Lease. */
    boolean probesPastTerm() {
        return isRecentConsul && mode() != Mode.AGENT;
    }

    /**
     * Goes the way of a change: the API server, each replica and Consul's log. One that is down answers at once.
     *
     * @return whether Consul took the write
     */
    boolean makeRound() {
        try {
            impatientClient.namespaces().withName(namespace().name()).get();
        } catch (KubernetesClientException down) {
            // A fault, which has an excuse of its own.
        }
        replicas.all().forEach(Replicas::leads);
        return datacenter.tryWrite();
    }

    /** A machine's proxy carries the writes of its Pods. Nothing is written without reads through the first. */
    Predicate<Subject> writtenThrough(ConsulProxy proxy) {
        return subject ->
                machines.stream().noneMatch(machine -> machine.proxy() == proxy && !subject.isPodOn(machine.name()));
    }

    Datacenter datacenter() {
        return datacenter;
    }

    /** In agent mode the client agent, else one of the servers. */
    Consul agent() {
        return stage.consul();
    }

    ConsulProxy proxy() {
        return stage.proxy();
    }

    List<Machine> machines() {
        return machines;
    }

    /** The one before the servers, and those before the machines' agents. */
    List<ConsulProxy> proxies() {
        return Stream.concat(Stream.of(proxy()), machines.stream().map(Machine::proxy))
                .toList();
    }

    /** The Kubernetes node of the Pod with that name. In nodes mode two of the three have an agent. */
    static String nodeOf(String pod) {
        return "node-" + Math.floorMod(pod.hashCode(), 3);
    }

    Namespace namespace() {
        return stage.namespace();
    }

    Replicas replicas() {
        return replicas;
    }

    Duration lease() {
        return lease;
    }

    Map<String, Integer> ports() {
        return targets.ports();
    }

    Targets targets() {
        return targets;
    }

    String firstNode() {
        return mode() == Mode.AGENT ? stage.node() : stage.firstCatalogNode();
    }

    void deleteLease() {
        eventually(
                PATIENCE,
                () -> stage.cluster()
                        .client()
                        .leases()
                        .inNamespace(stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE"))
                        .withName("allocsync-" + stage.clusterId())
                        .delete());
    }

    /** Those of every node. Call it only while all servers run. */
    List<Instance> instances() {
        return await(agent()::instances);
    }

    /** The names of those in the operator's own namespace. */
    List<String> secrets() {
        return stage
                .cluster()
                .client()
                .secrets()
                .inNamespace(stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE"))
                .list()
                .getItems()
                .stream()
                .map(secret -> secret.getMetadata().getName())
                .toList();
    }

    void registerByHand(ObjectNode service, String checkId) {
        ByHand byHand = new ByHand(stage);
        byHand.register(firstNode(), service);
        Instance instance = instances().stream()
                .filter(one -> one.id().equals(service.path("ID").asText()))
                .findAny()
                .orElseThrow();
        byHand.addCheck(instance, checkId, "passing");
    }
}
