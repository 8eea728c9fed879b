package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.ConsulRequest;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Fault;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Pods;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;

class IdentityCostIT {
    private static final int WORKLOADS = 12;
    private static final int EDITS = 6;
    private static final String SPEC = """
            identity: {serviceAccountName: shop}
            podSelector: {matchLabels: {app: shop}}
            services: [{name: shop, tags: [v%d]}]
            """;

    @EndToEnd
    void identitiesShareTransactionsAndNeedNoLookupForEachRequest(Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, Mode.CATALOG, team)
                .set("ALLOCSYNC_SYNC_INTERVAL", "24h")
                .start();
        new AuthMethod(stage.consul()).account(team, "shop");
        stage.pods().run(Pods.pod("shop-0", Map.of("app", "shop"), Map.of()), Pods.newIp());
        List<Workload> workloads = IntStream.range(0, WORKLOADS)
                .mapToObj(i -> stage.apply("shop-" + i, SPEC.formatted(0)))
                .toList();
        workloads.forEach(Workload::awaitReady);
        eventually(() -> assertThat(stage.passing("shop")).hasSize(WORKLOADS));
        stage.proxy().forget();

        // While the first write is under way, the other changes gather.
        try (var ignored = stage.proxy().inject(ConsulRequest::isWrite, Fault.delay(Duration.ofSeconds(1)))) {
            stage.pods().setReady("shop-0", false);
            eventually(() -> assertThat(stage.passing("shop")).isEmpty());
        }
        List<ConsulRequest> healthWrites = stage.proxy().writes();
        stage.proxy().forget();
        IntStream.rangeClosed(1, EDITS)
                .forEach(edit -> workloads.get(0).apply(SPEC.formatted(edit)).awaitReady());

        SoftAssertions.assertSoftly(softly -> {
            softly.assertThat(healthWrites.size())
                    .as("writes for the change of health")
                    .isLessThanOrEqualTo(WORKLOADS / 2);
            softly.assertThat(stage.proxy().requests())
                    .filteredOn(request -> request.path().equals("/v1/acl/token/self"))
                    .hasSizeLessThanOrEqualTo(EDITS / 2);
        });
    }
}
