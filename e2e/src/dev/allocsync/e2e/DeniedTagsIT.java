package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.ByHand;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.InBothModes;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;

class DeniedTagsIT {
    /** A tagged address makes the write unconditional, so Consul does not stop one with old tags. */
    private static final String SPEC = """
            identity: {serviceAccountName: %s}
            allocations: [{name: db-0, address: 127.0.0.1}]
            services:
              - {name: db-main, port: 5432, enableTagOverride: true, tags: [replica], taggedAddresses: {wan: 127.0.0.2}}
              - {name: %s}
            """;

    @InBothModes
    void overriddenTagsStayWhileAnotherServiceIsDenied(Mode mode, Rig rig) {
        Namespace team = Cluster.shared().newNamespace();
        // No resync may show the operator the new tags.
        Stage stage = AuthMethod.install(rig, mode, team)
                .set("ALLOCSYNC_SYNC_INTERVAL", "24h")
                .start();
        AuthMethod auth = new AuthMethod(stage.consul());
        auth.account(team, "db");
        Workload db = stage.apply("db", SPEC.formatted("db", "db-exporter")).awaitReady();

        // A new account writes the instance again. In the second round the workload has been denied all along.
        for (String account : List.of("db-m", "db-main")) {
            auth.account(team, account);
            Instance before = stage.instance("db-main");
            new ByHand(stage).overrideTags(before, "set-before-" + account);

            db.apply(SPEC.formatted(account, "forbidden")).awaitNotReady("PermissionDenied");

            eventually(() -> assertThat(stage.instance("db-main").meta().get("allocsync-writer"))
                    .isNotEqualTo(before.meta().get("allocsync-writer")));
            assertThat(stage.instance("db-main").tags()).containsExactly("set-before-" + account);
        }
    }
}
