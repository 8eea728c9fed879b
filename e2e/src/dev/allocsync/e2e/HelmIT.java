package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.Chart;
import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.Manual;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.PodProcess;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Shell;
import dev.allocsync.e2e.rig.Waiting;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicReference;

/** One story, since it needs a cluster of its own: the manual's install with TLS, use, an upgrade to Roles alone, and its uninstall. */
class HelmIT {
    private static final String CRD = "consulworkloads.allocsync.dev";
    private static final Manual INSTALL = Manual.page("install.md");
    private static final String WORKLOAD = """
            apiVersion: allocsync.dev/v1
            kind: ConsulWorkload
            metadata: {name: %s}
            spec:
              allocations: [{name: main, address: 127.0.0.1, ports: {http: 80}}]
              services: [{name: $(workload.name), port: %s}]
            """;

    private final Path elsewhere = Scratch.directory("elsewhere");
    private Cluster cluster;
    private Consul consul;
    private Shell shell;
    private Namespace home;
    private Namespace shop;

    @EndToEnd
    void theChartIsInstalledUsedUpgradedAndUninstalled(Rig rig) throws IOException {
        cluster = rig.own(Cluster.start());
        consul = rig.consul(new Consul.Options().acls().mutualTls(Authority.shared()));
        shell = new Shell(cluster);
        shop = cluster.namespace("shop");
        String archive = "allocsync-" + Chart.version() + ".tgz";
        helm("package", Chart.DIRECTORY.toAbsolutePath().toString()).orThrow();
        String clusterId = cluster.client()
                .namespaces()
                .withName("kube-system")
                .require()
                .getMetadata()
                .getUid()
                .replace("-", "")
                .substring(0, 12);
        String policy = Manual.policy("With several catalog nodes", clusterId);
        Consul.Token token = consul.token(policy);

        install(archive, token);
        cluster.withControllers();
        Child operator = rig.own(PodProcess.start(cluster, admittedPod("ALLOCSYNC_MODE")));
        kubectlWaitsForAWorkloadAndApplyingAgainChangesNothing();
        helmWaitsForAWorkloadAndFailsOnABadOne();
        deletingANamespaceRemovesItsInstances();
        eventually(() -> assertThat(cluster.client()
                        .rbac()
                        .clusterRoles()
                        .withName("view")
                        .require()
                        .getRules()
                        .toString())
                .contains("consulworkloads"));
        Instance instance = consul.instances("shop-web").get(0);
        checkPassesAsHelmsTestAndFindsTheDeploymentFromOutside();

        operator.terminate();
        assertThat(operator.awaitExit(Waiting.PATIENCE)).isZero();
        assertThat(operator.log()).doesNotContainIgnoringCase("forbidden");
        upgradeToRolesAloneAndATokenFromAFile(archive, clusterId);
        operator = rig.own(PodProcess.start(cluster, admittedPod("ALLOCSYNC_NAMESPACES")));
        shop.applyManifests(WORKLOAD.formatted("shop-later", "http"));
        shop.workload("shop-later").awaitReady().delete().awaitGone();
        assertThat(consul.instances()).containsExactly(instance);
        assertThat(operator.log()).doesNotContainIgnoringCase("forbidden");

        oneCommandFreesANamespaceThatTookTheRoleWithIt(operator);
        assertThat(consul.instances()).containsExactly(instance);

        deleteTheWorkloads();
        takeTheReadinessGatesOut();
        operator.close();
        uninstall(clusterId);
    }

    private void install(String archive, Consul.Token token) {
        Authority.Issued client = Authority.shared().issue("allocsync");
        shell.file("token.txt", token.secret() + "\n")
                .file("consul-agent-ca.pem", Authority.shared().certificate())
                .file("client.pem", client.certificate())
                .file("client-key.pem", client.key())
                .run(INSTALL.block("Token and TLS", "sh"));
        home = cluster.namespace("allocsync");
        cluster.kubectl("label", "namespace", home.name(), "pod-security.kubernetes.io/enforce=restricted")
                .orThrow();
        helm(
                        "install",
                        "allocsync",
                        archive,
                        "--namespace=allocsync",
                        "--values=" + Scratch.file("values.yaml", documented(INSTALL, "Token and TLS", "yaml")),
                        "--set=image.repository=registry.example.com/allocsync,httpPort=" + Ports.free())
                .orThrow();
    }

