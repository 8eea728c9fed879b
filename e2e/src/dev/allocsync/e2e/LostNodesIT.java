package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rbac;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.List;
import java.util.Map;

class LostNodesIT {
    private static final String SPEC = "{podSelector: {matchLabels: {app: far}}, services: [{name: far, port: http}]}";

    @InBothModes
    void podsWhoseReadyIsClearedStayForAsLongAsTheyAnswer(Stage stage, Rig rig) {
        TcpTarget steady = run(stage, rig, pod("steady"));
        TcpTarget dying = run(stage, rig, pod("dying"));
        stage.apply("far", SPEC);
        awaitPassing(stage, "dying", "steady");

        Invariant.throughout(() -> assertThat(passing(stage)).contains("steady"), () -> {
            Invariant.throughout(() -> assertThat(passing(stage)).contains("dying"), () -> {
                stage.pods().clearReady("steady");
                stage.pods().clearReady("dying");
                eventually(() -> assertThat(List.of(steady, dying)).allMatch(app -> app.connections() > 0));
            });
            dying.stop();
            awaitPassing(stage, "steady");

            // Its kubelet is back, and has the last word again.
            stage.pods().setReady("dying", true);
            awaitPassing(stage, "dying", "steady");
        });
    }

    @InAnyMode
    void aNodeDecidesWhateverTheGatesSayAndItOrTheInstallCanBeDrained(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).prepare();
        String node = stage.namespace().name();
        stage.cluster().client().resource(ServiceRefIT.node(node)).create();
        stage.operator().start();
        TcpTarget waiting = run(
                stage,
                rig,
                pod("waiting")
                        .editSpec()
                        .withNodeName(node)
                        .addNewReadinessGate("example.com/lb")
                        .endSpec());
        run(stage, rig, pod("other"));
        Workload far = stage.apply("far", SPEC);
        awaitPassing(stage, "other", "waiting");
        Resource<Node> machine = stage.cluster().client().nodes().withName(node);

        machine.edit(old -> old.edit()
                .editMetadata()
                .addToAnnotations("allocsync.dev/maintenance", "kernel")
                .endMetadata()
                .build());
        // With listed namespaces the operator may not read Nodes, and the commands say so.
        assertThat(asAdmin(stage, "status")).contains("Consul passes 1 instance whose Node is drained");
        assertThat(asAdmin(stage, "plan", "--live", "-f", "-")).contains("already asks to drain \"waiting\"");
        assertThat(checkAsDeployed(stage))
                .containsPattern("failed +rights .* ignores the drain of")
                .contains("readNodes=true");

        Rbac.grantNodes(stage);
        stage.operator().terminate().awaitExit();
        stage.operator().start();
        awaitPassing(stage, "other");
        machine.edit(old -> old.edit()
                .editMetadata()
                .removeFromAnnotations("allocsync.dev/maintenance")
                .endMetadata()
                .build());
        awaitPassing(stage, "other", "waiting");

        // Its Ready is false already, so the node controller changes only the Node.
        waiting.stop();
        machine.editStatus(old -> old.edit()
                .editOrNewStatus()
                .addNewCondition()
                .withType("Ready")
                .withStatus("Unknown")
                .endCondition()
                .endStatus()
                .build());
        awaitPassing(stage, "other");
        eventually(() -> assertThat(far.await("Healthy", "False").message()).contains("its node is not ready"));

        stage.operator().terminate().awaitExit();
        stage.operator().set("ALLOCSYNC_MAINTENANCE", "moving").start();
        awaitPassing(stage);
        eventually(() -> assertThat(far.await("Healthy", "True").message()).contains("moving"));
        assertThat(asAdmin(stage, "status")).contains("drained: moving");
        assertThat(asAdmin(stage, "plan", "--live", "--maintenance=", "-f", "-"))
                .contains("the install drains \"other\" and 1 more", "0 to add, 0 to change, 0 to remove");
        stage.operator().terminate().awaitExit();
        stage.operator().unset("ALLOCSYNC_MAINTENANCE").start();
        awaitPassing(stage, "other");
        machine.delete();
    }

    /** All that the command prints. Its input is the workload as it was applied. */
    private static String asAdmin(Stage stage, String... args) {
        Command.Result result = stage.operator()
                .command(args)
                .args(List.of("-n", stage.namespace().name()))
                .env("KUBECONFIG", stage.cluster().kubeconfig().toString())
                .input("{apiVersion: allocsync.dev/v1, kind: ConsulWorkload, metadata: {name: far}, spec: " + SPEC
                        + "}")
                .run();
        return result.out() + result.err();
    }

    /** A Deployment with no replica names the account whose rights are asked about. */
    private static String checkAsDeployed(Stage stage) {
        Operator operator = stage.operator();
        var deployment = stage.cluster().client().resource("""
                apiVersion: apps/v1
                kind: Deployment
                metadata: {name: allocsync, namespace: %s}
                spec:
                  replicas: 0
                  selector: {matchLabels: {app: allocsync}}
                  template:
                    metadata: {labels: {app: allocsync}}
                    spec:
                      serviceAccountName: allocsync
                      containers:
                        - name: operator
                          image: any
                          args: [run]
                          env: [{name: ALLOCSYNC_CLUSTER_ID, value: %s}, {name: ALLOCSYNC_NAMESPACES, value: %s}]
                """.formatted(
                        operator.setting("ALLOCSYNC_HOME_NAMESPACE"),
                        stage.clusterId(),
                        stage.namespace().name()));
        deployment.create();
        String printed = operator.command("check")
                .env("KUBECONFIG", stage.cluster().kubeconfig().toString())
                .run()
                .out();
        deployment.delete();
        return printed;
    }

    private static PodBuilder pod(String name) {
        return Pods.pod(name, Map.of("app", "far"), Map.of("http", Ports.free()));
    }

    private static TcpTarget run(Stage stage, Rig rig, PodBuilder pod) {
        String ip = Pods.newIp();
        return rig.tcp(
                ip,
                stage.pods()
                        .run(pod, ip)
                        .getSpec()
                        .getContainers()
                        .get(0)
                        .getPorts()
                        .get(0)
                        .getContainerPort());
    }

    private static List<String> passing(Stage stage) {
        return stage.passing("far").stream().map(Instance::allocation).toList();
    }

    private static void awaitPassing(Stage stage, String... pods) {
        eventually(() -> assertThat(passing(stage)).containsExactlyInAnyOrder(pods));
    }
}
