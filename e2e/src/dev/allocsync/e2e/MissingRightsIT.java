package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import dev.allocsync.e2e.rig.ApiRelay;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.rbac.Role;
import java.util.List;
import java.util.Map;

class MissingRightsIT {
    private static final String SPEC =
            "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: $(workload.name)}]}";

    @EndToEnd
    void aForbiddenNamespaceHoldsUpNoOtherAndKeepsItsInstancesUntilItOpens(Rig rig) {
        Namespace shop = Cluster.shared().newNamespace();
        Namespace bank = Cluster.shared().newNamespace();
        Stage stage = rig.stage(Mode.CATALOG)
                .namespaces(shop, bank)
                .set("ALLOCSYNC_PROBATION", "1s")
                .start();
        Operator operator = stage.operator();
        bank.apply("vault", SPEC).awaitReady();
        operator.kill();
        Runnable giveBack = takeRight(stage, bank, "list", "consulworkloads");

        operator.start();
        shop.apply("web", SPEC).awaitReady();
        Workload late = bank.apply("late", SPEC);

        assertThat(operator.log()).contains("Not watching the namespace " + bank);
        eventually(() -> assertThat(operator.metric("allocsync_orphans_held")).isEqualTo(1));
        assertThat(stage.consul().instances()).extracting(Instance::service).containsExactlyInAnyOrder("vault", "web");

        giveBack.run();
        assertThat(operator.awaitExit()).isEqualTo(1);
        operator.start();
        late.awaitReady();
    }

    @EndToEnd
    void aGateThatMayNotBeOpenedIsToldOfAndOpensOnceItMay(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        Runnable giveBack = takeRight(stage, stage.namespace(), "patch", "pods/status");
        Workload web = stage.apply("web", "{podSelector: {matchLabels: {app: web}}, services: [{name: web}]}");
        for (String name : List.of("web-0", "web-1")) {
            stage.pods()
                    .run(
                            Pods.pod(name, Map.of("app", "web"), Map.of())
                                    .editSpec()
                                    .addNewReadinessGate(ReadinessGateIT.GATE)
                                    .endSpec(),
                            Pods.newIp());
        }
        eventually(() -> assertThat(stage.passing("web")).hasSize(2));
        eventually(() -> assertThat(gateRefusals(web)).isNotEmpty());

        giveBack.run();

        eventually(() -> assertThat(stage.pods().list()).allMatch(pod -> Pods.isTrue(pod, ReadinessGateIT.GATE)));
        assertThat(gateRefusals(web))
                .singleElement()
                .asString()
                .contains("Pod \"web-", "cannot patch resource \"pods/status\"");
    }

    @EndToEnd
    void aRevokedRightIsNamedOnceAndChangesNothingUntilItIsBack(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).features("upstreams").prepare();
        Operator operator = stage.operator();
        ApiRelay relay = rig.own(ApiRelay.before(stage));
        operator.start();
        Slices slices = new Slices(stage.namespace());
        stage.namespace().applyManifests(Examples.read("service-ref.yaml"));
        slices.apply("a", "search", "[{name: http, port: 8080}]", Slices.endpoint(1, "n", true));
        stage.pods().run(Pods.pod("web-0", Map.of("app", "web"), Map.of()), Pods.newIp());
        Workload search = stage.namespace().workload("search").awaitReady();
        Workload web = stage.apply("web", "{podSelector: {matchLabels: {app: web}}, services: [{name: web}]}")
                .awaitReady();
        Workload db = stage.apply("db", "{upstreams: [{service: db}]}").awaitReady();
        stage.await("web", "passing");
        stage.await("search", "passing");

        Runnable giveBack = takeRight(stage, stage.namespace(), "watch", "pods");
        takeRight(stage, stage.namespace(), "watch", "endpointslices");
        relay.endConnections();

