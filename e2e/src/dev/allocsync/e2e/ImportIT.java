package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.GrpcTarget;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rbac;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

class ImportIT {
    private static final String JOB = "e2e/inputs/shop.nomad";
    private static final int SERVICES = 8;

    @EndToEnd
    void anImportedJobRegistersWhatNomadDoesBesideIt(Rig rig) {
        // By default, an agent keeps a new output of a check from the catalog for minutes.
        Consul consul = rig.consul(new Consul.Options().config("{\"check_update_interval\": \"0s\"}"));
        Nomad nomad = rig.own(new Nomad(consul));
        Stage stage = rig.stage(Mode.AGENT).consul(consul).start();
        HttpTarget web = rig.http();
        GrpcTarget grpc = rig.grpc().serving("Shop.Till", true);
        List<String> job = List.of(
                "-var", "http=" + web.port(), "-var", "admin=" + rig.tcp().port(), "-var", "grpc=" + grpc.port(), JOB);
        nomad.awaitReady();
        nomad.command("job", "run", "-detach").args(job).run().orThrow();
        eventually(() -> assertThat(ofNomad(consul)).hasSize(SERVICES).allMatch(ImportIT::isProbed));
        List<Instance> nomads = ofNomad(consul);
        String nomadsRequest = summary(web.requests().get(0));

        String yaml = imported(nomad.command("job", "run", "-output").args(job));
        assertThat(imported(nomad.command("job", "inspect", "Shop"))).isEqualTo(yaml);
        stage.cluster()
                .command("kubectl", "apply", "-n", stage.namespace().name(), "-f", "-")
                .input(yaml)
                .run()
                .orThrow();

        assertThat(stage.namespace().workloads())
                .extracting(Workload::name)
                .containsExactly("shop-web", "shop-web-side");
        stage.namespace().workloads().forEach(Workload::awaitReady);
        eventually(() -> assertThat(stage.instances())
                .map(ImportIT::summary)
                .containsExactlyInAnyOrderElementsOf(
                        nomads.stream().map(ImportIT::summary).toList()));
        assertThat(web.requests()).map(ImportIT::summary).containsOnly(nomadsRequest);
        assertThat(grpc.asked()).containsOnly("Shop.Till");

        stage.awaitResyncs(1);
        assertThat(stage.proxy().writes("_nomad")).isEmpty();
        assertThat(ofNomad(consul))
                .map(Instance::json)
                .containsExactlyInAnyOrderElementsOf(
                        nomads.stream().map(Instance::json).toList());

        stage.proxy().forget();
        nomad.command("job", "stop", "-detach", "Shop").run().orThrow();
        eventually(() -> assertThat(ofNomad(consul)).isEmpty());
        stage.awaitResyncs(1);
        assertThat(stage.instances()).hasSize(SERVICES);
        assertThat(stage.proxy().writes()).as("repairs after Nomad's clean-up").isEmpty();

        aPodGetsFromItsNodeWhatNomadsAllocationDoes(nomad, stage);
    }

    private static void aPodGetsFromItsNodeWhatNomadsAllocationDoes(Nomad nomad, Stage stage) {
        nomad.command("job", "run", "-detach", "e2e/inputs/placed.nomad").run().orThrow();
        Rbac.grantNodes(stage);
        stage.cluster()
                .client()
                .resource(new NodeBuilder()
                        .withNewMetadata()
                        .withName(Nomad.NODE)
                        .withLabels(Map.of(
                                "topology.kubernetes.io/zone",
                                "dc1",
                                "node-class",
                                "big",
                                "rack",
                                "r1",
                                "kubernetes.io/os",
                                "linux"))
                        .endMetadata()
                        .build())
                .create();
        stage.pods()
                .run(
                        Pods.pod("placed-0", Map.of("app.kubernetes.io/name", "placed"), Map.of("web", 7404))
                                .editSpec()
                                .withNodeName(Nomad.NODE)
                                .endSpec(),
                        "127.0.0.1");

        stage.namespace()
                .applyManifests(Jar.command("import", "-")
                        .input(nomad.command("job", "inspect", "placed").run().orThrow())
                        .run()
                        .orThrow());

        eventually(() -> {
            assertThat(ofNomad(stage.consul())).hasSize(1);
            Instance nomads = ofNomad(stage.consul()).get(0);
            assertThat(stage.instance("placed"))
                    .extracting(Instance::port, Instance::tags)
                    .containsExactly(nomads.port(), nomads.tags());
        });
    }

    @EndToEnd
    void hclIsAnsweredWithTheCommandToRun() {
        Command.Result result = Jar.command("import", JOB).run();
        assertThat(result.exit()).isOne();
        assertThat(result.err()).contains("nomad job run -output");
        assertThat(result.out()).isEmpty();
    }

    private static String imported(Command nomad) {
        return Jar.command("import", "--address", "127.0.0.1", "-")
                .input(nomad.run().orThrow())
                .run()
                .orThrow();
    }

    private static List<Instance> ofNomad(Consul consul) {
        return consul.instances().stream()
                .filter(instance -> instance.id().startsWith("_nomad-task-"))
                .toList();
    }

    private static boolean isProbed(Instance instance) {
        return instance.isPassing()
                && instance.checks().size()
                        == Map.of("Shop-web", 2, "Shop-web-app", 1).getOrDefault(instance.service(), 0);
    }

    /** An agent's output names the target that it probed. */
    private static String summary(Instance instance) {
        return List.of(
                        instance.service(),
                        // Nomad leaves the address of a port that is given as a number to the agent.
                        instance.address().isEmpty() ? "127.0.0.1:" + instance.port() : instance.endpoint(),
                        instance.tags(),
                        new TreeMap<>(
                                Maps.filterKeys(instance.meta(), key -> !key.matches("allocsync-.*|external-source"))),
                        instance.json().path("EnableTagOverride"),
                        instance.json().at("/TaggedAddresses/wan"),
                        instance.checks().stream()
                                .map(check -> check.name() + " " + check.status() + " " + check.output())
                                .sorted()
                                .toList())
                .toString();
    }

    private static String summary(HttpTarget.Request request) {
        // The operator's first probe, unlike an agent's, asks for no compression.
        Map<String, List<String>> headers =
                Maps.filterKeys(request.headers().map(), name -> !name.equalsIgnoreCase("accept-encoding"));
        return List.of(request.method(), request.uri(), headers, request.body()).toString();
    }
}
