package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Machine;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.HostIP;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Real client agents, each on a loopback address of its own, with ACLs that deny by default. */
class NodesIT {
    private final int agentPort = Ports.free();
    private final int appPort = Ports.free();
    private final Map<String, TcpTarget> apps = new HashMap<>();

    @EndToEnd
    void instancesMoveToTheirAgentsAndBackWithNoGap(Rig rig) {
        Stage stage = install(rig, Mode.CATALOG);
        List<Machine> machines = Machine.start(rig, List.of(stage.consul()), agentPort, "node-a", "vm", "bystander");
        Machine nodeA = machines.get(0);
        Machine vm = machines.get(1);
        List<String> strangers = addStrangers(nodeA);
        String laterAddress = Machine.newAddress();
        TcpTarget noAgent = rig.tcp(laterAddress, agentPort);
        rig.tcp(vm.address(), appPort);

        stage.operator().start();
        runPod(rig, stage, "by-name", "node-a", Machine.newAddress());
        runPod(rig, stage, "by-address", "another-name", nodeA.address());
        runPod(rig, stage, "later", "node-b", laterAddress);
        Workload web = stage.apply("web", spec("v1"));
        Workload db = stage.apply("db", """
                allocations: [{name: db-0, address: %s}]
                services: [{name: shop-db, port: %d, checks: [{type: tcp, interval: 1s, timeout: 30s}]}]
                """.formatted(vm.address(), appPort));
        eventually(() -> assertThat(passingIds(stage)).hasSize(4));
        Set<String> ids = passingIds(stage);
        String catalog = stage.firstCatalogNode();

        try (Invariant ignored =
                Invariant.always(() -> assertThat(passingIds(stage)).isEqualTo(ids))) {
            stage.operator().set("ALLOCSYNC_MODE", "nodes").restart();
            awaitNodes(stage, Map.of("by-name", "node-a", "by-address", "node-a", "later", catalog, "db-0", "vm"));
            stage.awaitResyncs(2);
            assertThat(noAgent.connections())
                    .as("connections to a node that is no member")
                    .isZero();

            noAgent.stop();
            Machine.start(rig, List.of(stage.consul()), "node-b", laterAddress, agentPort);
            awaitNodes(stage, Map.of("by-name", "node-a", "by-address", "node-a", "later", "node-b", "db-0", "vm"));

            nodeA.proxy().forget();
            stage.operator().restart().awaitResyncs(2);
            assertThat(nodeA.proxy().writes()).isEmpty();
            assertThat(stage.operator().metric("allocsync_agents", "state=\"ok\""))
                    .isEqualTo(3);

            stage.operator().set("ALLOCSYNC_MODE", "catalog").restart();
            awaitNodes(stage, Map.of("by-name", catalog, "by-address", catalog, "later", catalog, "db-0", catalog));
            assertThat(nodeA.services()).containsExactlyInAnyOrderElementsOf(strangers);

            stage.operator().set("ALLOCSYNC_MODE", "nodes").restart();
            awaitNodes(stage, Map.of("by-name", "node-a", "by-address", "node-a", "later", "node-b", "db-0", "vm"));
        }
        web.awaitReady();
        db.awaitReady();

        stage.operator().kill();
        apps.get("by-name").stop();
        eventually(() -> assertThat(stage.passing("shop-web"))
                .extracting(Instance::allocation)
                .containsExactlyInAnyOrder("by-address", "later"));

        assertThat(stage.operator()
                        .command("purge", "--yes", "--mode", "catalog")
                        .run()
                        .err())
                .contains("today's install");
        assertThat(stage.operator().command("purge", "--yes").run().orThrow()).contains("Removed 4 instances");
        assertThat(stage.instances()).isEmpty();
        assertThat(nodeA.services()).containsExactlyInAnyOrderElementsOf(strangers);
        assertThat(nodeA.proxy().writes()).noneMatch(write -> strangers.stream().anyMatch(write::mentions));
        assertThat(machines.get(2).proxy().requests())
                .as("requests to an agent that has nothing of ours")
                .isEmpty();
    }

