package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Json;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;

class RegistrationIT {
    @InBothModes(andAgent = true)
    void anInstanceCarriesItsDefinitionAndTheMarks(Stage stage) {
        Workload shop = stage.apply("shop", """
                allocations: [{name: Shop.0, address: 127.0.0.5, ports: {http: 8080}}]
                services:
                  - name: storefront
                    port: http
                    tags: [public, v2]
                    meta: {team: retail}
                    weights: {passing: 5, warning: 2}
                    taggedAddresses: {wan: "127.0.0.6:443"}
                """).awaitReady();

        Instance instance = stage.instance("storefront");
        String identity =
                String.join("\0", stage.clusterId(), stage.namespace().name(), "shop", "Shop.0", "storefront", "http");
        assertThat(instance.id())
                .isEqualTo("_allocsync-storefront-shop-0-"
                        + Hashing.sha256()
                                .hashString(identity, UTF_8)
                                .toString()
                                .substring(0, 24));
        assertThat(instance.node()).isEqualTo(stage.mode() == Mode.AGENT ? stage.node() : stage.firstCatalogNode());
        assertThat(instance.endpoint()).isEqualTo("127.0.0.5:8080");
        assertThat(instance.tags()).containsExactly("public", "v2");
        assertThat(instance.json().path("Weights")).isEqualTo(Json.parse("{\"Passing\": 5, \"Warning\": 2}"));
        assertThat(instance.json().at("/TaggedAddresses/wan"))
                .isEqualTo(Json.parse("{\"Address\": \"127.0.0.6\", \"Port\": 443}"));
        assertThat(instance.meta())
                .containsEntry("team", "retail")
                .containsEntry("external-source", "kubernetes")
                .containsEntry("allocsync-cluster", stage.clusterId())
                .containsEntry("allocsync-workload", shop.toString())
                .containsEntry("allocsync-allocation", "Shop.0")
                .containsKey("allocsync-definition");
    }

    @InBothModes
    void whatLeavesTheSpecLeavesConsul(Stage stage) {
        Workload web = stage.apply("web", """
                allocations: [{name: a, address: 127.0.0.1}, {name: b, address: 127.0.0.2}]
                services: [{name: web, port: 80, meta: {old: "yes"}, taggedAddresses: {vpn: 127.0.0.9}}, {name: admin, port: 81}]
                """).awaitReady();
        assertThat(stage.instances()).hasSize(4);

        web.apply("""
                allocations: [{name: b, address: 127.0.0.2}]
                services: [{name: web, port: 80}]
                """).awaitReady();

        assertThat(stage.instances())
                .extracting(Instance::service, Instance::endpoint)
                .containsExactly(tuple("web", "127.0.0.2:80"));
        assertThat(stage.instance("web").meta()).doesNotContainKey("old");
        assertThat(stage.instance("web").json().path("TaggedAddresses").has("vpn"))
                .isFalse();

        web.apply("services: [{name: web, port: 80}]").awaitReady();
        assertThat(stage.instances()).isEmpty();
    }

    @InBothModes
    void changingOneAllocationWritesOnlyItsInstance(Stage stage) {
        String spec = """
                allocations: [{name: steady, address: 127.0.0.1}, {name: moving, address: %s}]
                services: [{name: fleet, port: 80}]
                """;
        Workload fleet = stage.apply("fleet", spec.formatted("127.0.0.2")).awaitReady();
        List<String> ids = stage.instances("fleet").stream().map(Instance::id).toList();
        List<ConsulRequest> steadyWrites = stage.proxy().writes("fleet-steady");

        fleet.apply(spec.formatted("127.0.0.3")).awaitReady();

        assertThat(stage.instances("fleet"))
                .extracting(Instance::address)
                .containsExactlyInAnyOrder("127.0.0.1", "127.0.0.3");
        assertThat(stage.instances("fleet")).extracting(Instance::id).containsExactlyInAnyOrderElementsOf(ids);
        assertThat(stage.proxy().writes("fleet-steady")).isNotEmpty().isEqualTo(steadyWrites);
    }

    @InBothModes
    void oneNameOnTwoPortsGivesTwoInstances(Stage stage, Rig rig) {
        int open = rig.tcp().port();
        int closed = Ports.free();
        stage.apply("db", """
                allocations: [{name: db-0, address: 127.0.0.1, ports: {sql: %d, admin: %d}}]
                services:
                  - {name: db, port: sql, tags: [sql], checks: [{name: sql-up, type: tcp, interval: 1s}]}
                  - {name: db, port: admin, tags: [admin], checks: [{name: admin-up, type: tcp, interval: 1s}]}
                """.formatted(open, closed)).awaitReady();

        eventually(() -> assertThat(stage.instances("db"))
                .extracting(
                        Instance::port,
                        Instance::tags,
                        instance -> Lists.transform(instance.checks(), Instance.Check::name),
                        Instance::health)
                .containsExactlyInAnyOrder(
                        tuple(open, List.of("sql"), List.of("sql-up"), "passing"),
                        tuple(closed, List.of("admin"), List.of("admin-up"), "critical")));
    }

    @InBothModes
    void deletingOneOfTwoWorkloadsThatShareANameLeavesTheOther(Stage stage) {
        String spec = """
                allocations: [{name: main, address: 127.0.0.1}]
                services: [{name: api, port: 80}]
                """;
        Workload blue = stage.apply("blue", spec).awaitReady();
        Workload green = stage.apply("green", spec).awaitReady();
        assertThat(stage.instances("api")).hasSize(2);

        blue.delete().awaitGone();

        assertThat(stage.instance("api").workload()).isEqualTo(green.toString());
    }

    @InBothModes
    void namesThatReadAlikeWhenJoinedDoNotCollide(Stage stage) {
        Workload first = stage.apply("a-b", "{allocations: [{name: c, address: 127.0.0.1}], services: [{name: twin}]}")
                .awaitReady();
        stage.apply("a", "{allocations: [{name: b-c, address: 127.0.0.2}], services: [{name: twin}]}")
                .awaitReady();
        assertThat(stage.instances("twin"))
                .extracting(Instance::address)
                .containsExactlyInAnyOrder("127.0.0.1", "127.0.0.2");

        first.delete().awaitGone();

        assertThat(stage.instance("twin").address()).isEqualTo("127.0.0.2");
    }
}
