package dev.allocsync.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsIT {
    @ParameterizedTest
    @CsvSource({
        "ALLOCSYNC_MODE, sidecar",
        "ALLOCSYNC_SPREAD, sometimes",
        "ALLOCSYNC_SYNC_INTERVAL, 30",
        "ALLOCSYNC_CLUSTER_ID, Prod_1",
        "ALLOCSYNC_CHECK_TARGETS, 127.0.0.0/33",
        "ALLOCSYNC_CHECK_CACERT, pom.xml",
        "ALLOCSYNC_CHECK_CLIENT_CERT, without-a-key.pem",
        "ALLOCSYNC_FEATURES, teleport",
        "CONSUL_HTTP_TOKEN_FILE, no-such-file"
    })
    void aBadSettingExitsWith2AndIsNamed(String variable, String value) {
        try (Rig rig = new Rig()) {
            Command.Result result = run(rig).env(variable, value).run();

            assertThat(result.exit()).as(result.err()).isEqualTo(2);
            assertThat(result.err()).contains(variable).doesNotContain("\tat ");
        }
    }

    @EndToEnd
    void listedNamespacesNeedAClusterId(Rig rig) {
        Command.Result result = rig.stage(Mode.CATALOG)
                .prepare()
                .operator()
                .unset("ALLOCSYNC_CLUSTER_ID")
                .command("run")
                .run();

        assertThat(result.exit()).as(result.err()).isEqualTo(2);
        assertThat(result.err()).contains("ALLOCSYNC_CLUSTER_ID");
    }

    @EndToEnd
    void aFlagWinsOverItsVariable(Rig rig) {
        Command.Result result = run(rig).args(List.of("--sync-interval=soon")).run();

        assertThat(result.exit()).as(result.err()).isEqualTo(2);
        assertThat(result.err()).contains("soon");
    }

    @EndToEnd
    void byDefaultItWatchesEveryNamespaceAndIsNamedAfterTheCluster(Rig rig) {
        Cluster cluster = rig.cluster();
        Stage stage = rig.stage(Mode.CATALOG).clusterWide(cluster).prepare();
        stage.operator().unset("ALLOCSYNC_MODE").unset("ALLOCSYNC_CLUSTER_ID").start();

        cluster.newNamespace()
                .apply("web", "{allocations: [{name: web-0, address: 127.0.0.1}], services: [{name: web}]}")
                .awaitReady();

        String uid = cluster.client()
                .namespaces()
                .withName("kube-system")
                .get()
                .getMetadata()
                .getUid();
        assertThat(stage.consul().instances("web"))
                .extracting(Instance::node)
                .containsExactly("allocsync-" + uid.replace("-", "").substring(0, 12));
    }

    /** With settings that are sound, and lead to the test's own servers should the operator start after all. */
    private static Command run(Rig rig) {
        return rig.stage(Mode.CATALOG).prepare().operator().command("run");
    }
}