    @EndToEnd
    void agentsThatDieHoldNothingUpAndAreMendedWhenTheyComeBack(Rig rig) {
        Stage stage = install(rig, Mode.NODES);
        // No resync comes to help.
        stage.operator()
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "4s")
                .launch();
        List<Machine> machines =
                Machine.start(rig, List.of(stage.consul()), agentPort, "killed", "wiped", "hung", "leaving");
        Machine killed = machines.get(0);
        Machine wiped = machines.get(1);
        Machine hung = machines.get(2);
        Machine leaving = machines.get(3);
        Map<String, String> nodes = new HashMap<>();
        for (Machine machine : machines) {
            for (String pod : List.of(machine.name(), machine.name() + "-2")) {
                runPod(rig, stage, pod, machine.name(), machine.address());
                nodes.put(pod, machine.name());
            }
        }
        stage.pods().label("killed-2", "doomed", "true");
        Workload web = stage.apply("web", spec("v1"));
        Workload doomed = stage.apply(
                        "doomed", "podSelector: {matchLabels: {doomed: 'true'}}\nservices: [{name: shop-doomed}]")
                .awaitReady();
        eventually(() -> assertThat(nodesOf(stage.passing("shop-web"))).isEqualTo(nodes));
        web.await("Healthy", "True");

        killed.agent().stop();
        wiped.agent().stop();
        hung.agent().process().pause();
        web.apply(spec("v2"));
        Stream.of("killed-2", "hung-2").forEach(pod -> stage.pods().remove(pod));
        nodes.keySet().removeAll(Set.of("killed-2", "hung-2"));
        doomed.delete().awaitGone();
        eventually(() -> assertThat(nodesOf(stage.instances())).isEqualTo(nodes));

        eventually(() ->
                assertThat(stage.passing("shop-web")).extracting(Instance::node).containsExactly("leaving", "leaving"));
        eventually(() -> assertThat(stage.instances("shop-web"))
                .allMatch(instance -> instance.tags().contains("v2")));
        eventually(() -> assertThat(web.status().path("passing").asInt()).isEqualTo(2));
        assertThat(web.awaitReady().await("Healthy", "False").message())
                .contains("Serf Health Status", "agent does not answer");
        assertThat(stage.operator().metric("allocsync_agents", "state=\"dead\""))
                .isEqualTo(3);

        hung.agent().process().resume();
        killed.agent().restart();
        wiped.agent().restartWithoutData();
        eventually(() -> {
            List<Instance> passing = stage.passing("shop-web");
            assertThat(nodesOf(passing)).isEqualTo(nodes);
            assertThat(stage.instances())
                    .hasSameSizeAs(passing)
                    .allMatch(instance -> instance.tags().contains("v2"));
            assertThat(machines.stream().flatMap(machine -> machine.services().stream()))
                    .containsExactlyInAnyOrderElementsOf(Lists.transform(passing, Instance::id));
        });