    private void checkPassesAsHelmsTestAndFindsTheDeploymentFromOutside() {
        home.applyManifests(
                helm("get", "hooks", "allocsync", "--namespace=allocsync").orThrow());
        Command.Result test = PodProcess.run(cluster, home.pods().get("allocsync-check"));
        home.pods().remove("allocsync-check");
        // The administrator's token would have every rule.
        Command.Result outside = Jar.command("check", "--service-prefix=bank")
                .env("KUBECONFIG", cluster.kubeconfig().toString())
                .env("CONSUL_HTTP_ADDR", consul.httpsUrl())
                .env("CONSUL_HTTP_TOKEN", consul.rootToken())
                .run();

        assertThat(test.exit()).as("%s", test).isZero();
        assertThat(test.out())
                .containsPattern("ok +leader")
                .containsPattern("ok +tls")
                .containsPattern("ok +token");
        assertThat(outside.exit()).as("%s", outside).isOne();
        assertThat(outside.out())
                .contains("from the Deployment allocsync/allocsync", "service_prefix \"bank\" { policy = \"write\" }")
                .containsPattern("ok +rights +system:serviceaccount:allocsync:allocsync")
                .containsPattern("warning +consumers .* sees 0 of 1 instance")
                .containsOnlyOnce("failed");
    }

    private void upgradeToRolesAloneAndATokenFromAFile(String archive, String clusterId) throws IOException {
        cluster.namespace("bank");
        home.kubectl("create", "secret", "generic", "consul", "--from-literal=address=" + consul.httpsUrl())
                .orThrow();
        Path values = Scratch.file("values.yaml", """
                clusterId: "%s"
                namespaces: [shop, bank]
                consul: {address: "", addressSecret: {name: consul}, tokenSecret: {name: ""}, tokenFile: /vault/secrets/consul}
                extraVolumes: [{name: vault, projected: {sources: [{secret: {name: consul-token, items: [{key: token, path: consul}]}}]}}]
                extraVolumeMounts: [{name: vault, mountPath: /vault/secrets}]
                serviceAccount: {name: registrar, annotations: {example.com/role: consul}}
                commonLabels: {team: platform}
                networkPolicy: {enabled: true, ingressFrom: [{podSelector: {}}], egress: [{ports: [{port: 8501}]}]}
                """.formatted(clusterId));

        helm("upgrade", "allocsync", withANewerCrd(archive), "-n", "allocsync", "--reuse-values", "--values=" + values)
                .orThrow();

        assertThat(cluster.kubectl("get", "crd", CRD, "--output=jsonpath={.spec.names.shortNames}")
                        .orThrow())
                .contains("newer");
        assertThat(cluster.kubectl("get", "clusterroles,clusterrolebindings", "--output=name")
                        .orThrow())
                .doesNotContain("allocsync");
    }

    private void oneCommandFreesANamespaceThatTookTheRoleWithIt(Child operator) {
        Namespace bank = cluster.namespace("bank");
        bank.applyManifests(WORKLOAD.formatted("shop-pay", "http"));
        Workload pay = bank.workload("shop-pay").awaitReady();
        // Else it might release the workload before Kubernetes gets to the Role.
        operator.pause();
        cluster.client().namespaces().withName("bank").delete();
        eventually(() -> {
            assertThat(pay.json().at("/metadata/deletionTimestamp").isTextual()).isTrue();
            assertThat(cluster.client()
                            .rbac()
                            .roleBindings()
                            .inNamespace("bank")
                            .list()
                            .getItems())
                    .isEmpty();
        });
        operator.resume();

        assertThat(withTheInstallsSettings(INSTALL.block("A namespace that stays Terminating", "sh")))
                .contains("bank/shop-pay");

        eventually(() ->
                assertThat(cluster.client().namespaces().withName("bank").get()).isNull());
    }

    private void deleteTheWorkloads() {
        assertThat(shell.run(INSTALL.block("1. Delete the workloads", "sh"))).contains("shop-web");

        assertThat(consul.instances()).isEmpty();
    }

    private void takeTheReadinessGatesOut() throws IOException {
        String example = Files.readString(Path.of("examples", "deployment.yaml"));
        shop.applyManifests(
                Chart.ofKind(Chart.documents(example), "Deployment").get(0).toString());
        String search = INSTALL.block("2. Find the readiness gates", "sh");
        assertThat(shell.run(search).lines()).containsExactly("shop Deployment/shop allocsync.dev/registered");

        shell.run(INSTALL.block("3. Remove them", "sh"));

        assertThat(shell.run(search)).isEmpty();
    }

