package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulProxy;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The command gets what an engineer on call has: a kubeconfig and Consul's address, and none of the install's settings. */
class StatusCommandIT {
    @InBothModes
    void itSaysWhichInstancesFailAndWhichPodsAreMissingAndWhy(Rig rig, Stage stage) {
        int port = Ports.free();
        for (String pod : List.of("fine", "sick", "drained", "flagged")) {
            String ip = Pods.newIp();
            HttpTarget app = rig.http(ip, port);
            app.answer(pod.equals("sick") ? 503 : 200);
            stage.pods().run(Pods.pod(pod, Map.of("app", "paged"), Map.of("http", port)), ip);
        }
        stage.pods().create(Pods.pod("pending", Map.of("app", "paged"), Map.of("http", port)));
        stage.pods().run(Pods.pod("portless", Map.of("app", "paged"), Map.of("admin", port)), Pods.newIp());
        stage.namespace()
                .kubectl("annotate", "pod", "drained", "allocsync.dev/maintenance=new\n\033[2Jdisk")
                .orThrow();
        Workload workload = stage.apply("paged", """
                podSelector: {matchLabels: {app: paged}}
                services: [{name: paged, port: http, checks: [{name: up, type: http, path: /up, interval: 1s}]}]
                """);
        eventually(() -> assertThat(stage.passing("paged")).hasSize(2));

        stage.instances("paged").stream()
                .filter(one -> one.allocation().equals("flagged"))
                .forEach(one -> new ByHand(stage).addCheck(one, "veto-" + stage.namespace(), "critical"));
        eventually(() -> {
            assertThat(stage.consul().get("/v1/health/checks/paged").findValuesAsText("Status"))
                    .filteredOn("critical"::equals)
                    .hasSize(3);
            assertThat(workload.status().path("failing").toString()).contains("503");
        });

        Command.Result result = stage.cluster()
                .command(
                        "kubectl",
                        "allocsync",
                        "status",
                        "-n",
                        stage.namespace().name())
                .env("PATH", Path.of("bin").toAbsolutePath() + ":" + System.getenv("PATH"))
                .env("JAVA_HOME", System.getProperty("java.home"))
                .env("ALLOCSYNC_JAR", Jar.PATH.toString())
                // With no cache, the launcher saves no classes.
                .env("XDG_CACHE_HOME", "/dev/null")
                .env("CONSUL_HTTP_ADDR", stage.consul().url())
                .run();

        assertThat(result.err()).isEmpty();
        assertThat(result.exit()).isOne();
        assertThat(result.out()
                        .lines()
                        .map(line -> line.replaceAll(" +", " ")
                                .replaceAll("127[.0-9]+:" + port, "POD")
                                .replace(stage.node(), "NODE")))
                .zipSatisfy(
                        List.of(
                                "WORKLOAD READY HEALTHY PASSING MESSAGE",
                                "paged False False 1/4 AllocationUnresolved: .*",
                                "",
                                "WORKLOAD SERVICE ALLOCATION ADDRESS NODE HEALTH SINCE CAUSE",
                                "paged paged flagged POD NODE critical \\S+ someone else's check \"veto-.*",
                                "paged paged sick POD NODE critical \\d+[sm] up: HTTP GET http://POD/up: 503[ A-Za-z]*",
                                "paged - pending - - unregistered - .*no IP.*",
                                "paged - portless - - unregistered - .*has no port \"http\" \\(it has: admin\\)",
                                "paged paged drained POD NODE maintenance \\S+ drained: new \\[2Jdisk",
                                "paged paged fine POD NODE passing - -"),
                        (line, pattern) -> assertThat(line).matches(pattern));
    }

    @EndToEnd
    void manyServicesTakeOneRequestAndARefusedServiceIsListed(Rig rig) {
        Stage stage = ScriptsIT.withFeatures(rig, Mode.CATALOG);
        stage.apply(
                        "many",
                        "allocations: [{name: a, address: 127.0.0.1}]\nservices: "
                                + IntStream.range(0, 30)
                                        .mapToObj(i -> "{name: many-" + i + ", port: 1}")
                                        .collect(Collectors.joining(", ", "[", "]")))
                .awaitReady()
                .await("Healthy", "True");
        String uid = stage.namespace().applyManifests("""
                apiVersion: v1
                kind: Service
                metadata:
                  name: heavy
                  annotations: {consul.hashicorp.com/service-sync: "true", consul.hashicorp.com/service-weight: abc}
                spec: {clusterIP: None}
                """).get(0).getMetadata().getUid();
        eventually(() -> assertThat(stage.namespace().events(uid)).isNotEmpty());
        ConsulProxy proxy = rig.own(new ConsulProxy(stage.consul()));

        Command.Result result = status(
                        stage, proxy.url(), "-n", stage.namespace().name(), "-o", "json")
                .run();

        assertThat(result.exit()).as(result.err()).isOne();
        JsonNode report = Json.parse(result.out());
        JsonNode many = report.at("/workloads/0");
        assertThat(many.fieldNames())
                .toIterable()
                .containsExactly("namespace", "name", "ready", "healthy", "instances", "unregistered", "upstreams");
        assertThat(List.of(many.get("ready"), many.get("healthy"))).allMatch(JsonNode::booleanValue);
        assertThat(many.get("instances"))
                .hasSize(30)
                .allSatisfy(instance -> assertThat(instance.toString())
                        .contains(
                                "\"allocation\":\"a\",\"address\":\"127.0.0.1\",\"port\":1,\"node\":\"" + stage.node(),
                                "\"health\":\"passing\""));
        assertThat(report.get("refusedServices"))
                .singleElement()
                .asString()
                .contains("heavy", "InvalidAnnotation", "service-weight");
        assertThat(proxy.requests()).hasSizeBetween(1, 2).noneMatch(ConsulRequest::isWrite);
    }