        apps.get("leaving-2").stop();
        leaving.agent().put("/v1/agent/leave", "");
        nodes.putAll(Map.of("leaving", stage.firstCatalogNode(), "leaving-2", stage.firstCatalogNode()));
        eventually(() -> {
            assertThat(nodesOf(stage.instances())).isEqualTo(nodes);
            assertThat(stage.passing("shop-web"))
                    .extracting(Instance::allocation)
                    .contains("leaving")
                    .doesNotContain("leaving-2");
        });
    }

    @EndToEnd
    @LongTest
    void anAgentThatRefusesTheTokenOrTheCertificateIsNamedAndKeepsWhatItHas(Rig rig) {
        Authority authority = Authority.shared();
        Consul server = rig.consul(new Consul.Options().acls().tls(authority).address(Machine.newAddress()));
        Stage stage = rig.stage(Mode.NODES)
                .consul(server)
                .set("CONSUL_HTTP_ADDR", server.httpsUrl())
                .set("CONSUL_CACERT", authority.certificate().toString())
                .set("ALLOCSYNC_AGENT_PORT", Integer.toString(agentPort))
                .prepare();
        stage.operator().set("CONSUL_HTTP_TOKEN", tokenOf(stage)).launch();
        String address = Machine.newAddress();
        Consul agent = rig.own(Consul.startClient(
                List.of(server),
                options -> options.nodeName("strict").address(address).httpsPort(agentPort)));
        runPod(rig, stage, "first", "strict", address);
        Workload web = stage.apply("web", spec("v1"));
        eventually(() -> assertThat(nodesOf(stage.passing("shop-web"))).isEqualTo(Map.of("first", "strict")));

        agent.restartWith("{\"http_config\": {\"allow_write_http_from\": [\"127.255.0.1/32\"]}}");
        web.apply(spec("v2"));
        eventually(() -> assertThat(web.awaitNotReady("PermissionDenied"))
                .contains("the agent \"strict\" at " + address, "403"));

        agent.restartWith("{\"verify_incoming_https\": true}");
        runPod(rig, stage, "second", "strict", address);
        eventually(() -> assertThat(web.awaitNotReady("ConsulUnavailable"))
                .contains("the agent \"strict\" at " + address)
                .containsIgnoringCase("certificate"));
        // A new Pod is not left out meanwhile.
        eventually(() -> assertThat(nodesOf(stage.passing("shop-web")))
                .isEqualTo(Map.of("first", "strict", "second", stage.firstCatalogNode())));
        assertThat(stage.operator().metric("allocsync_agents", "state=\"unreachable\""))
                .isEqualTo(1);

        agent.restartWith("{}");
        web.awaitReady();
        awaitNodes(stage, Map.of("first", "strict", "second", "strict"));
    }

    private Stage install(Rig rig, Mode mode) {
        Stage stage = rig.stage(mode)
                .consul(rig.consul(new Consul.Options().acls().address(Machine.newAddress())))
                .set("ALLOCSYNC_AGENT_PORT", Integer.toString(agentPort))
                .prepare();
        stage.operator().set("CONSUL_HTTP_TOKEN", tokenOf(stage));
        return stage;
    }

    private static String tokenOf(Stage stage) {
        return stage.consul()
                .token(Manual.policy("In nodes mode", stage.clusterId()))
                .secret();
    }

    private String spec(String tag) {
        return """
                podSelector: {matchLabels: {app: web}}
                services: [{name: shop-web, port: %d, tags: [%s], checks: [{type: tcp, interval: 1s, timeout: 30s}]}]
                """.formatted(appPort, tag);
    }

    private void runPod(Rig rig, Stage stage, String name, String node, String nodeAddress) {
        String ip = Pods.newIp();
        apps.put(name, rig.tcp(ip, appPort));
        stage.pods()
                .run(
                        Pods.pod(name, Map.of("app", "web"), Map.of())
                                .editSpec()
                                .withNodeName(node)
                                .endSpec(),
                        ip);
        stage.pods().editStatus(name, pod -> {
            pod.getStatus().setHostIP(nodeAddress);
            pod.getStatus().setHostIPs(List.of(new HostIP(nodeAddress)));
        });
    }

    /** Of a person, of Nomad and of another install. */
    private static List<String> addStrangers(Machine machine) {
        Map<String, Map<String, String>> metas = Map.of(
                "by-hand",
                Map.of(),
                "_nomad-task-1-web",
                Map.of("external-source", "nomad"),
                "_allocsync-elsewhere-0-" + "1".repeat(24),
                Map.of("allocsync-cluster", "elsewhere", "allocsync-workload", "shop/web"));
        metas.forEach((id, meta) -> machine.agent()
                .put(
                        "/v1/agent/service/register",
                        Json.object()
                                .put("ID", id)
                                .put("Name", "shop-web")
                                .set("Meta", Json.of(meta))
                                .toString()));
        return List.copyOf(metas.keySet());
    }

    private static Set<String> passingIds(Stage stage) {
        return Stream.of("shop-web", "shop-db")
                .flatMap(service -> stage.passing(service).stream())
                .map(Instance::id)
                .collect(toSet());
    }

    /** By allocation. One that has several copies has their nodes joined. */
    private static Map<String, String> nodesOf(List<Instance> instances) {
        return instances.stream()
                .collect(toMap(Instance::allocation, Instance::node, (one, other) -> one + "+" + other));
    }

    private static void awaitNodes(Stage stage, Map<String, String> nodes) {
        eventually(() -> assertThat(nodesOf(stage.instances())).isEqualTo(nodes));
    }
}
