package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import java.util.List;
import java.util.Map;

class VariablesIT {
    @InBothModes
    void variablesAreFilledInForEachAllocation(Stage stage, Rig rig) {
        HttpTarget app = rig.http();
        stage.apply("shop", """
                allocations:
                  - {name: shop-0, address: 127.0.0.1, node: rack-7, ports: {http: %d, admin: 9000}, labels: {version: "1.4", tier: gold}}
                services:
                  - name: $(workload.name)-$(label.tier)
                    port: http
                    tags: ["v$(label.version)", "$(allocation.node)", "$(label.missing)", "x$(label.missing)"]
                    meta: {admin: "$(allocation.address):$(port.admin)", home: "$(workload.namespace)"}
                    checks:
                      - name: $(allocation.name) is up
                        type: http
                        interval: 1s
                        path: /health/$(allocation.name)
                        header: {X-Tier: ["$(label.tier)"]}
                """.formatted(app.port()));

        Instance instance = stage.await("shop-gold", "passing");
        assertThat(instance.tags()).containsExactly("v1.4", "rack-7", "x");
        assertThat(instance.meta())
                .containsEntry("admin", "127.0.0.1:9000")
                .containsEntry("home", stage.namespace().name());
        assertThat(instance.checks()).extracting(Instance.Check::name).containsExactly("shop-0 is up");
        assertThat(app.requests().get(0).uri()).hasPath("/health/shop-0");
        assertThat(app.requests().get(0).headers().allValues("X-Tier")).containsExactly("gold");
    }

    @InAnyMode
    void anAnnotationIsFoundAlsoIfItIsNamedOnlyAfterItsObjectWasCached(Stage stage) {
        stage.pods()
                .run(
                        Pods.pod("web-0", Map.of("app", "web"), Map.of())
                                .editMetadata()
                                .withAnnotations(Map.of("team", "shop", "tier", "gold"))
                                .endMetadata(),
                        Pods.newIp());
        stage.namespace().applyManifests("""
                apiVersion: v1
                kind: Service
                metadata: {name: db, annotations: {team: shop, tier: gold}}
                spec: {type: ExternalName, externalName: db.example.com}
                """);

        for (String source : List.of("serviceRef: {name: db}", "podSelector: {matchLabels: {app: web}}")) {
            Map.of("team", "shop", "tier", "gold").forEach((key, value) -> {
                stage.apply(
                                "web",
                                "{%s, services: [{name: web, port: 1, tags: [$(annotation.%s)]}]}"
                                        .formatted(source, key))
                        .awaitReady();
                assertThat(stage.instance("web").tags()).containsExactly(value);
            });
        }
    }

    @InBothModes
    void everythingElseIsTextAndAValueIsNeverExpandedAgain(Stage stage) {
        stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1, labels: {nested: "$(workload.name)"}}]
                services: [{name: web, tags: ["replacement=${1}", "$(date)", "$$(workload.name)!", "$(label.nested)"]}]
                """).awaitReady();

        assertThat(stage.instance("web").tags())
                .containsExactly("replacement=${1}", "$(date)", "$(workload.name)!", "$(workload.name)");
    }

    @InBothModes
    void addressAndPortAreThoseOfTheAdvertisedNetwork(Stage stage) {
        stage.apply("web", """
                allocations: [{name: web-0, address: 127.0.0.1, ports: {http: 8080}, driverNetwork: {address: 127.0.0.2, ports: {http: 80}}}]
                services:
                  - {name: outside, port: http, tags: ["$(allocation.address):$(port.http)"]}
                  - {name: inside, port: http, addressMode: driver, tags: ["$(allocation.address):$(port.http)"]}
                """).awaitReady();

        assertThat(stage.instance("outside").tags()).containsExactly("127.0.0.1:8080");
        assertThat(stage.instance("inside").tags()).containsExactly("127.0.0.2:80");
    }
}