    @EndToEnd
    void withoutAConsulThatTellsItShowsTheResourcesAndSaysSo(Rig rig) {
        Stage stage = rig.shared(Mode.CATALOG);
        stage.apply("calm", "allocations: [{name: a, address: 127.0.0.1}]\nservices: [{name: calm, port: 1}]")
                .awaitReady()
                .await("Healthy", "True");
        String nowhere = "127.0.0.1:" + Ports.free();
        Path kubeconfig = Scratch.file("kubeconfig", """
                current-context: other
                clusters:
                  - {name: other, cluster: {server: "https://%s"}}
                  - {name: ours, cluster: {server: "%s", certificate-authority-data: "%s"}}
                users: [{name: other, user: {token: other}}, {name: viewer, user: {token: "%s"}}]
                contexts:
                  - {name: other, context: {cluster: other, user: other}}
                  - {name: ours, context: {cluster: ours, user: viewer, namespace: %s}}
                """.formatted(
                        nowhere,
                        stage.cluster().url(),
                        stage.cluster().client().getConfiguration().getCaCertData(),
                        viewerToken(stage),
                        stage.namespace()));
        List<String> ours = List.of("--kubeconfig", kubeconfig.toString(), "--context", "ours");

        Command.Result away = status(stage, nowhere, "calm").args(ours).run();
        Command.Result hidden = status(
                        stage, rig.consul(new Consul.Options().acls()).url(), "--failing")
                .args(ours)
                .run();
        Command.Result mistyped = status(stage, nowhere, "--kubeconfig", kubeconfig.toString(), "--context", "uors")
                .run();

        assertThat(away.orThrow()).contains("calm      True   True     1/1");
        assertThat(away.err())
                .contains(
                        "Consul cannot be read, so this shows only what the resources hold",
                        "you may not list Services");
        assertThat(hidden.orThrow()).isEqualTo("Nothing fails in the namespace " + stage.namespace() + "\n");
        assertThat(hidden.err())
                .contains("Consul may hide instances of " + stage.namespace() + "/calm from this token");
        assertThat(mistyped.exit()).isEqualTo(2);
        assertThat(mistyped.err()).contains("has no context \"uors\"");
    }

    @InAnyMode
    void aWholeServiceIsShownWithItsOwnersAndItsDeadInstance(Stage stage, Rig rig) {
        int alive = rig.tcp().port();
        int dead = Ports.free();
        stage.apply(
                "whole",
                "{allocations: [{name: a, address: 127.0.0.1, weight: 3}], services: [{name: whole, port: %d}]}"
                        .formatted(alive));
        stage.await("whole", "passing");
        Consul consul = stage.consul();
        String other = """
                {"Node": "whole-others", "Address": "%s", "Service": {"ID": "%s", "Service": "whole", "Port": %d, "Meta": {%s}}}""";
        consul.put("/v1/agent/service/register", """
                {"ID": "vm", "Name": "whole", "Address": "127.0.0.1", "Port": %d}""".formatted(alive));
        consul.put("/v1/catalog/register", other.formatted("127.0.0.1", "_nomad-task-1", alive, ""));
        consul.put("/v1/catalog/register", other.formatted("127.0.0.1", "left", dead, "\"external-k8s-ns\": \"shop\""));
        consul.put("/v1/catalog/register", """
                {"Node": "whole-far", "Address": "127.9.0.1", "Service": {"ID": "far", "Service": "whole", "Port": %d}}""".formatted(dead));
        eventually(() -> assertThat(consul.passing("whole")).hasSize(5));

        Command.Result result = status(
                        stage, consul.url(), "--service=whole", "--probe", "--check-targets=127.0.0.0/24")
                .run();

        consul.put("/v1/agent/service/deregister/vm", "");
        Stream.of("whole-others", "whole-far")
                .forEach(node -> consul.put("/v1/catalog/deregister", "{\"Node\": \"" + node + "\"}"));
        assertThat(result.exit()).as(result.err()).isOne();
        assertThat(result.out().lines().map(line -> line.replaceAll(" +", " ")))
                .containsExactly(
                        "OWNER ADDRESS NODE HEALTH WEIGHT PROBE ID CAUSE",
                        "consul-k8s 127.0.0.1:%d whole-others passing 1 dead left TCP connect: Connection refused"
                                .formatted(dead),
                        "agent 127.0.0.1:%d %s passing 1 answers vm -".formatted(alive, consul.node()),
                        "%s:%s/whole 127.0.0.1:%d %s passing 3 answers - -"
                                .formatted(stage.clusterId(), stage.namespace(), alive, stage.node()),
                        "catalog 127.9.0.1:%d whole-far passing 1 - far its address is outside --check-targets"
                                .formatted(dead),
                        "nomad 127.0.0.1:%d whole-others passing 1 answers _nomad-task-1 -".formatted(alive));
        assertThat(result.err()).contains("1 of the instances that consumers get could not be tried");
    }

