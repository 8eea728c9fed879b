package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Examples;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.List;
import java.util.Map;

class PodsIT {
    private static final Map<String, Integer> HTTP = Map.of("http", 8080);

    private static PodBuilder pod(String name, String app) {
        return Pods.pod(name, Map.of("app", app), HTTP);
    }

    private static void awaitAllocations(Stage stage, String service, String... names) {
        eventually(() -> assertThat(stage.instances(service))
                .extracting(Instance::allocation)
                .containsExactlyInAnyOrder(names));
    }

    @InBothModes
    void aPodIsRegisteredFromItsIpUntilItEnds(Stage stage) {
        Pods pods = stage.pods();
        pods.create(pod("first", "life"));
        Workload life = stage.apply(
                        "life", "{podSelector: {matchLabels: {app: life}}, services: [{name: life, port: http}]}")
                .awaitReady();
        assertThat(stage.instances()).isEmpty();

        String ip = Pods.newIp();
        pods.start("first", ip);
        assertThat(stage.await("life", "critical").endpoint()).isEqualTo(ip + ":8080");
        pods.setReady("first", true);
        String id = stage.await("life", "passing").id();
        int writes = stage.proxy().writes(id).size();

        pods.label("first", "unused", "changed");
        pods.run(Pods.pod("portless", Map.of("app", "life"), Map.of("admin", 1)), Pods.newIp());
        List.of("terminating", "succeeded", "failed", "forced", "relabelled")
                .forEach(name -> pods.run(pod(name, "life"), Pods.newIp()));
        assertThat(life.awaitNotReady("AllocationUnresolved")).contains("services[0].port", "\"portless\"", "admin");
        life.await("Reconciling", "True");
        awaitAllocations(stage, "life", "first", "terminating", "succeeded", "failed", "forced", "relabelled");

        pods.terminate("terminating");
        pods.finish("succeeded", "Succeeded");
        pods.finish("failed", "Failed");
        pods.remove("forced");
        pods.label("relabelled", "app", "other");
        pods.remove("portless");
        awaitAllocations(stage, "life", "first");
        life.awaitReady();
        assertThat(stage.proxy().writes(id)).hasSize(writes);
    }

    @InBothModes
    void everyKindOfPortAndAddressWorksAndWorkloadsShareAPod(Stage stage) {
        String ip = Pods.newIp();
        stage.pods()
                .run(
                        pod("mapped", "kinds")
                                .editSpec()
                                .editFirstContainer()
                                .editFirstPort()
                                .withHostPort(18080)
                                .endPort()
                                .endContainer()
                                .addNewInitContainer()
                                .withName("proxy")
                                .withImage("proxy")
                                .withRestartPolicy("Always")
                                .addNewPort()
                                .withName("stats")
                                .withContainerPort(9102)
                                .endPort()
                                .endInitContainer()
                                .endSpec(),
                        ip);
        stage.pods()
                .run(pod("on-host", "on-host").editSpec().withHostNetwork(true).endSpec(), "127.0.0.1");
        stage.pods().run(pod("six", "six"), "::1");

        stage.apply(
                        "one",
                        "{podSelector: {matchLabels: {app: kinds}}, services: [{name: pod, port: http}, {name: host, port: http, addressMode: host}]}")
                .awaitReady();
        stage.apply("two", "{podSelector: {matchLabels: {app: kinds}}, services: [{name: sidecar, port: stats}]}")
                .awaitReady();
        stage.apply(
                        "three",
                        "{podSelector: {matchLabels: {app: on-host}}, services: [{name: on-host, port: http, addressMode: host}]}")
                .awaitReady();
        stage.apply(
                        "four",
                        "{podSelector: {matchExpressions: [{key: app, operator: In, values: [six]}]}, services: [{name: six, port: http}]}")
                .awaitReady();

        eventually(() -> assertThat(stage.instances())
                .extracting(one -> one.service() + " " + one.endpoint())
                .containsExactlyInAnyOrder(
                        "pod " + ip + ":8080",
                        "host 127.0.0.1:18080",
                        "sidecar " + ip + ":9102",
                        "on-host 127.0.0.1:8080",
                        "six [::1]:8080"));
    }

    @InBothModes
    void readinessFollowsThePodOrOneContainerAndALostNode(Stage stage) {
        stage.pods()
                .run(
                        pod("db-0", "db")
                                .editSpec()
                                .addNewContainer()
                                .withName("logs")
                                .withImage("logs")
                                .endContainer()
                                .endSpec(),
                        Pods.newIp());
        stage.apply("db", """
                podSelector: {matchLabels: {app: db}}
                services:
                  - {name: whole}
                  - {name: narrow, readiness: container, container: app}
                  - {name: unchecked, readiness: none}
                """).awaitReady();
        stage.await("whole", "passing");
        assertThat(stage.instance("unchecked").checks()).isEmpty();

        Invariant.throughout(() -> assertThat(stage.passing("narrow")).hasSize(1), () -> {
            stage.pods().setReady("db-0", "logs", false);
            stage.await("whole", "critical");
            stage.pods().setReady("db-0", true);
            stage.await("whole", "passing");
        });

        // Neither has a port to try.
        stage.pods().clearReady("db-0");
        stage.await("whole", "critical");
        stage.await("narrow", "critical");

        stage.pods().setReady("db-0", true);
        stage.await("whole", "passing");
    }

    @InBothModes
    void promotingACanaryKeepsItsIdAndHealth(Stage stage) {
        stage.pods()
                .run(Pods.pod("new", Map.of("app", "checkout", "track", "canary", "version", "2"), HTTP), Pods.newIp());
        stage.namespace().applyManifests(Examples.read("canary-pods.yaml"));
        Instance canary = stage.await("checkout", "passing");
        assertThat(canary.tags()).containsExactly("canary", "v2");
        assertThat(canary.meta()).containsEntry("track", "canary").containsEntry("node", Pods.NODE);

        Invariant.throughout(
                () -> assertThat(stage.passing("checkout"))
                        .extracting(Instance::id)
                        .containsExactly(canary.id()),
                () -> {
                    stage.pods().label("new", "track", "stable");
                    eventually(
                            () -> assertThat(stage.instance("checkout").tags()).containsExactly("live", "v2"));
                });

        assertThat(stage.instance("checkout").meta()).containsEntry("track", "live");
    }
}