        assertThat(web.awaitNotReady("PermissionDenied")).contains("list and watch pods in " + stage.namespace());
        assertThat(search.awaitNotReady("PermissionDenied")).contains("serviceRef", "list and watch");
        assertThat(db.awaitNotReady("PermissionDenied")).contains("upstreams", "list and watch");
        takeRight(stage, stage.namespace(), "watch", "consulworkloads");
        relay.endConnections();
        eventually(() -> assertThat(operator.log()).containsPattern("may not list and watch .*/consulworkloads"));
        stage.pods().remove("web-0");
        slices.delete("a");
        stage.awaitResyncs(2);
        assertThat(stage.instances()).extracting(Instance::service).containsExactlyInAnyOrder("web", "search");
        assertThat(operator.log()).doesNotContain("\tat ");
        assertThat(operator.log().lines().filter(line -> line.contains("may not list and watch")))
                .filteredOn(line -> line.contains("/pods"))
                .hasSize(1);

        giveBack.run();

        List.of(web, search, db).forEach(Workload::awaitReady);
        eventually(() -> assertThat(stage.instances()).isEmpty());
    }

    @EndToEnd
    void podsThatAreForbiddenAtTheStartKeepTheirInstancesAndHoldUpNoOtherWorkload(Rig rig) {
        Stage stage = rig.stage(Mode.CATALOG).start();
        String reachable = Pods.newIp();
        int port = Ports.free();
        TcpTarget app = rig.tcp(reachable, port);
        stage.pods().run(Pods.pod("web-0", Map.of("app", "web"), Map.of()), Pods.newIp());
        stage.pods().run(Pods.pod("web-1", Map.of("app", "web"), Map.of()), reachable);
        Workload web = stage.apply(
                "web", "{podSelector: {matchLabels: {app: web}}, services: [{name: web, port: %d}]}".formatted(port));
        eventually(() -> assertThat(stage.passing("web")).hasSize(2));
        stage.operator().kill();
        Runnable giveBack = takeRight(stage, stage.namespace(), "list", "pods");

        stage.operator().start();

        assertThat(web.awaitNotReady("PermissionDenied")).contains("list and watch pods");
        stage.apply("other", SPEC).awaitReady();
        app.awaitProbes(2);
        assertThat(stage.passing("web")).hasSize(2);

        app.stop();

        // The other has never answered, so it may just be out of reach.
        eventually(() -> assertThat(stage.passing("web"))
                .extracting(Instance::allocation)
                .containsExactly("web-0"));

        giveBack.run();

        web.awaitReady();
        eventually(() -> assertThat(stage.passing("web")).hasSize(2));
    }

    private static List<String> gateRefusals(Workload workload) {
        return workload.events().stream()
                .filter(event -> event.getReason().equals("GateRefused"))
                .map(Event::getMessage)
                .toList();
    }

    /** Takes the resource's rule out of the operator's Role. Returns what puts it back. */
    private static Runnable takeRight(Stage stage, Namespace namespace, String verb, String resource) {
        var roles = stage.cluster().client().rbac().roles().inNamespace(namespace.name());
        Role whole = Iterables.getOnlyElement(roles.list().getItems());
        var role = roles.withName(whole.getMetadata().getName());
        role.edit(now -> now.edit()
                .removeMatchingFromRules(rule -> rule.getResources().contains(resource))
                .build());
        String account = "system:serviceaccount:" + stage.operator().setting("ALLOCSYNC_HOME_NAMESPACE") + ":allocsync";
        List<String> parts = Splitter.on('/').splitToList(resource);
        eventually(() -> assertThat(namespace
                        .kubectl(
                                "auth",
                                "can-i",
                                verb,
                                parts.get(0),
                                "--subresource=" + Iterables.get(parts, 1, ""),
                                "--as",
                                account)
                        .out())
                .startsWith("no"));
        return () -> role.edit(now -> now.edit().withRules(whole.getRules()).build());
    }
}
