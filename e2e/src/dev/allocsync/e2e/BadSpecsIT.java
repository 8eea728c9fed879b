package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.ImmutableMap;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.TcpTarget;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

class BadSpecsIT {
    private static String spec(int port, String service) {
        return "{allocations: [{name: web-0, address: 127.0.0.1, ports: {http: %d}}], services: [{%s}]}"
                .formatted(port, service);
    }

    /** What the user is told, by the API server or else by the status. */
    private static String complaint(Workload workload, String spec) {
        try {
            workload.apply(spec);
        } catch (KubernetesClientException refusal) {
            return refusal.getStatus().getMessage();
        }
        return workload.awaitNotReady("InvalidSpec");
    }

    @InBothModes
    void aBadSpecIsReportedByFieldAndCostsNoRegistration(Stage stage, Rig rig) {
        int port = rig.http().port();
        String good = "name: web, port: http, checks: [{type: http, interval: 1s, timeout: 30s}]";
        String check = "name: web, port: http, checks: [{type: http, %s}]";
        Map<String, String> fieldOfMistake = ImmutableMap.<String, String>builder()
                .put("name: web, port: 70000", "services[0].port")
                .put("name: web, port: '70000'", "services[0].port")
                .put("name: web, port: 3000000000", "services[0].port")
                .put("name: web, port: htp", "services[0].port")
                .put("name: my service, port: http", "services[0].name")
                .put("name: consul, port: http", "services[0].name")
                .put("name: web, port: http, addressMode: driver", "services[0].addressMode")
                .put("name: web, port: http, meta: {allocsync-cluster: other}", "services[0].meta")
                .put("name: web, port: http, tags: ['$(pod.name)']", "services[0].tags[0]")
                .put("name: web, port: http}, {name: WEB, port: http", "services[1]")
                .put(check.formatted("interval: 10"), "interval")
                .put(check.formatted("interval: '10'"), "services[0].checks[0].interval")
                .put(check.formatted("interval: 1ms"), "services[0].checks[0].interval")
                .put(check.formatted("path: 'http://other/x'"), "services[0].checks[0].path")
                .put(check.formatted("header: {X-Probe: [\"a\\nb\"]}"), "services[0].checks[0].header")
                .put(check.formatted("intervall: 1s"), "intervall")
                .buildOrThrow();
        Workload web = stage.apply("web", spec(port, good));
        Instance live = stage.await("web", "passing");

        Invariant.throughout(
                () -> assertThat(stage.passing("web"))
                        .extracting(Instance::id, Instance::checkIds)
                        .containsExactly(tuple(live.id(), live.checkIds())),
                () -> {
                    fieldOfMistake.forEach((service, field) -> assertThat(complaint(web, spec(port, service)))
                            .as(service)
                            .contains(field));
                    assertThat(complaint(web, spec(70000, good))).contains("allocations[0].ports");
                    stage.awaitResyncs(1);
                    web.apply(spec(port, good)).awaitReady();
                });
    }

    @InBothModes
    void whileASpecIsBadItsProbesGoOnAndItCanBeDeleted(Stage stage, Rig rig) {
        TcpTarget app = rig.tcp();
        Workload web =
                stage.apply("web", spec(app.port(), "name: web, port: http, checks: [{type: tcp, interval: 200ms}]"));
        stage.await("web", "passing");

        assertThat(complaint(web, spec(app.port(), "name: web, port: htp, checks: [{type: tcp, interval: 200ms}]")))
                .contains("services[0].port: allocation \"web-0\" has no port \"htp\" (it has: http)");
        app.stop();
        stage.await("web", "critical");

        web.delete().awaitGone();
        assertThat(stage.instances()).isEmpty();
    }

    @InBothModes
    void oneBadAllocationHoldsUpAnEditButNotAFirstSpec(Stage stage) {
        String spec = """
                allocations:
                  - {name: good, address: 127.0.0.1, ports: {http: 80}}
                  - {name: broken, address: 127.0.0.2, ports: {%s: 80}}
                services: [{name: web, port: http, tags: [%s]}]
                """;
        Workload web = stage.apply("web", spec.formatted("htp", "v1"));
        assertThat(web.awaitNotReady("InvalidSpec")).contains("broken");
        assertThat(stage.await("web", "passing").allocation()).isEqualTo("good");
        web.apply(spec.formatted("http", "v1")).awaitReady();

        assertThat(complaint(web, spec.formatted("htp", "v2"))).contains("broken");

        stage.awaitResyncs(1);
        assertThat(stage.instances("web")).hasSize(2).allMatch(one -> one.tags().equals(List.of("v1")));
    }