    @EndToEnd
    void aWatchPrintsEachChangeOfTheSelectedWorkloads(Rig rig) {
        Stage stage = rig.shared(Mode.CATALOG);
        String spec = "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: $(workload.name), port: 1}]}";
        stage.apply("unwatched", spec).awaitReady();
        Workload watched =
                stage.apply("watched", spec).awaitReady().mergePatch("{\"metadata\": {\"labels\": {\"team\": \"a\"}}}");
        Child watch = rig.own(
                status(stage, stage.consul().url(), "-n", stage.namespace().name(), "-l", "team in (a,b)", "-w")
                        .start(Scratch.file("watch.log", "")));
        eventually(() -> assertThat(watch.log()).contains("watched"));

        watched.mergePatch("{\"spec\": {\"maintenance\": \"new disk\"}}");

        eventually(() -> assertThat(watch.log()).contains("drained: new disk"));
        assertThat(watch.log()).doesNotContain("unwatched");
    }

    @InAnyMode
    void withNoOperatorItSaysSoAndNamesWhatPassesWrongly(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).set("ALLOCSYNC_LEADER_ELECTION", "true").start();
        for (String pod : List.of("fine", "gone", "unready")) {
            stage.pods().run(Pods.pod(pod, Map.of("app", "left"), Map.of("http", 80)), Pods.newIp());
        }
        Workload left =
                stage.apply("left", "{podSelector: {matchLabels: {app: left}}, services: [{name: left, port: http}]}");
        eventually(() -> assertThat(left.status().path("passing").asInt()).isEqualTo(3));
        Command status =
                status(stage, stage.consul().url(), "-n", stage.namespace().name(), "--failing", "--leader-election");
        stage.operator().terminate().awaitExit();
        stage.pods().remove("gone");
        stage.pods().setReady("unready", false);

        Command.Result abandoned = status.run();

        assertThat(abandoned.exit()).as(abandoned.err()).isOne();
        assertThat(abandoned.out())
                .containsPattern("gone .* passing .* Consul passes it, but its Pod is gone")
                .containsPattern("unready .* passing .* Consul passes it, but its Pod is not ready")
                .contains("no operator leads the cluster id \"" + stage.clusterId() + "\": nobody renews the Lease")
                .doesNotContain("fine");

        // The Lease that an election left behind says nothing of an operator that holds none.
        stage.operator()
                .set("ALLOCSYNC_LEADER_ELECTION", "false")
                .set("ALLOCSYNC_PROBATION", "1s")
                .start();
        stage.pods().setReady("unready", true);
        eventually(() -> assertThat(left.status().path("passing").asInt()).isEqualTo(2));
        left.awaitReady().await("Healthy", "True");
        assertThat(status.run().orThrow()).startsWith("Nothing fails");
    }

    /** Of someone who may list the workloads, and nothing else. */
    private static String viewerToken(Stage stage) {
        stage.namespace().applyManifests("""
                apiVersion: v1
                kind: ServiceAccount
                metadata: {name: on-call}
                ---
                apiVersion: rbac.authorization.k8s.io/v1
                kind: Role
                metadata: {name: on-call}
                rules: [{apiGroups: [allocsync.dev], resources: [consulworkloads], verbs: [list]}]
                ---
                apiVersion: rbac.authorization.k8s.io/v1
                kind: RoleBinding
                metadata: {name: on-call}
                roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: on-call}
                subjects: [{kind: ServiceAccount, name: on-call}]
                """);
        return stage.cluster().token(stage.namespace().name(), "on-call");
    }

    private static Command status(Stage stage, String consul, String... args) {
        return Jar.command("status")
                .args(List.of(args))
                .env("KUBECONFIG", stage.cluster().kubeconfig().toString())
                .env("CONSUL_HTTP_ADDR", consul);
    }
}
