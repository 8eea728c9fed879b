package dev.allocsync.e2e;

import static dev.allocsync.e2e.IdentityIT.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;

class TeamsIT {
    @InAnyMode
    void aPlatformTeamSetsDefaultsOnceAndKeepsTeamsApart(Mode mode, Rig rig) {
        Namespace prod = Cluster.shared().newNamespace();
        Namespace staging = Cluster.shared().newNamespace();
        Stage stage = AuthMethod.install(rig, mode, prod, staging)
                .features("annotations")
                .set("ALLOCSYNC_DEFAULT_TAGS", "ns-$(workload.namespace)")
                .set("ALLOCSYNC_DEFAULT_META", "cluster=$(cluster.id)")
                .set("ALLOCSYNC_DEFAULT_IDENTITY", "pay")
                .start();
        Operator operator = stage.operator();
        AuthMethod auth = new AuthMethod(stage.consul());

        // The default identity is used once it exists and consents.
        Workload payments = prod.apply("payments", spec("", "payments")).awaitReady();
        assertThat(stage.instance("payments").tags()).containsExactly("ns-" + prod);
        assertThat(stage.instance("payments").meta()).containsEntry("cluster", stage.clusterId());
        assertThat(auth.accessors("")).isEmpty();
        auth.account(prod, "pay");
        auth.tokenOf(payments);
        Workload greedy = prod.apply("greedy", spec("", "bank"));
        assertThat(greedy.awaitNotReady("PermissionDenied"))
                .contains("the token of the ServiceAccount " + prod + "/pay was refused");
        greedy.delete().awaitGone();

        // A Service names its own.
        prod.applyManifests("""
                apiVersion: v1
                kind: Service
                metadata:
                  name: search
                  annotations: {consul.hashicorp.com/service-sync: "true", allocsync.dev/identity: search}
                spec: {type: ExternalName, externalName: search.example.com}
                """);
        AuthMethod.serviceAccount(prod, "search", "identity");
        assertThat(prod.workload("search").awaitNotReady("PermissionDenied"))
                .contains("no binding rule", "the role that the rule names does not exist");
        auth.role(prod, "search");
        auth.tokenOf(prod.workload("search").awaitReady());

        // OWNERS
        // With a list, a name that is withdrawn is still followed.
        operator.kill();
        operator.set("ALLOCSYNC_REQUIRE_IDENTITY", "true")
                .set("ALLOCSYNC_SERVICE_NAMES", "{%s: ['pay*']}".formatted(prod))
                .start();
        assertThat(prod.apply("other", spec("", "other")).awaitNotReady("NameNotAllowed"))
                .contains("services[0].name", "(pay*)");
        prod.apply("payroll", spec("", "payroll")).awaitReady();
        assertThat(prod.workload("search").awaitNotReady("NameNotAllowed")).contains("\"search\"");
        assertThat(stage.instances("search")).hasSize(1);
    }
}
