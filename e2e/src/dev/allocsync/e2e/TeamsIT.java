package dev.allocsync.e2e;

import static dev.allocsync.e2e.IdentityIT.spec;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.InAnyMode;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.stream.Stream;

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

        // Another namespace is refused the name, also in a rebuilt cluster where it comes first.
        Workload copy = staging.apply("payments", spec("", "payments"));
        assertThat(copy.awaitNotReady("Conflict")).contains("belongs to the workload " + payments);
        operator.kill();
        Stream.of(payments, copy)
                .forEach(one -> one.mergePatch("{\"metadata\": {\"finalizers\": null}}")
                        .delete()
                        .awaitGone());
        copy.apply(spec("", "payments"));
        operator.start();
        assertThat(copy.awaitNotReady("Conflict")).contains("belongs to the workload " + payments);
        payments.apply(spec("", "payments")).awaitReady();
        assertThat(stage.consul().instances("payments")).map(Instance::workload).containsExactly(payments.toString());

        // It gets the name when the owner has gone, and both have it once both say so.
        payments.delete().awaitGone();
        copy.awaitReady();
        String shared = "{allocations: [{name: a, address: 127.0.0.1}], services: [{name: payments, shared: true}]}";
        payments.apply(shared).awaitNotReady("Conflict");
        copy.apply(shared);
        payments.awaitReady();
        eventually(() -> assertThat(stage.consul().instances("payments")).hasSize(2));

        // With a list, a name that is withdrawn is still followed.
        operator.kill();
        operator.set("ALLOCSYNC_REQUIRE_IDENTITY", "true")
                .set("ALLOCSYNC_SERVICE_NAMES", "{%s: ['pay*']}".formatted(prod))
                .start();
        assertThat(prod.apply("other", spec("", "other")).awaitNotReady("NameNotAllowed"))
                .contains("services[0].name", "(pay*)");
        prod.apply("payroll", spec("", "payroll")).awaitReady();
        assertThat(prod.workload("search").awaitNotReady("NameNotAllowed")).contains("\"search\"");
        prod.kubectl("patch", "service", "search", "-p", "{\"spec\": {\"externalName\": \"new.example.com\"}}")
                .orThrow();
        eventually(() -> assertThat(stage.instance("search").address()).isEqualTo("new.example.com"));
    }
}
