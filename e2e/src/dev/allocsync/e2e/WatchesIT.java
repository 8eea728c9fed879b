package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.ConsulRelease;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Invariant;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Slices;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import io.fabric8.kubernetes.api.model.Event;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;

/** These operators have no resync after their first, so only a watch can lead to a repair. */
class WatchesIT {
    private static final String WEB =
            "{allocations: [{name: main, address: 127.0.0.1}], services: [{name: web, tags: [k8s]}]}";

    @InAnyMode
    void aRegistrationThatLandsLateIsRemovedAndWhatASyncerDeletesComesBack(Mode mode, Rig rig) {
        Consul consul = rig.consul();
        consul.put("/v1/catalog/register", """
                {"Node": "k8s-sync", "Address": "127.0.0.1", "NodeMeta": {"external-source": "kubernetes"},
                 "Service": {"ID": "web-abc", "Service": "web", "Tags": ["k8s"]}}""");
        Stage stage = rig.stage(mode)
                .consul(consul)
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .set("ALLOCSYNC_REQUEST_TIMEOUT", "2s")
                .start();
        String spec = "{services: [{name: late}], allocations: [%s]}";
        Workload late = stage.apply("late", spec.formatted("")).awaitReady();
        AtomicBoolean hasLanded = new AtomicBoolean();
        AtomicBoolean isFirst = new AtomicBoolean(true);

        try (var held = stage.proxy()
                .inject(
                        request -> request.isWrite() && request.mentions("-late-") && isFirst.getAndSet(false),
                        Fault.hold())) {
            late.apply(spec.formatted("{name: main, address: 127.0.0.1}"));
            held.awaitHits(1);
            // A deletion waits for the last read that the unanswered write calls for.
            late.delete().awaitGone();
            stage.proxy().onEnd((request, status) -> hasLanded.compareAndSet(false, request.mentions("-late-")));
        }
        eventually(() -> assertThat(hasLanded).isTrue());
        eventually(() -> assertThat(stage.operator().metric("allocsync_orphans_removed_total"))
                .isOne());
        assertThat(stage.instances("late")).isEmpty();

        Workload web = stage.apply("web", WEB).awaitReady();
        Instance instance = stage.await("web", "passing");
        for (int i = 0; i < 2; i++) {
            consul.put(
                    "/v1/catalog/deregister",
                    Json.object()
                            .put("Node", instance.node())
                            .put("ServiceID", instance.id())
                            .toString());
            stage.await("web", "passing");
        }
        new ByHand(stage).edit(instance, service -> service.put("Port", 1));
        eventually(() -> assertThat(stage.instance("web").port()).isZero());
        awaitTheSyncerNamed(web);
    }

    /** The syncer has an API server of its own, as in another cluster. Nothing connects to its endpoint. */
    @LongTest
    @EndToEnd
    void whatTheRealSyncerOfAnotherClusterDeletesComesBack(Rig rig) {
        assumeTrue(ConsulK8s.isInstalled(), ConsulK8s.PROGRAM + " is not on PATH");
        assumeTrue(ConsulRelease.underTest().isAtLeast(1, 14), "consul-k8s needs Consul 1.14 or later");
        Cluster other = rig.cluster();
        Consul consul = rig.consul(new Consul.Options().config("{\"ports\": {\"grpc\": %d}}".formatted(Ports.free())));
        Namespace shop = other.namespace("shop");
        shop.applyManifests("---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}");
        shop.applyManifests("---\n{apiVersion: v1, kind: Node, metadata: {name: node-a}}");
        new Slices(shop).apply("web", "web", "[{port: 8080}]", Slices.endpoint(1, "node-a", true));
        rig.own(new ConsulK8s(other, consul, List.of("-allow-k8s-namespace=shop", "-consul-write-interval=30s")));
        eventually(() -> assertThat(consul.instances("web")).hasSize(1));
        Stage stage = rig.stage(Mode.CATALOG)
                .consul(consul)
                .set("ALLOCSYNC_SYNC_INTERVAL", "1h")
                .start();
        Workload web = stage.apply(
                        "web",
                        "{services: [{name: web, tags: [k8s]}], allocations: %s}"
                                .formatted(IntStream.range(0, 10)
                                        .mapToObj("{name: a%d, address: 127.0.0.1}"::formatted)
                                        .toList()))
                .awaitReady();

        long[] missingAndLast = {0, System.nanoTime()};
        long begin = System.nanoTime();
        Invariant.throughout(
                () -> {
                    boolean isShort = stage.passing("web").size() < 10;
                    long now = System.nanoTime();
                    missingAndLast[0] += isShort ? now - missingAndLast[1] : 0;
                    missingAndLast[1] = now;
                },
                () -> IntStream.rangeClosed(1, 3)
                        .forEach(round ->
                                eventually(() -> assertThat(stage.operator().metric("allocsync_drift_repairs_total"))
                                        .isGreaterThanOrEqualTo(10 * round))));

        System.out.printf(
                "Some instance was missing for %.2f s of %.0f s%n",
                missingAndLast[0] / 1e9, (System.nanoTime() - begin) / 1e9);
        awaitTheSyncerNamed(web);
    }

    private static void awaitTheSyncerNamed(Workload workload) {
        eventually(() -> {
            assertThat(workload.condition("Ready").orElseThrow().message()).contains("consul-k8s", "k8sTag");
            assertThat(workload.events())
                    .filteredOn(event -> event.getReason().equals("DeletedByOthers"))
                    .extracting(Event::getMessage)
                    .singleElement()
                    .asString()
                    .contains("consul-k8s", "k8s-sync");
        });
    }
}