    @InBothModes(andAgent = true, longIn = Mode.AGENT)
    void aCheckTargetOutsideTheAllowedRangeIsNeverProbed(Mode mode, Rig rig) {
        Stage stage =
                rig.stage(mode).set("ALLOCSYNC_CHECK_TARGETS", "127.0.0.2/32").start();
        int port = rig.tcp("127.0.0.2", Ports.free()).port();
        TcpTarget forbidden = rig.tcp("127.0.0.1", port);
        String at = "name: web, port: http, address: %s, checks: [{type: tcp, interval: 200ms, timeout: 30s}]";
        Workload web = stage.apply("web", spec(port, at.formatted("127.0.0.2")));
        stage.await("web", "passing");

        assertThat(complaint(web, spec(port, at.formatted("127.0.0.1"))))
                .contains("services[0].checks[0]", "ALLOCSYNC_CHECK_TARGETS");
        Workload named =
                stage.apply("named", spec(port, at.formatted("localhost").replace("web", "named")));
        eventually(() -> assertThat(named.status().path("conditions").toString() + stage.instances("named"))
                .contains("ALLOCSYNC_CHECK_TARGETS"));
        stage.awaitResyncs(2);

        assertThat(stage.passing("web")).extracting(Instance::address).containsExactly("127.0.0.2");
        assertThat(stage.passing("named")).isEmpty();
        assertThat(forbidden.connections()).isZero();
    }

    @InAnyMode
    void noResourceThatTheApiServerAcceptsStopsTheOperator(Mode mode, Rig rig) {
        Stage stage = rig.stage(mode).prepare();
        int port = rig.http().port();
        String check = "name: odd, port: http, checks: [{type: http, %s}]";
        List<String> odd = List.of(
                "{}",
                "{allocations: [{name: a}], services: [{name: odd}]}",
                "{allocations: [{name: a, address: '...'}, {name: a, address: ':::'}], services: [{name: odd}]}",
                "{allocations: [{name: \"/../?#% \\u00e9\\U0001F600\", address: 127.0.0.1}], services: [{name: odd}]}",
                spec(port, "name: '$(label.none)'"),
                spec(port, "name: '$(allocation.'"),
                spec(port, "name: odd, tags: ['', \"\\0\\n\", '$$($(', '%s%n'], meta: {'': '', 'a b': c}"),
                spec(port, "name: odd, tags: ['', \"\\0\\n\"], taggedAddresses: {wan: '[:99999'}"),
                spec(port, "name: odd, port: 0, checks: [{type: tcp}]"),
                spec(port, "name: odd, port: 3000000000"),
                spec(port, "name: odd, weights: {passing: 3000000000}"),
                spec(port, "name: odd, checks: [{type: script}]"),
                spec(port, check.formatted("interval: 99999999999999999999999999h, timeout: '0'")),
                spec(
                        port,
                        check.formatted(
                                "interval: 2562047h, timeout: 2562047h, checkRestart: {limit: 1000, grace: 2562047h}")),
                spec(
                        port,
                        check.formatted(
                                "path: '%zz \"<>{}#', method: '-', header: {Content-Length: ['-1'], Host: [''], Connection: []}")),
                spec(port, check.formatted("header: {'': [x], 'a:b': [c]}")));
        List<Workload> accepted = new ArrayList<>();
        for (String spec : odd) {
            try {
                accepted.add(stage.apply("odd-" + odd.indexOf(spec), spec));
            } catch (KubernetesClientException refusal) {
                assertThat(refusal.getStatus().getMessage()).contains("spec");
            }
        }
        stage.namespace()
                .applyManifests("apiVersion: allocsync.dev/v1\nkind: ConsulWorkload\nmetadata: {name: no-spec}");
        accepted.add(stage.namespace().workload("no-spec"));
        assertThat(accepted).hasSizeGreaterThan(10);

        stage.operator().start();

        stage.apply("sound", spec(port, "name: sound")).awaitReady();
        for (Workload workload : accepted) {
            eventually(
                    () -> assertThat(workload.condition("Ready").orElseThrow().reason())
                            .as("%s", workload.json())
                            .isIn("Synced", "InvalidSpec"));
        }
        accepted.forEach(Workload::delete);
        accepted.forEach(Workload::awaitGone);
        assertThat(stage.instances()).extracting(Instance::service).containsExactly("sound");
    }
}