    private void uninstall(String clusterId) {
        shell.run(INSTALL.block("4. Remove the operator", "sh"));
        shell.run("""
                CONSUL_HTTP_ADDR=%s CONSUL_HTTP_TOKEN=$(cat token.txt)
                curl() { command curl --cacert consul-agent-ca.pem --cert client.pem --key client-key.pem "$@"; }
                """.formatted(consul.httpsUrl())
                + INSTALL.block("5. Remove its empty node", "sh").replace("allocsync-main", "allocsync-" + clusterId));

        assertThat(consul.get("/v1/catalog/nodes").findValuesAsText("Node")).containsExactly(consul.node());
        assertThat(cluster.kubectl("get", "crds,namespaces", "--output=name").orThrow())
                .doesNotContain("allocsync");
    }

    private String withTheInstallsSettings(String commands) {
        return shell.run(
                documented(Manual.page("operations.md"), "Running purge on your own machine", "sh") + commands);
    }

    private String documented(Manual page, String heading, String language) {
        return page.block(heading, language).replace("https://consul.example.com:8501", consul.httpsUrl());
    }

    private void kubectlWaitsForAWorkloadAndApplyingAgainChangesNothing() {
        String manifest =
                Scratch.file("web.yaml", WORKLOAD.formatted("shop-web", "http")).toString();
        shop.kubectl("apply", "--filename", manifest).orThrow();
        shop.kubectl("wait", "--for=condition=Ready", "--timeout=80s", "cwl/shop-web")
                .orThrow();
        assertThat(consul.passing("shop-web")).hasSize(1);
        Workload web = shop.workload("shop-web");
        eventually(() -> assertThat(web.status().path("passing").asInt()).isOne());
        JsonNode before = web.json();

        assertThat(shop.kubectl("apply", "--filename", manifest).orThrow()).contains("unchanged");

        assertThat(web.json()).isEqualTo(before);
        assertThat(before.at("/metadata/generation").asInt()).isOne();
        assertThat(before.at("/metadata/managedFields"))
                .filteredOn(owner -> owner.path("fieldsV1").has("f:spec"))
                .extracting(owner -> owner.path("manager").asText())
                .containsExactly("kubectl-client-side-apply");
    }

    private void helmWaitsForAWorkloadAndFailsOnABadOne() throws IOException {
        Path app = Files.createDirectories(elsewhere.resolve("app/templates"));
        Files.writeString(app.resolveSibling("Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}");
        Files.writeString(
                app.resolve("workload.yaml"), WORKLOAD.formatted("{{ .Release.Name }}", "{{ .Values.port }}"));
        cluster.namespace("doomed");

        helm("install", "shop-good", "./app", "--namespace=doomed", "--wait", "--set", "port=http")
                .orThrow();
        assertThat(consul.passing("shop-good")).hasSize(1);

        // Were it to wait for its timeout, the rig's patience would run out first.
        Command.Result bad = helm(
                "install", "shop-bad", "./app", "--namespace=doomed", "--wait", "--timeout=1h", "--set", "port=htp");
        assertThat(bad.exit()).isOne();
        assertThat(bad.err()).contains("services[0].port", "has no port \"htp\"");
    }

    private void deletingANamespaceRemovesItsInstances() {
        cluster.client().namespaces().withName("doomed").delete();
        eventually(() -> assertThat(
                        cluster.client().namespaces().withName("doomed").get())
                .isNull());
        assertThat(consul.instances("shop-good")).isEmpty();
    }

    private String withANewerCrd(String archive) throws IOException {
        Command.of("tar", "-xzf", archive).in(elsewhere).run().orThrow();
        Path crd = elsewhere.resolve("allocsync/files").resolve(Cluster.CRD.getFileName());
        Files.writeString(crd, Files.readString(crd).replace("    - cwl\n", "    - cwl\n    - newer\n"));
        return "./allocsync";
    }

    /** A Pod that the ReplicaSet controller got past Pod Security, of the template that has this variable. */
    private Pod admittedPod(String variable) {
        AtomicReference<Pod> found = new AtomicReference<>();
        eventually(() -> found.set(home.pods().list().stream()
                .filter(pod -> pod.getSpec().getContainers().get(0).getEnv().stream()
                        .anyMatch(one -> one.getName().equals(variable)))
                .findFirst()
                .orElseThrow()));
        return found.get();
    }

    private Command.Result helm(String... args) {
        return cluster.command("helm", args).in(elsewhere).run();
    }
}
